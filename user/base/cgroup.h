/* SPDX-License-Identifier: MIT */
/*
 * The CPU quotas over a process. The kernel's cgroup-v2.rst and sched-bwc.rst describe the files.
 */
#ifndef BASE_CGROUP_H
#define BASE_CGROUP_H

#include <stdint.h>
#include <sys/types.h>

/* Periods are counted, since the kernel adds the throttled time up over all CPUs. */
struct cgroup_quota {
	const char *group;
	double cores; /* that it allows, or zero if that cannot be read */
	uint64_t periods, throttled;
};

/*
 * Visit the process's group and those above it, if they have a quota: any of them can throttle the
 * process. @root is a prefix for the paths in /proc and /sys.
 */
void cgroup_list_quotas(const char *root, pid_t pid,
			void (*visit)(void *context, const struct cgroup_quota *quota),
			void *context);

#endif
