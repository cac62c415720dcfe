/* SPDX-License-Identifier: MIT */
/*
 * Finds the processes that have just started. The kernel assigns ids in sequence, and /proc/loadavg
 * shows the latest to any user. So this needs no privilege, and costs a single read while nothing
 * starts.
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
	pid_t before, latest; /* the latest id at the previous scan and at the last one */
	struct new_process *young;
	size_t count, capacity;
	int64_t scanned_at;
};

/* Gives 0 or a negative errno. new_processes_close() must follow even after a failure. */
int new_processes_open(struct new_processes *recent);
void new_processes_close(struct new_processes *recent);

/*
 * This visits parents before children. Each process is visited in several
 * scans, since it gets its own name only when it calls exec. Gives 0 or -ENOMEM.
 */
int new_processes_scan(struct new_processes *recent, int64_t now,
		       void (*visit)(void *context, const struct process *process), void *context);

/*
 * Call this in place of a scan. The next scan still finds the processes that this one would have.
 */
void new_processes_skip(struct new_processes *recent);

#endif
