/* SPDX-License-Identifier: MIT */
/* How much CPU some processes may use. */
#ifndef BASE_CORES_H
#define BASE_CORES_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * The CPUs that any of them may run on, or the quota of the first one's cgroup if that is less.
 * It is in thousandths of a core, and zero if they have all gone.
 */
uint32_t cores_allowed(const pid_t *pids, size_t count);

#endif
