/* SPDX-License-Identifier: MIT */
/*
 * Threads that take turns. Without hooks nothing tells who wakes a worker. But a thread that is
 * busy while another waits on a condition, and is itself waiting on one whenever that other is not,
 * works for it. A thread with work of its own is as busy in the one case as in the other.
 */
#ifndef SOURCE_STACKS_TURNS_H
#define SOURCE_STACKS_TURNS_H

#include <stdint.h>

#define TURNS_MAX_THREADS 32

/* Of the threads of one process, each of which has a place. All zeroes is nothing known. */
struct turns {
	/*
	 * By the other's place, and whether that waited: the recent looks, and those with one busy.
	 */
	struct turn_counts {
		uint16_t looks[2];
		uint16_t busy[2][TURNS_MAX_THREADS];
	} others[TURNS_MAX_THREADS];
};

/* One look at all of them. Both have a bit for each place. */
void turns_note(struct turns *turns, uint32_t present, uint32_t waiting);

/* The place of the one thread among the @waiting that the thread at @place works for, or -1. */
int turns_find_owner(const struct turns *turns, unsigned int place, uint32_t waiting);

/* Another thread has taken @place. */
void turns_forget(struct turns *turns, unsigned int place);

#endif
