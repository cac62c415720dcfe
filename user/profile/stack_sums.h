/* SPDX-License-Identifier: MIT */
/* Sampled time, summed by stack. */
#ifndef PROFILE_STACK_SUMS_H
#define PROFILE_STACK_SUMS_H

#include "profile/call_tree.h"

/*
 * The limit on the sums of each kind: by stage, stream, period, range and path. Past it, the time
 * of a new stack is added to the empty stack.
 */
#define STACK_SUMS_MAX 262144

/* All zeroes is empty. */
struct stack_sums {
	struct stack_time *times;
	size_t count, capacity;
	struct table places; /* by stack, the index plus one */
};

/* *@made counts the sums of this kind. Both give 0 or -ENOMEM. */
int stack_sums_add(struct stack_sums *sums, size_t *made, struct stack_time time);
int stack_sums_merge(struct stack_sums *into, size_t *made, const struct stack_sums *from,
		     double factor);

void stack_sums_release(struct stack_sums *sums);

#endif
