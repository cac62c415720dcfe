/* SPDX-License-Identifier: MIT */
/* Turns an unwound stack into a stack of names, with Python's functions for the interpreter's. */
#ifndef SOURCE_STACKS_STACK_NAMING_H
#define SOURCE_STACKS_STACK_NAMING_H

#include "source/stacks/unwinder.h"

/* The id of the stack, or -ENOMEM. @python may be NULL. */
int stack_naming_run(struct stacks *stacks, const struct native_stack *native,
		     const struct python_stack *python);

#endif
