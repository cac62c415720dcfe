// SPDX-License-Identifier: MIT
#include "source/stacks/turns.h"

#include <stdbool.h>
#include <string.h>

#define MOST_LOOKS 1024
#define LEAST_LOOKS 24
/*
 * A worker is busy in at least LEAST_BUSY of its owner's waits, and LEAST_RATIO times more often
 * then than at other times.
 */
#define LEAST_BUSY 0.5
#define LEAST_RATIO 4

void turns_note(struct turns *turns, uint32_t present, uint32_t waiting)
{
	for (uint32_t others = present; others; others &= others - 1) {
		struct turn_counts *counts = &turns->others[__builtin_ctz(others)];
		bool waits = waiting >> __builtin_ctz(others) & 1;

		for (uint32_t busy = present & ~waiting; busy; busy &= busy - 1)
			counts->busy[waits][__builtin_ctz(busy)]++;
		if (++counts->looks[waits] < MOST_LOOKS)
			continue;
		counts->looks[waits] /= 2;
		for (unsigned int i = 0; i < TURNS_MAX_THREADS; i++)
			counts->busy[waits][i] /= 2;
	}
}

static bool takes_turns(const struct turn_counts *counts, unsigned int index)
{
	double during, besides;

	if (counts->looks[true] < LEAST_LOOKS || counts->looks[false] < LEAST_LOOKS)
		return false;
	during = (double)counts->busy[true][index] / counts->looks[true];
	besides = (double)counts->busy[false][index] / counts->looks[false];
	return during >= LEAST_BUSY && during >= LEAST_RATIO * besides;
}

int turns_find_owner(const struct turns *turns, unsigned int index, uint32_t waiting)
{
	int owner = -1;

	for (; waiting; waiting &= waiting - 1) {
		if (!takes_turns(&turns->others[__builtin_ctz(waiting)], index))
			continue;
		if (owner >= 0)
			return -1;
		owner = __builtin_ctz(waiting);
	}
	return owner;
}

/*
 * The earlier looks say nothing about the new thread. It is counted as idle in the others' waits
 * and as busy otherwise, so that it becomes a worker only on fresh evidence.
 */
void turns_forget(struct turns *turns, unsigned int index)
{
	for (struct turn_counts *counts = turns->others; counts < turns->others + TURNS_MAX_THREADS;
	     counts++) {
		counts->busy[true][index] = 0;
		counts->busy[false][index] = counts->looks[false];
	}
	memset(&turns->others[index], 0, sizeof(turns->others[index]));
}
