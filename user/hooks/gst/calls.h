/* SPDX-License-Identifier: MIT */
/*
 * The pushes and pulls that one thread is in. An exception, a longjmp or a switch of stacks leaves
 * one without its second hook, which shows by the place on the stack of the next.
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

/* A call starts at @stack. Gives how many open ones cannot be around it, and so were left. */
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

/* A call returns. Gives how many inside it were left, or -1 if it is not open. */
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
