// SPDX-License-Identifier: MIT
#include "source/bpf/channel.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/bpf/links.h"
#include "source/bpf/realtime.h"

/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

struct loaded {
	struct image image;
	struct bpf_object *object;
	struct bpf_object *plain; /* a copy for perf events, with the same maps; or NULL */
};

static void loaded_close(struct loaded *loaded)
{
	bpf_object__close(loaded->plain);
	bpf_object__close(loaded->object);
}

static int loaded_copy(struct loaded *loaded)
{
	struct bpf_object *copy = bpf_object__open_mem(
		loaded->image.start, loaded->image.end - loaded->image.start, NULL);
	struct bpf_map *map;
	int err = 0;

	if (!copy)
		return -errno;
	bpf_object__for_each_map(map, copy)
		err = err   ?:
			      bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(
							     loaded->object, bpf_map__name(map)));
	err = err ?: bpf_object__load(copy);
	if (err)
		bpf_object__close(copy);
	else
		loaded->plain = copy;
	return err;
}

static int channel_plain_program(struct link_group *group, int fd)
{
	struct channel *channel = container_of(group, struct channel, links);
	struct bpf_program *program;

	for (struct loaded *loaded = channel->objects;
	     loaded < channel->objects + channel->object_count; loaded++)
		bpf_object__for_each_program(program, loaded->object)
			if (bpf_program__fd(program) == fd)
				return (loaded->plain ? 0 : loaded_copy(loaded)) ?:
					       channel_program(loaded->plain,
							       bpf_program__name(program));
	return -ENOENT;
}

static int channel_take(void *context, void *record, size_t size)
{
	struct channel *channel = context;

	channel->settings.take(channel->settings.context, record, size);
	if (!channel->settings.rate_is_per_thread)
		rate_limiter_count(&channel->limiter, 0, 1);
	/* libbpf reads until the ring is empty, which under a flood it never is. */
	if (++channel->records % 4096 == 0 && clock_now() - channel->read_at > 20 * NS_PER_MS &&
	    channel->state->enabled)
		return -EINTR;
	return 0;
}

static int channel_map_state(struct channel *channel)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	struct stat space;
	void *state;

	channel->state_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "channel", sizeof(uint32_t),
					   sizeof(*channel->state), 1, &options);
	if (channel->state_fd < 0)
		return channel->state_fd;
	state = mmap(NULL, sizeof(*channel->state), PROT_READ | PROT_WRITE, MAP_SHARED,
		     channel->state_fd, 0);
	if (state == MAP_FAILED)
		return -errno;
	channel->state = state;
	channel->state->time_offset = clock_from_kernel(0);
	if (!stat("/proc/self/ns/pid", &space) && space.st_ino != FIRST_PID_NAMESPACE) {
		channel->state->namespace_device = major(space.st_dev) << 20 | minor(space.st_dev);
		channel->state->namespace_inode = space.st_ino;
	}
	return 0;
}

static int channel_map_ring(struct channel *channel)
{
	uint32_t size = getpagesize();

	while (size * 2 <= channel->settings.size)
		size *= 2;
	size = memory_budget_take_ring(channel->settings.budget, size, channel->settings.most);
	channel->ring_size = size;
	channel->state->wake_level = size / 4;
	channel->ring_fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ring", 0, 0, size, NULL);
	if (channel->ring_fd < 0)
		return channel->ring_fd;
	channel->ring = ring_buffer__new(channel->ring_fd, channel_take, channel, NULL);
	if (!channel->ring)
		return -errno;
	/*
	 * Edge-triggered, because a ring is readable whenever it holds a single record, and that
	 * should not wake the recorder.
	 */
	if (channel->settings.poll_fd >= 0 &&
	    epoll_ctl(channel->settings.poll_fd, EPOLL_CTL_ADD, channel->ring_fd,
		      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
		return -errno;
	return 0;
}

int channel_open(struct channel *channel, const struct channel_settings *settings)
{
	int64_t now = clock_now();
	struct utsname kernel;
	int err;

	if (!uname(&kernel) && realtime_ring_sleeps(&kernel))
		return -EDEADLK;
	*channel = (struct channel){ .settings = *settings,
				     .ring_fd = -1,
				     .state_fd = -1,
				     .read_at = now,
				     .links.plain_program = channel_plain_program,
				     .limiter.limit = settings->rate };
	if (settings->rate_is_per_thread) {
		channel->limiter.thread_limit = settings->rate;
		channel->limiter.limit =
			MIN(settings->rate, INT32_MAX) * sysconf(_SC_NPROCESSORS_ONLN);
	}
	rate_limiter_start(&channel->limiter, now);
	libbpf_set_print(NULL);
	err = channel_map_state(channel) ?: channel_map_ring(channel);
	if (err)
		channel_close(channel);
	return err;
}

void channel_close(struct channel *channel)
{
	if (!channel->settings.take)
		return;
	while (channel->object_count)
		loaded_close(&channel->objects[--channel->object_count]);
	free(channel->objects);
	rate_limiter_release(&channel->limiter);
	ring_buffer__free(channel->ring);
	if (channel->state) {
		channel->state->enabled = 0;
		munmap(channel->state, sizeof(*channel->state));
	}
	close(channel->ring_fd);
	memory_budget_return_ring(channel->settings.budget, channel->ring_size);
	close(channel->state_fd);
	*channel = (struct channel){ 0 };
}

static int object_prepare(struct bpf_object *object, const struct channel *channel,
			  const void *constants, size_t size)
{
	struct bpf_program *program;
	int err;

	bpf_object__for_each_program(program, object)
		if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE &&
		    strcmp(bpf_program__section_name(program), "kprobe") != 0)
			bpf_program__set_expected_attach_type(program, links_attach_type());
	err = bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "ring"), channel->ring_fd);
	if (!err)
		err = bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "channel"),
					channel->state_fd);
	if (!err && size)
		err = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
						 constants, size);
	return err;
}

