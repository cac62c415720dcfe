/* SPDX-License-Identifier: MIT */
/* What a recorded program's parent, the recorder, has used. */
#ifndef BENCHMARKS_PARENT_H
#define BENCHMARKS_PARENT_H

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"

/* The sum of the numbers after @label, in the files that match. */
static inline double proc_sum(pid_t pid, const char *files, const char *label)
{
	char line[256];
	double sum = 0;
	glob_t found;

	snprintf(line, sizeof(line), "/proc/%d/%s", pid, files);
	if (glob(line, 0, NULL, &found))
		exit(1);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");

		if (!file)
			exit(1);
		while (fgets(line, sizeof(line), file))
			if (!strncmp(line, label, strlen(label)))
				sum += atof(line + strlen(label));
		fclose(file);
	}
	globfree(&found);
	return sum;
}

static inline double parent_seconds(void)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(getppid(), &clock) || clock_gettime(clock, &used))
		exit(1);
	return (double)used.tv_sec + (double)used.tv_nsec / NS_PER_S;
}

static inline double parent_wakeups(void)
{
	return proc_sum(getppid(), "task/*/status", "voluntary_ctxt_switches:");
}

/* The peak, in MiB. */
static inline double parent_memory(void)
{
	return proc_sum(getppid(), "status", "VmHWM:") / 1024;
}

#endif
