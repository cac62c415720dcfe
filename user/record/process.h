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
	uint64_t stamp; /* tells it from others that have had its id */
};

/* False for one that has exited, and for a thread. */
bool process_find(struct process *process, pid_t pid);

/* Whether we may not look into it: it is another user's, has gained privileges, or says so. */
bool process_is_closed(pid_t pid);

/* Whether its environment turns our GStreamer plugin on, or has been overwritten and may have. */
bool process_wants_plugin(pid_t pid);

#endif
