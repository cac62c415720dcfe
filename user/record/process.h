/* SPDX-License-Identifier: MIT */
/* What /proc says of a process, which may have gone at any moment. */
#ifndef RECORD_PROCESS_H
#define RECORD_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
	pid_t pid, parent;
	int64_t started; /* on CLOCK_MONOTONIC, and up to a tick early */
	uint64_t stamp; /* its start in ticks, which tells it from others with the same pid */
};

/* False for one that has exited, and for a thread. */
bool process_find(struct process *process, pid_t pid);

/*
 * Whether we may not inspect @pid: it is another user's, has gained privileges, or has made itself
 * non-dumpable.
 */
bool process_is_inaccessible(pid_t pid);

/*
 * Whether the environment of @pid turns our GStreamer plugin on. Also true if the program has
 * overwritten its environment, since it then may have done so.
 */
bool process_wants_plugin(pid_t pid);

#endif
