/* SPDX-License-Identifier: MIT */
/*
 * Unwinding: from a capture's registers and stack to the calls that its thread was in. libdwfl's
 * own unwinder is not used, since it needs all the registers, works out each rule anew for each
 * sample, and stops at code without tables.
 */
#ifndef SOURCE_STACKS_UNWINDER_H
#define SOURCE_STACKS_UNWINDER_H

#include "source/stacks/address_space.h"
#include "source/stacks/capture.h"

/* This leaves room for Python's functions, and for entries such as FUNCTION_NOT_UNWOUND. */
#define UNWINDER_MAX_FRAMES (STACKS_MAX_DEPTH - 8)

struct native_stack {
	struct located_site frames[UNWINDER_MAX_FRAMES]; /* the innermost first */
	size_t count;
	size_t wanted_size; /* if too little of the stack was copied, the least that would help */
	bool is_cut; /* it ends because the copy of the stack or @frames does */
	bool has_guesses; /* some step had no rule to follow, or led outside all known code */
	bool is_whole; /* it reaches the start of the thread */
};

void unwinder_run(struct address_space *space, const struct capture *capture,
		  struct native_stack *stack);

#endif
