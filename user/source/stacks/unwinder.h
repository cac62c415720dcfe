/* SPDX-License-Identifier: MIT */
/* From a capture's registers and stack to the calls that its thread was in. */
#ifndef SOURCE_STACKS_UNWINDER_H
#define SOURCE_STACKS_UNWINDER_H

#include "source/stacks/address_space.h"
#include "source/stacks/capture.h"

/* With room left for the Python functions and the stand-ins. */
#define UNWINDER_MAX_FRAMES (STACKS_MAX_DEPTH - 8)

struct native_stack {
	struct located_site frames[UNWINDER_MAX_FRAMES]; /* the innermost first */
	size_t count;
	size_t wanted_size; /* if too little of the stack was copied, the least that would help */
	bool is_cut; /* unless it is whole: there was more of it than was copied */
	bool has_guesses; /* some step had no rule to follow, or led outside all known code */
	bool is_whole; /* it reaches the start of the thread */
};

void unwinder_run(struct address_space *space, const struct capture *capture,
		  struct native_stack *stack);

#endif
