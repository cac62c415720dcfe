/* SPDX-License-Identifier: MIT */
/*
 * A stage's samples, summed for each period of time, so that a finding about a part of the trace
 * can name the functions of that part. The periods double in length as the trace grows.
 */
#ifndef PROFILE_STACK_PERIODS_H
#define PROFILE_STACK_PERIODS_H

#include "lineage/visit.h"
#include "profile/stack_sums.h"

/* All zeroes is empty. */
struct stack_periods {
	struct table periods; /* by number */
	unsigned int doublings;
	size_t sums; /* in all of them */
};

/* The samples of a part of the trace. */
struct stack_excerpt {
	struct call_tree tree; /* the caller releases it */
	uint64_t samples;
	double widened_to; /* the ns that they are from, if that is more than was asked for; or zero
			    */
};

/*
 * Add a sample that was taken @at that time. The stage has had @stack_count different stacks, and
 * *@made counts the sums of all stages' periods. Gives 0 or -ENOMEM.
 */
int stack_periods_add(struct stack_periods *periods, size_t *made, int64_t at,
		      struct stack_time time, size_t stack_count);

/*
 * The samples of the periods that lie within @window, or else of those that it touches. Gives 0 or
 * -ENOMEM.
 */
int stack_periods_excerpt(const struct stack_periods *periods, const struct stacks *stacks,
			  struct window window, struct stack_excerpt *excerpt);

void stack_periods_release(struct stack_periods *periods);

#endif