int channel_load(struct channel *channel, const struct image *image, const void *constants,
		 size_t size, struct bpf_object **object)
{
	if (array_reserve(channel->objects, channel->object_capacity, channel->object_count + 1))
		return -ENOMEM;
	*object = bpf_object__open_mem(image->start, image->end - image->start, NULL);
	if (!*object)
		return -errno;
	channel->objects[channel->object_count++] = (struct loaded){ *image, *object, NULL };
	return object_prepare(*object, channel, constants, size) ?: bpf_object__load(*object);
}

void channel_unload(struct channel *channel, struct bpf_object *object)
{
	for (size_t i = channel->object_count; i--;) {
		if (channel->objects[i].object != object)
			continue;
		loaded_close(&channel->objects[i]);
		channel->objects[i] = channel->objects[--channel->object_count];
	}
}

/* An eBPF program can get a task's id only in the initial pid namespace, or in the task's own. */
bool channel_mistakes_id(pid_t pid)
{
	struct stat ours, theirs;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	return !stat("/proc/self/ns/pid", &ours) && ours.st_ino != FIRST_PID_NAMESPACE &&
	       !stat(path, &theirs) && theirs.st_ino != ours.st_ino;
}

int channel_program(const struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

void channel_enable(struct channel *channel)
{
	__atomic_store_n(&channel->state->enabled, !channel->links.paused, __ATOMIC_RELAXED);
}

/*
 * Raise the loss count that later records carry, so that their readers know that some are missing.
 * Our copy is raised too, so that channel_drain() does not report this loss again.
 */
static void channel_mark_loss(struct channel *channel)
{
	__atomic_fetch_add(&channel->state->lost, 1, __ATOMIC_RELAXED);
	channel->lost++;
}

void channel_lose(struct channel *channel)
{
	channel_mark_loss(channel);
	event_queue_lose(channel->settings.event_queue, channel->settings.domain, GAP_UNREADABLE,
			 channel->read_at, clock_now(), 1);
}

/* The time of a loss is not known, so the gap covers all the time since the last read. */
static void channel_drain(struct channel *channel)
{
	const struct channel_settings *settings = &channel->settings;
	int64_t since = channel->read_at;
	uint64_t lost;

	channel->read_at = clock_now();
	ring_buffer__consume(channel->ring);
	lost = __atomic_load_n(&channel->state->lost, __ATOMIC_RELAXED) - channel->lost;
	if (!lost)
		return;
	channel->lost += lost;
	rate_limiter_count(&channel->limiter, 0, lost);
	event_queue_lose(settings->event_queue, settings->domain,
			 settings->size_is_capped ? GAP_BEHIND : GAP_BUFFER, since, clock_now(),
			 lost);
}

/*
 * Report the time without probes as a gap. This is done at each read and not only at the end, so
 * that triggers know of it, and so that the dump has it even if the recorder is killed.
 */
static void channel_report_detached(struct channel *channel, int64_t from, bool is_over)
{
	const struct channel_settings *settings = &channel->settings;
	int64_t now = clock_now();

	if (!channel->blind_from)
		channel->blind_from = channel->reported_until = from;
	event_queue_lose(settings->event_queue, settings->domain, GAP_BLIND,
			 channel->reported_until, now, 0);
	channel->reported_until = now;
	if (!is_over)
		return;
	event_queue_lose(settings->event_queue, settings->domain, GAP_WAS_BLIND,
			 channel->blind_from, now, 0);
	channel->blind_from = 0;
	channel_mark_loss(channel);
	__atomic_fetch_add(&channel->state->resumes, 1, __ATOMIC_RELAXED);
	rate_limiter_start(&channel->limiter, now);
}

static void channel_pause(struct channel *channel)
{
	__atomic_store_n(&channel->state->enabled, 0, __ATOMIC_RELAXED);
	channel_drain(channel);
	link_group_pause(&channel->links);
	channel_report_detached(channel, channel->read_at, false);
}

static void channel_repair(struct channel *channel, int64_t since)
{
	enum link_health health = link_group_repair(&channel->links);

	if (health || channel->blind_from)
		channel_report_detached(channel, since, health != LINKS_MISSING);
}

static void channel_try_resume(struct channel *channel, int64_t since)
{
	if (channel->read_at >= channel->limiter.resume_at && link_group_resume(&channel->links))
		channel_repair(channel, since);
	else
		channel_report_detached(channel, since, false);
	channel_enable(channel);
}

bool channel_read(struct channel *channel, bool last)
{
	bool was_hot = channel->limiter.resume_at;
	int64_t since = channel->read_at;

	if (!channel->ring)
		return false;
	if (last)
		__atomic_store_n(&channel->state->enabled, 0, __ATOMIC_RELAXED);
	channel_drain(channel);
	if (last && channel->blind_from)
		channel_report_detached(channel, since, true);
	if (last)
		return false;
	if (channel->links.paused)
		channel_try_resume(channel, since);
	else if (rate_limiter_stops(&channel->limiter, channel->read_at))
		channel_pause(channel);
	else
		channel_repair(channel, since);
	return !was_hot && channel->links.paused;
}
