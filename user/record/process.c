// SPDX-License-Identifier: MIT
#include "record/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"
#include "record/environment.h"

#define SKIP_4 " %*s %*s %*s %*s"

static int process_open(pid_t pid, const char *name)
{
	char path[40];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

bool process_read(pid_t pid, const char *name, char *text, size_t size)
{
	int fd = process_open(pid, name);
	ssize_t length;

	if (fd < 0)
		return false;
	length = read(fd, text, size - 2);
	close(fd);
	memset(text + MAX(length, 0), 0, 2);
	return length > 0;
}

/* The kernel counts a start from boot, with the time in suspend. */
static int64_t start_of(uint64_t ticks)
{
	struct timespec boot;
	int64_t now = clock_now();

	clock_gettime(CLOCK_BOOTTIME, &boot);
	return now - (boot.tv_sec * NS_PER_S + boot.tv_nsec) +
	       (int64_t)ticks * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

/* Fields 3, 4, 22 and 38 in proc(5). Only a thread has no signal for its exit. */
bool process_find(struct process *process, pid_t pid)
{
	char text[1024], state;
	const char *fields;
	int exit_signal;

	if (!process_read(pid, "stat", text, sizeof(text)) || !(fields = strrchr(text, ')')) ||
	    sscanf(fields + 1,
		   " %c %d" SKIP_4 SKIP_4 SKIP_4 SKIP_4 " %*s %" SCNu64 SKIP_4 SKIP_4 SKIP_4
		   " %*s %*s %*s %d",
		   &state, &process->parent, &process->stamp, &exit_signal) != 4)
		return false;
	process->pid = pid;
	process->started = start_of(process->stamp);
	return state != 'Z' && exit_signal >= 0;
}

bool process_is_closed(pid_t pid)
{
	int fd = process_open(pid, "maps");

	if (fd >= 0)
		close(fd);
	return fd < 0 && errno == EACCES;
}

bool process_wants_plugin(pid_t pid)
{
	static const char name[] = "GST_TRACERS=";
	char path[40], *entry = NULL;
	bool wanted = false;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!wanted && getdelim(&entry, &size, '\0', file) > 0)
		wanted = !strchr(entry, '=') || (!strncmp(entry, name, strlen(name)) &&
						 environment_lists_tracer(entry + strlen(name)));
	free(entry);
	fclose(file);
	return wanted;
}
