/* SPDX-License-Identifier: MIT */
/*
 * Detects short-lived processes that used the library. A child without the recorder's environment
 * variable can start and exit between two passes. Perf events still tell us afterwards that it
 * mapped a region, so its missing events can be reported as a gap. Where perf events are forbidden,
 * nothing is detected.
 */
#ifndef SOURCE_MEMORY_SHORT_LIVED_H
#define SOURCE_MEMORY_SHORT_LIVED_H

#include "source/process/tree.h"

/* To start, set the tree's @poll_fd and zero the rest. */
struct short_lived {
	struct tree tree;
	struct short_lived_process {
		pid_t pid;
		int64_t time;
	} * list;
	size_t count, capacity;
	int64_t changed_at; /* when a process last came, went or mapped a file */
};

/* Watch @pid, and all that it starts from now on. */
void short_lived_watch(struct short_lived *short_lived, pid_t pid);

/* Add the processes that have mapped a region since the last call, each once. */
void short_lived_read(struct short_lived *short_lived);

/* Whether no process has changed for a while, and the tree's @poll_fd will tell when one does. */
bool short_lived_is_quiet(const struct short_lived *short_lived);

void short_lived_release(struct short_lived *short_lived);

#endif
