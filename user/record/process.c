// SPDX-License-Identifier: MIT
#include "record/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/proc.h"
#include "base/proc_memory.h"
#include "base/util.h"
#include "model/clock.h"
#include "record/environment.h"

/* The kernel counts a start from boot, with the time in suspend. */
static int64_t start_of(uint64_t ticks)
{
	struct timespec boot;
	int64_t now = clock_now();

	clock_gettime(CLOCK_BOOTTIME, &boot);
	return now - (boot.tv_sec * NS_PER_S + boot.tv_nsec) +
	       (int64_t)ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

bool process_find(struct process *process, pid_t pid)
{
	struct proc_stat stat;

	if (!proc_stat_read(&stat, pid))
		return false;
	*process = (struct process){ .pid = pid,
				     .parent = stat.parent,
				     .started = start_of(stat.start_ticks),
				     .stamp = stat.start_ticks };
	return stat.state != 'Z' && !stat.is_thread;
}

bool process_is_inaccessible(pid_t pid)
{
	int fd = proc_open(pid, "maps");

	if (fd >= 0)
		close(fd);
	return fd == -EACCES;
}

bool process_wants_plugin(pid_t pid)
{
	static const char name[] = "GST_TRACERS=";
	char *entry = NULL;
	bool wanted = false;
	size_t size = 0;
	FILE *file;

	file = proc_memory_open(pid, "environ");
	if (!file)
		return false;
	while (!wanted && getdelim(&entry, &size, '\0', file) > 0)
		wanted = !strchr(entry, '=') || (!strncmp(entry, name, strlen(name)) &&
						 environment_lists_tracer(entry + strlen(name)));
	free(entry);
	fclose(file);
	return wanted;
}
