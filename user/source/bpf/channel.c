// SPDX-License-Identifier: MIT
#include "source/bpf/channel.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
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

static bool channel_is_hot(const struct channel *channel, int64_t now)
{
	double seconds = (double)MAX(now - channel->counted_from, NS_PER_S) / NS_PER_S;

	return channel->settings.rate &&
	       (double)channel->records > (double)channel->settings.rate * seconds;
}

static int channel_take(void *context, void *record, size_t size)
{
	struct channel *channel = context;

	channel->settings.take(channel->settings.context, record, size);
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
	channel->state->wake_level = size / 4;
	channel->ring_fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "ring", 0, 0, size, NULL);
	if (channel->ring_fd < 0)
		return channel->ring_fd;
	channel->ring = ring_buffer__new(channel->ring_fd, channel_take, channel, NULL);
	if (!channel->ring)
		return -errno;
	/* By edge: a ring is readable whenever it holds a record, which is no reason to wake. */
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
				     .counted_from = now };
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
		bpf_object__close(channel->objects[--channel->object_count]);
	free(channel->objects);
	ring_buffer__free(channel->ring);
	if (channel->state) {
		channel->state->enabled = 0;
		munmap(channel->state, sizeof(*channel->state));
	}
	close(channel->ring_fd);
	close(channel->state_fd);
	*channel = (struct channel){ 0 };
}

static int object_prepare(struct bpf_object *object, const struct channel *channel,
			  const void *constants, size_t size)
{
	struct bpf_program *program;
	int err;

	bpf_object__for_each_program(program, object)
		if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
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
	channel->objects[channel->object_count++] = *object;
	return object_prepare(*object, channel, constants, size) ?: bpf_object__load(*object);
}

int channel_program(const struct bpf_object *object, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

void channel_enable(struct channel *channel)
{
	__atomic_store_n(&channel->state->enabled, !channel->cut_at, __ATOMIC_RELAXED);
}

void channel_lose(struct channel *channel)
{
	__atomic_fetch_add(&channel->state->lost, 1, __ATOMIC_RELAXED);
}

/* Nothing says where the losses fell, but that it was since the last read. */
static void channel_drain(struct channel *channel)
{
	int64_t since = channel->read_at;
	uint64_t lost;

	channel->read_at = clock_now();
	ring_buffer__consume(channel->ring);
	lost = __atomic_load_n(&channel->state->lost, __ATOMIC_RELAXED) - channel->lost;
	channel->lost += lost;
	channel->records += lost;
	if (lost)
		outlet_gap(channel->settings.outlet, channel->settings.domain, since, clock_now(),
			   lost);
}

bool channel_read(struct channel *channel, bool last)
{
	int64_t now = clock_now();
	bool hot;

	if (!channel->ring)
		return false;
	if (last)
		__atomic_store_n(&channel->state->enabled, 0, __ATOMIC_RELAXED);
	channel_drain(channel);
	hot = !last && !channel->cut_at && channel_is_hot(channel, now);
	if (now - channel->counted_from >= NS_PER_S) {
		channel->counted_from = now;
		channel->records = 0;
	}
	if (hot) {
		__atomic_store_n(&channel->state->enabled, 0, __ATOMIC_RELAXED);
		channel->cut_at = clock_now();
		channel_drain(channel);
	}
	/* At once, in case the recorder is killed, and again when its length is known. */
	if (hot || (last && channel->cut_at))
		outlet_gap(channel->settings.outlet, channel->settings.domain, channel->cut_at,
			   clock_now(), 0);
	return hot;
}

static bool may_monitor(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON);
}

const char *channel_cause(int err)
{
	if (err == -EACCES && geteuid() && may_monitor())
		return "CAP_PERFMON is not enough here, as when kernel.perf_event_paranoid is 3; lower that, or grant CAP_SYS_ADMIN";
	if (err == -EPERM || err == -EACCES)
		return geteuid() ?
			       "eBPF needs root; use sudo" :
			       "eBPF is forbidden here; a container needs CAP_SYS_ADMIN, and a kernel must not be locked down";
	if (err == -EDEADLK)
		return REALTIME_RING_ADVICE;
	return err == -ENOSYS ? "this kernel lacks CONFIG_BPF_SYSCALL or CONFIG_PERF_EVENTS" : NULL;
}

int channel_blame(int err)
{
	return err == -ENOSYS || err == -EDEADLK ? -EOPNOTSUPP : err;
}
