/* SPDX-License-Identifier: MIT */
/*
 * The CPU cycles of the calling thread, through perf. A signal handler may make any of these
 * calls, and none is a cancellation point. They give 0 or a negative errno, and may change errno.
 */
#ifndef SDK_PMU_H
#define SDK_PMU_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The most kinds of core. Big, middle and little cores each have their own PMU. */
#define PMU_MAX_KINDS 4

enum pmu_flag {
	PMU_USER_ONLY = 1 << 0,
	/* Count the programs that this thread starts from now on, and not the thread itself. */
	PMU_CHILDREN = 1 << 1,
};

/* All zeroes is closed. */
struct pmu_counter {
	int count;
	int fds[PMU_MAX_KINDS];
	uint32_t ids[PMU_MAX_KINDS];
};

/* -EOPNOTSUPP: there is no PMU. -EACCES: perf_event_paranoid, or a sandbox, forbids it. */
int stagetrace__pmu_open(struct pmu_counter *counter, unsigned int flags);

/* -EBUSY: others took the PMU. -EBADF: the program has closed our descriptor. */
int stagetrace__pmu_read(const struct pmu_counter *counter, uint64_t *cycles);

void stagetrace__pmu_close(struct pmu_counter *counter);

#pragma GCC visibility pop

#endif
