// SPDX-License-Identifier: MIT
#include "hooks/preload/runtimes/open_calls.h"

#include "hooks/preload/hook.h"
#include "hooks/preload/runtimes/report.h"

/* Calls that are nested deeper are not tracked. The calls around them cover their time. */
#define MAX_DEPTH 8
/* An anchor is read only within this distance. Further off, it may be on a stack that is gone. */
#define NEAR 65536

static HOOK_TLS struct {
	struct open_call {
		const uintptr_t *anchor;
		uintptr_t word;
		struct runtime_call call;
		bool unwinds;
	} calls[MAX_DEPTH];
	unsigned int depth;
} thread;

static void call_pop(enum runtime_outcome outcome)
{
	runtime_leave(&thread.calls[thread.depth - 1].call, outcome);
	thread.depth--;
}

static bool call_is_over(const struct open_call *open, const uintptr_t *anchor)
{
	return open->anchor <= anchor ||
	       ((uintptr_t)open->anchor - (uintptr_t)anchor < NEAR && *open->anchor != open->word);
}

bool open_calls_enclose(const uintptr_t *anchor)
{
	bool encloses = false;

	for (unsigned int i = 0; i < thread.depth; i++) {
		if (!call_is_over(&thread.calls[i], anchor))
			encloses |= thread.calls[i].call.role != ROLE_NONE;
		else
			while (thread.depth > i)
				call_pop(OUTCOME_LEFT);
	}
	return encloses;
}

void open_call_enter(const uintptr_t *anchor, const struct runtime_call *call, bool unwinds)
{
	open_calls_enclose(anchor);
	if (thread.depth == MAX_DEPTH)
		return;
	thread.calls[thread.depth] = (struct open_call){ anchor, *anchor, *call, unwinds };
	runtime_enter(&thread.calls[thread.depth++].call);
}

void open_call_leave(const uintptr_t *anchor, enum runtime_outcome outcome)
{
	unsigned int depth = thread.depth;

	while (depth && thread.calls[depth - 1].anchor != anchor)
		depth--;
	while (depth && thread.depth >= depth)
		call_pop(thread.depth == depth ? outcome : OUTCOME_LEFT);
}

void open_call_unwind(enum runtime_outcome outcome)
{
	while (thread.depth && !thread.calls[thread.depth - 1].unwinds)
		call_pop(OUTCOME_LEFT);
	if (thread.depth)
		call_pop(outcome);
}
