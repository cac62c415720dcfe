/* SPDX-License-Identifier: MIT */
/*
 * The processes that have just started. The kernel gives out ids in turn, and tells anyone the
 * latest, so this takes no privilege, and one read while nothing starts.
 */
#ifndef RECORD_NEW_PROCESSES_H
#define RECORD_NEW_PROCESSES_H

#include "record/process.h"

struct new_process {
	struct process process;
	int looks;
};

struct new_processes {
	int fd;
	pid_t before, latest; /* the latest id, as of the last two looks */
	struct new_process *young;
	size_t count, capacity;
	int64_t due;
};

/* Gives 0 or a negative errno. new_processes_close() must follow in any case. */
int new_processes_open(struct new_processes *recent);
void new_processes_close(struct new_processes *recent);

/*
 * On every pass. Visits parents before children, and each on a few passes, since it gets its name
 * only by an exec. Gives 0 or -ENOMEM.
 */
int new_processes_scan(struct new_processes *recent, int64_t now,
		       void (*visit)(void *context, const struct process *process), void *context);

/* In place of a scan. The next scan still finds the processes that this one would have. */
void new_processes_skip(struct new_processes *recent);

#endif
