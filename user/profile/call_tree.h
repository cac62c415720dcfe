/* SPDX-License-Identifier: MIT */
/* Sampled time, arranged for a flame graph and for a list of functions. */
#ifndef PROFILE_CALL_TREE_H
#define PROFILE_CALL_TREE_H

#include "model/stacks.h"

/* In ns, on and off the CPU. */
struct call_time {
	double running, waiting;
};

static inline double call_time_sum(struct call_time time)
{
	return time.running + time.waiting;
}

static inline void call_time_add(struct call_time *sum, struct call_time time, double factor)
{
	sum->running += time.running * factor;
	sum->waiting += time.waiting * factor;
}

/* The time that was spent with exactly this stack. */
struct stack_time {
	uint32_t stack;
	struct call_time time;
};

#define CALL_NO_PARENT UINT32_MAX

struct call_node {
	struct function_name function; /* with the strings of the trace's stacks */
	uint32_t parent; /* an index, or CALL_NO_PARENT for an outermost function */
	uint32_t depth; /* zero for an outermost function */
	struct call_time self, total; /* without and with what it calls */
};

/* A function's self time, summed over all its callers. */
struct function_time {
	struct function_name function; /* with the line that took the most time */
	struct call_time self;
	uint32_t node; /* the index of the node in which it took the most time */
};

/* All zeroes is an empty one. */
struct call_tree {
	/* In depth-first order. The callees of one function are sorted by name. */
	struct call_node *nodes;
	size_t node_count;
	/*
	 * Largest first. All of a wait for the GIL counts as self time of FUNCTION_GIL, whichever
	 * function held the GIL.
	 */
	struct function_time *functions;
	size_t function_count;
	struct call_time total;
	double not_unwound; /* the ns of it whose stacks are missing or not whole */
};

/* A stack may be in @times more than once. Gives 0 or -ENOMEM. */
int call_tree_build(struct call_tree *tree, const struct stacks *stacks,
		    const struct stack_time *times, size_t count);

/* The entry for the function of that name and file, whatever its line; or NULL. */
const struct function_time *call_tree_find(const struct call_tree *tree,
					   const struct function_name *function);

void call_tree_release(struct call_tree *tree);

#endif
