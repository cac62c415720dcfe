/* SPDX-License-Identifier: MIT */
/*
 * When each thread was off the CPU, from the scheduler's events. With that, a frame's time is split
 * into running, waiting for a CPU, and blocked.
 */
#ifndef PROFILE_OFF_CPU_H
#define PROFILE_OFF_CPU_H

#include <stdbool.h>

#include "base/table.h"
#include "model/event.h"

/* Sums over the frames that could be split, in ns. */
struct split {
	uint64_t frames;
	double running, waiting, blocked;
};

/* All zeroes is an empty set. */
struct off_cpu {
	struct table threads;
	size_t capacity; /* of all their histories together */
	int64_t swept_at;
};

/* Take an EVENT_AWAY. Gives 0 or -ENOMEM. */
int off_cpu_add(struct off_cpu *off_cpu, const struct event *event);

/* Add a frame to @split, unless some of what its thread did meanwhile is not known. */
void off_cpu_split(const struct off_cpu *off_cpu, uint32_t thread, int64_t begin, int64_t end,
		   struct split *split);

void off_cpu_release(struct off_cpu *off_cpu);

#endif
