// SPDX-License-Identifier: MIT
#include "source/stacks/stack_naming.h"

#include <errno.h>

#define FUNCTION_GENERATED "(generated code)"

/* A stack grows from its outermost function inwards. */
struct naming {
	struct stacks *stacks;
	int stack; /* or the first failure */
	const struct python_stack *python;
	size_t python_left; /* its frames that have yet to be added */
};

/* What is known of the native frames as a whole. */
struct native_summary {
	size_t evaluations; /* the calls of the interpreter's loop */
	size_t python_index; /* of the innermost frame in the interpreter, plus one; or zero */
	bool is_whole;
};

static void naming_push(struct naming *naming, struct function_name function)
{
	if (naming->stack >= 0)
		naming->stack = stacks_push(naming->stacks, naming->stack, function);
}

/* Add the Python functions that the next call of the interpreter's loop runs. */
static void naming_push_python(struct naming *naming)
{
	const struct python_frame *frames = naming->python->frames;

	while (naming->python_left) {
		naming_push(naming, frames[--naming->python_left].function);
		if (naming->python_left && frames[naming->python_left - 1].is_entry)
			return;
	}
}

static int native_summarize(struct native_summary *summary, struct stacks *stacks,
			    const struct native_stack *native)
{
	*summary = (struct native_summary){ .is_whole = native->is_whole };
	for (size_t i = native->count; i--;) {
		const struct located_site *frame = &native->frames[i];

		if (!frame->site)
			continue;
		if (binary_name(frame->binary, frame->site, stacks))
			return -ENOMEM;
		summary->is_whole |= !!(frame->site->traits & CODE_STARTS_THREAD);
		/* In a stripped C library without a table, a thread's start looks like this. */
		summary->is_whole |= i > 1 && i + 1 == native->count && !native->is_cut &&
				     frame->site->traits & CODE_IS_LIBC &&
				     frame->site->rule.kind != RULE_EXACT;
		summary->evaluations += !!(frame->site->traits & CODE_EVALUATES);
		if (frame->site->traits & CODE_IS_PYTHON)
			summary->python_index = i + 1;
	}
	return 0;
}

/* If the native stack is cut short, the outer Python functions have no native frames to replace. */
static void naming_push_outer_python(struct naming *naming, const struct native_summary *summary)
{
	size_t entries = 0;

	for (size_t i = 0; i < naming->python_left; i++)
		entries += naming->python->frames[i].is_entry || i + 1 == naming->python_left;
	for (; entries > summary->evaluations; entries--)
		naming_push_python(naming);
}

int stack_naming_run(struct stacks *stacks, const struct native_stack *native,
		     const struct python_stack *python)
{
	struct naming naming = { stacks, STACK_EMPTY, python, python ? python->count : 0 };
	bool has_python, waits_for_gil = python && python->waits_for_gil;
	struct native_summary summary;

	if (native_summarize(&summary, stacks, native))
		return -ENOMEM;
	/* If no call leads through the interpreter, they are another thread's, or of a later time.
	 */
	if (summary.is_whole && !summary.python_index)
		naming.python_left = 0;
	has_python = naming.python_left;
	if (!summary.is_whole && (native->count || has_python))
		naming_push(&naming, (struct function_name){ FUNCTION_NOT_UNWOUND });
	if (has_python && !summary.is_whole)
		naming_push_outer_python(&naming, &summary);
	for (size_t i = native->count; i-- && naming.stack >= 0;) {
		const struct code_site *site = native->frames[i].site;

		if (!site)
			naming_push(&naming, (struct function_name){ FUNCTION_GENERATED });
		else if (has_python && site->traits & CODE_EVALUATES)
			naming_push_python(&naming);
		/* A hook of ours is shown only where the time is its own. */
		else if (!(has_python && site->traits & CODE_IS_PYTHON) &&
			 !(i && site->traits & CODE_IS_OURS))
			naming.stack = stacks_call(stacks, naming.stack, site->function);
		if (i + 1 != summary.python_index)
			continue;
		while (naming.python_left)
			naming_push_python(&naming);
		if (waits_for_gil)
			break;
	}
	if (waits_for_gil)
		naming_push(&naming, (struct function_name){ FUNCTION_GIL });
	if (waits_for_gil && python->holder_caller.name)
		naming_push(&naming, python->holder_caller);
	if (waits_for_gil && python->holder.name)
		naming_push(&naming, python->holder);
	return naming.stack;
}
