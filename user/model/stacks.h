/* SPDX-License-Identifier: MIT */
/*
 * The call stacks of a trace, and the functions in them. A stack is its innermost function and the
 * stack of that function's caller, so stacks share their common part. Equal ones get one id. Ids
 * and strings stay valid, and the strings are untrusted bytes. All zeroes is an empty set.
 */
#ifndef MODEL_STACKS_H
#define MODEL_STACKS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/table.h"

#define STACKS_MAX 262144
#define STACKS_MAX_FUNCTIONS 65536
#define STACKS_MAX_DEPTH 256
#define STACKS_MAX_TEXT 511

/* The stack with no function in it, which is the caller of every outermost function. */
#define STACK_EMPTY 0

/* These stand where a function would, and have no file. */
#define FUNCTION_NO_STACK "(no stack)" /* what the empty stack is shown as */
#define FUNCTION_NOT_UNWOUND "(not unwound)" /* callers that could not be found */
#define FUNCTION_KERNEL "(kernel)"
#define FUNCTION_GIL "(waiting for the GIL)" /* shown as the caller of the GIL's holder */
#define FUNCTION_PAST_LIMIT "(too many stacks)"

struct function_name {
	const char *name;
	const char *file; /* a program, a library or a script; or NULL */
	uint32_t line; /* in a script, or zero. Each line is a function of its own here. */
};

struct stack {
	uint32_t caller; /* a lower id */
	uint32_t function;
	uint32_t depth; /* how many functions it has */
};

struct stacks {
	struct function_name *functions;
	struct stack *items; /* that of id N is at N - 1 */
	size_t function_count, count;

	size_t function_capacity, capacity;
	struct table function_index, index;
};

/* @id is not STACK_EMPTY. */
static inline const struct stack *stacks_at(const struct stacks *stacks, uint32_t id)
{
	return &stacks->items[id - 1];
}

static inline const struct function_name *stacks_innermost(const struct stacks *stacks, uint32_t id)
{
	return &stacks->functions[stacks_at(stacks, id)->function];
}

/* Whether @function is the stand-in of that @name, such as FUNCTION_GIL. */
bool function_is(const struct function_name *function, const char *name);

/*
 * Whether it is a stand-in, or belongs to a library that every program has and that works only on
 * behalf of others, as the C library does.
 */
bool function_is_of_system(const struct function_name *function);

/* Whether it is a Python function of the program's own, rather than of an installed library. */
bool function_is_own_python(const struct function_name *function);

/* Whether it is that, or is in the program's executable rather than in a library. */
bool function_is_of_program(const struct function_name *function);

/*
 * The id of a function, which is copied if it is new, or -ENOMEM. Long texts are cut. Past the
 * limit, it is that of FUNCTION_PAST_LIMIT.
 */
int stacks_function(struct stacks *stacks, struct function_name function);

/*
 * The id of the stack in which @caller has called @function, or -ENOMEM. Past STACKS_MAX_DEPTH that
 * is @caller itself, and past STACKS_MAX a stack of FUNCTION_PAST_LIMIT alone.
 */
int stacks_call(struct stacks *stacks, uint32_t caller, uint32_t function);

/* stacks_function() and then stacks_call(). */
int stacks_push(struct stacks *stacks, uint32_t caller, struct function_name function);

/*
 * Copy what is new in @from to @to, with the same ids. @to must be empty or an earlier copy of
 * @from. Gives 0 or -ENOMEM.
 */
int stacks_catch_up(struct stacks *to, const struct stacks *from);

void stacks_release(struct stacks *stacks);

#endif
