// SPDX-License-Identifier: MIT
#include "record/new_processes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"
#include "base/util.h"

#define LOOKS 4

/* The number at the end of a file, or zero. */
static pid_t last_number(int fd)
{
	char text[128] = " ";

	if (pread(fd, text + 1, sizeof(text) - 2, 0) <= 0)
		return 0;
	return (pid_t)strtol(strrchr(text, ' '), NULL, 10);
}

static pid_t highest_id(void)
{
	int fd = open("/proc/sys/kernel/pid_max", O_RDONLY | O_CLOEXEC);
	pid_t highest = last_number(fd);

	if (fd >= 0)
		close(fd);
	return highest;
}

int new_processes_open(struct new_processes *recent)
{
	*recent = (struct new_processes){ .fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC) };
	if (recent->fd < 0)
		return -errno;
	recent->before = recent->latest = last_number(recent->fd);
	return 0;
}

void new_processes_close(struct new_processes *recent)
{
	if (recent->fd > 0)
		close(recent->fd);
	free(recent->young);
	*recent = (struct new_processes){ 0 };
}

/*
 * Most ids are of threads, or of processes that have gone. Opening a pidfd is the cheapest way to
 * rule those out.
 */
static bool is_process(pid_t pid)
{
	int fd = proc_watch(pid);

	return fd >= 0 && !close(fd);
}

static bool new_processes_have(const struct new_processes *recent, pid_t pid)
{
	for (size_t i = recent->count; i--;)
		if (recent->young[i].process.pid == pid)
			return true;
	return false;
}

static int new_processes_take(struct new_processes *recent, pid_t after, pid_t last)
{
	struct process process;

	for (pid_t pid = after + 1; pid <= last; pid++) {
		if (!is_process(pid) || new_processes_have(recent, pid) ||
		    !process_find(&process, pid))
			continue;
		if (array_reserve(recent->young, recent->capacity, recent->count + 1))
			return -ENOMEM;
		recent->young[recent->count++] = (struct new_process){ process, 0 };
	}
	return 0;
}

void new_processes_skip(struct new_processes *recent)
{
	recent->before = recent->latest;
	recent->latest = last_number(recent->fd) ?: recent->latest;
}

int new_processes_scan(struct new_processes *recent, int64_t now,
		       void (*visit)(void *context, const struct process *process), void *context)
{
	/*
	 * An id is assigned a moment before its process appears, so each id is tried in two scans.
	 */
	pid_t after = recent->before, last = last_number(recent->fd);
	size_t kept = 0;
	int result;

	if (!last)
		return 0;
	recent->scanned_at = now;
	recent->before = recent->latest;
	recent->latest = last;
	result = last < after ? new_processes_take(recent, after, highest_id()) : 0;
	result = result ?: new_processes_take(recent, last < after ? 0 : after, last);
	for (size_t i = 0; i < recent->count; i++) {
		visit(context, &recent->young[i].process);
		if (++recent->young[i].looks < LOOKS)
			recent->young[kept++] = recent->young[i];
	}
	recent->count = kept;
	return result;
}
