// SPDX-License-Identifier: MIT
#include "source/process/tree.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/perf_ring.h"
#include "base/proc.h"
#include "base/util.h"
#include "model/clock.h"
#include "source/process/threads.h"

/* Starting ffmpeg makes 25 KiB of records. */
#define RING_SIZE (128 << 10)
/* That is 600 forks, execs and exits on each CPU. */
#define SMALL_RING_SIZE (32 << 10)
#define POLL_PERIOD (500 * NS_PER_MS)
#define LARGEST_TASK_RECORD 128

struct tree_ring {
	struct perf_ring ring; /* not mapped until the CPU has an event */
	int fd;
};

/* The perf records that we read. Each ends with its time. */
union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent, thread, parent_thread;
	} task;
	struct {
		struct perf_event_header header;
		uint32_t pid, thread;
		uint64_t address, length, offset;
		char path[PATH_MAX + 2 * sizeof(uint64_t)];
	} map;
};

struct visit {
	struct tree *tree;
	bool followed;
};

void tree_add_change(struct tree *tree, struct process_change change)
{
	size_t at = tree->count;

	if (array_reserve(tree->changes, tree->capacity, tree->count + 1)) {
		free(change.path);
		return;
	}
	for (; at && tree->changes[at - 1].time > change.time; at--)
		tree->changes[at] = tree->changes[at - 1];
	tree->changes[at] = change;
	tree->count++;
}

