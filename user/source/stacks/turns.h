/* SPDX-License-Identifier: MIT */
/*
 * Finding out which thread a worker works for, from the way that they take turns. This is for
 * programs without hooks, where nothing says who wakes a worker. A worker is busy while its owner
 * waits on a condition, and waits on one itself while its owner is busy. A thread with work of its
 * own is equally busy in both cases.
 */
#ifndef SOURCE_STACKS_TURNS_H
#define SOURCE_STACKS_TURNS_H

#include <stdint.h>

#define TURNS_MAX_THREADS 32

/* For the threads of one process, each of which has an index. All zeroes is nothing known. */
struct turns {
	/*
	 * For each possible owner, and by whether that was waiting: the number of recent looks, and
	 * for each thread the number of those in which it was busy.
	 */
	struct turn_counts {
		uint16_t looks[2];
		uint16_t busy[2][TURNS_MAX_THREADS];
	} others[TURNS_MAX_THREADS];
};

/* Count one look at all the threads. Both masks have a bit for each index. */
void turns_note(struct turns *turns, uint32_t present, uint32_t waiting);

/* The index of the only thread among the @waiting that the one at @index works for, or -1. */
int turns_find_owner(const struct turns *turns, unsigned int index, uint32_t waiting);

/* A new thread has been given @index. */
void turns_forget(struct turns *turns, unsigned int index);

#endif
