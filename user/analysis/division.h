/* SPDX-License-Identifier: MIT */
/* The division of a stage's time into parts: on the CPU, and in each kind of wait. */
#ifndef ANALYSIS_DIVISION_H
#define ANALYSIS_DIVISION_H

#include "profile/graph.h"

enum part {
	/*
	 * The parts before PART_OWN_COUNT are the stage's own time: they shrink if the stage, or
	 * what it waits for, is made faster. In the others, it waits for another stage, a clock or
	 * input.
	 */
	PART_CPU,
	PART_CPU_WAIT,
	PART_THROTTLED,
	PART_BLOCKED, /* on its device, a file, a pipe, or asleep */
	PART_HELPER, /* for a thread that has no stage, such as a library's worker */
	PART_POOL,
	PART_LOCK,
	PART_GIL,
	PART_UNKNOWN, /* in the stage, and the trace does not say how */
	PART_OWN_COUNT,

	PART_STAGE = PART_OWN_COUNT, /* for a thread of another stage */
	PART_CLOCK,
	PART_INPUT, /* for what comes from outside, such as a camera's next frame */
	PART_COUNT,
};

/* In ns, summed over the threads. */
struct division {
	double parts[PART_COUNT];
	double reasons[WAIT_REASON_COUNT]; /* of PART_BLOCKED, as far as they are known */
};

static inline double division_own(const struct division *division)
{
	double own = 0;

	for (int part = 0; part < PART_OWN_COUNT; part++)
		own += division->parts[part];
	return own;
}

static inline void division_add(struct division *to, const struct division *from, double factor)
{
	for (int part = 0; part < PART_COUNT; part++)
		to->parts[part] += from->parts[part] * factor;
	for (int reason = 0; reason < WAIT_REASON_COUNT; reason++)
		to->reasons[reason] += from->reasons[reason] * factor;
}

#endif
