/* SPDX-License-Identifier: MIT */
/*
 * The stack of pushes and pulls that one thread is in. An exception, a longjmp or a switch of
 * stacks can leave a call without running its "post" hook. We detect that from the stack address of
 * the next call.
 */
#ifndef HOOKS_GST_CALLS_H
#define HOOKS_GST_CALLS_H

#include <gst/gst.h>

/* A thread runs out of stack long before. */
#define CALLS_MAX 4096

struct calls {
	unsigned int depth;
	struct {
		const GstPad *pad;
		guintptr stack;
	} at[CALLS_MAX];
};

/*
 * A call starts at the address @stack. Open calls at or below that address cannot enclose it, so
 * they were left without returning. Removes them, and returns their number.
 */
static inline unsigned int calls_enter(struct calls *calls, const GstPad *pad, guintptr stack)
{
	unsigned int before = calls->depth, depth = before == CALLS_MAX ? 0 : before;

	while (depth && calls->at[depth - 1].stack <= stack)
		depth--;
	calls->at[depth].pad = pad;
	calls->at[depth].stack = stack;
	calls->depth = depth + 1;
	return before - depth;
}

/*
 * The call on @pad returns. Returns how many calls inside it were left without returning, or -1 if
 * it is not open.
 */
static inline int calls_leave(struct calls *calls, const GstPad *pad)
{
	for (unsigned int depth = calls->depth; depth; depth--) {
		int left = (int)(calls->depth - depth);

		if (calls->at[depth - 1].pad == pad) {
			calls->depth = depth - 1;
			return left;
		}
	}
	return -1;
}

#endif