/* An event that is inherited can have a ring only if it is tied to one CPU. */
static bool tree_open_event(struct tree *tree, pid_t thread, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.inherit = 1,
		.exclude_kernel = 1,
		.mmap = !tree->without_maps,
		.mmap_data = tree->with_data,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct tree_ring *ring = &tree->rings[cpu];
	int fd;

	if (array_reserve(tree->fds, tree->fd_capacity, tree->fd_count + 1))
		return false;
	fd = syscall(SYS_perf_event_open, &attributes, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return false;
	tree->fds[tree->fd_count++] = fd;
	if (ring->ring.page)
		return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd);
	if (perf_ring_map(&ring->ring, fd, tree->without_maps ? SMALL_RING_SIZE : RING_SIZE))
		return false;
	ring->fd = fd;
	/*
	 * Edge-triggered, since the descriptor keeps reporting a hang-up once its thread has
	 * exited.
	 */
	return !epoll_ctl(tree->poll_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static void thread_follow(void *context, pid_t thread)
{
	struct visit *visit = context;

	for (int cpu = 0; cpu < visit->tree->cpu_count; cpu++)
		visit->followed |= tree_open_event(visit->tree, thread, cpu);
}

/*
 * Close the events of processes that have exited with all their children. An event that owns a ring
 * must stay open.
 */
static void tree_close_dead_events(struct tree *tree)
{
	for (size_t i = tree->fd_count; i--;) {
		struct pollfd event = { .fd = tree->fds[i] };
		bool has_ring = false;

		for (int cpu = 0; cpu < tree->cpu_count; cpu++)
			has_ring |= tree->rings[cpu].ring.page && tree->rings[cpu].fd == event.fd;
		if (!has_ring && poll(&event, 1, 0) > 0 && event.revents & POLLHUP) {
			close(event.fd);
			tree->fds[i] = tree->fds[--tree->fd_count];
		}
	}
}

void tree_add(struct tree *tree, struct process_change change, bool follow)
{
	struct visit visit = { .tree = tree };
	char threads[32];

	if (clock_now() - tree->swept_at > NS_PER_S) {
		tree_close_dead_events(tree);
		tree->swept_at = clock_now();
	}
	if (follow && !tree->rings) {
		tree->rings = calloc(sysconf(_SC_NPROCESSORS_CONF), sizeof(*tree->rings));
		tree->cpu_count = tree->rings ? (int)sysconf(_SC_NPROCESSORS_CONF) : 0;
	}
	snprintf(threads, sizeof(threads), "/proc/%d/task", change.pid);
	if (follow)
		proc_list(threads, thread_follow, &visit);
	if (!visit.followed &&
	    !array_reserve(tree->polled, tree->polled_capacity, tree->polled_count + 1))
		tree->polled[tree->polled_count++] = change.pid;
	tree->read_at = tree->polled_at = clock_now();
	tree_add_change(tree, change);
}

static void tree_take(void *context, const struct perf_event_header *header)
{
	const union record *record = (const union record *)header;
	struct tree *tree = context;
	struct process_change change = { .pid = (pid_t)record->task.pid };
	uint32_t type = record->header.type;

	tree->had_records = true;
	memcpy(&change.time, (const char *)record + record->header.size - sizeof(change.time),
	       sizeof(change.time));
	change.time = clock_from_kernel(change.time);
	if (type == PERF_RECORD_MMAP && record->map.path[0] == '/' && record->map.path[1] != '/') {
		change.kind = CHANGE_MAP;
		change.path = strdup(record->map.path);
		if (!change.path)
			return;
	} else if (type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		change.kind = CHANGE_EXEC;
	} else if ((type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) &&
		   record->task.pid == record->task.thread) {
		change.kind = type == PERF_RECORD_FORK ? CHANGE_FORK : CHANGE_EXIT;
		change.parent = (pid_t)record->task.parent;
	} else {
		return;
	}
	if (change.kind == CHANGE_EXIT &&
	    !array_reserve(tree->ending, tree->ending_capacity, tree->ending_count + 1))
		tree->ending[tree->ending_count++] = change;
	else
		tree_add_change(tree, change);
}

static void tree_add_exits(struct tree *tree)
{
	for (size_t i = tree->ending_count; i--;) {
		if (thread_find_alive(tree->ending[i].pid))
			continue;
		tree_add_change(tree, tree->ending[i]);
		tree->ending[i] = tree->ending[--tree->ending_count];
	}
}

static void tree_poll(struct tree *tree, int64_t now)
{
	for (size_t i = tree->polled_count; i--;) {
		struct process_change change = { .kind = CHANGE_RUNNING,
						 .pid = tree->polled[i],
						 .time = tree->polled_at };

		if (kill(change.pid, 0) && errno == ESRCH) {
			change.kind = CHANGE_EXIT;
			tree->polled[i] = tree->polled[--tree->polled_count];
		}
		tree_add_change(tree, change);
	}
	tree->polled_at = now;
}

bool tree_has_unread(const struct tree *tree)
{
	for (int cpu = 0; cpu < tree->cpu_count; cpu++)
		if (!perf_ring_is_empty(&tree->rings[cpu].ring))
			return true;
	return false;
}

void tree_read(struct tree *tree)
{
	int64_t previous = tree->read_at;
	size_t largest = tree->without_maps ? LARGEST_TASK_RECORD : sizeof(union record);
	bool whole = true;

	tree->read_at = clock_now();
	tree->had_records = false;
	for (int cpu = 0; cpu < tree->cpu_count; cpu++)
		if (tree->rings[cpu].ring.page)
			whole &= !perf_ring_read(&tree->rings[cpu].ring, largest, tree_take, tree);
	tree->lost_since = whole ? 0 : previous;
	tree_add_exits(tree);
	if (tree->read_at - tree->polled_at >= POLL_PERIOD)
		tree_poll(tree, tree->read_at);
}

bool tree_shares_memory(const struct process_change *change)
{
	return !syscall(SYS_kcmp, change->pid, change->parent, KCMP_VM, 0, 0);
}

void tree_clear(struct tree *tree)
{
	while (tree->count)
		free(tree->changes[--tree->count].path);
}

void tree_release(struct tree *tree)
{
	tree_clear(tree);
	for (int cpu = 0; cpu < tree->cpu_count; cpu++)
		perf_ring_unmap(&tree->rings[cpu].ring);
	while (tree->fd_count)
		close(tree->fds[--tree->fd_count]);
	free(tree->rings);
	free(tree->fds);
	free(tree->polled);
	free(tree->ending);
	free(tree->changes);
}
