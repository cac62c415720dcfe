// SPDX-License-Identifier: MIT
#include "interpret/runtime/call.h"

#include <string.h>

#include "interpret/runtime/capture.h"
#include "interpret/runtime/frame.h"
#include "interpret/runtime/request.h"
#include "interpret/runtime/thread.h"

/* Roles that make up one kind of stage map to the same value here: the first role of the group. */
static const uint8_t kinds[ROLE_COUNT] = {
	[ROLE_CAPTURE] = ROLE_CAPTURE, [ROLE_RETRIEVE] = ROLE_CAPTURE, [ROLE_INFER] = ROLE_INFER,
	[ROLE_SUBMIT] = ROLE_INFER,    [ROLE_START] = ROLE_INFER,      [ROLE_WAIT] = ROLE_INFER,
	[ROLE_WRITE] = ROLE_WRITE,     [ROLE_FLUSH] = ROLE_WRITE,      [ROLE_STAGE] = ROLE_STAGE,
	[ROLE_RANGE] = ROLE_RANGE,     [ROLE_ENQUEUE] = ROLE_ENQUEUE,
};

/*
 * Whether the thread is already in a call for this kind of stage, so that the new call must not
 * count again. That happens when a binding calls its library, one runtime calls another, or a
 * function recurses.
 */
static bool call_is_nested(const struct runtime_thread *thread, enum runtime_role role,
			   uint32_t stage)
{
	for (size_t i = 0; role != ROLE_RANGE && i < thread->depth; i++)
		if (thread->calls[i].counts && kinds[thread->calls[i].role] == kinds[role] &&
		    (role != ROLE_STAGE || thread->calls[i].stage == stage))
			return true;
	return false;
}

static void call_begin(struct runtime_state *state, struct runtime_thread *thread,
		       struct thread_call *call)
{
	switch (call->role) {
	case ROLE_CAPTURE:
	case ROLE_RETRIEVE:
		runtime_capture_enter(state, thread, call);
		break;
	case ROLE_WAIT:
		call->stage = runtime_request_await(state, thread->process, call->key);
		/*
		 * If no request has this key, the program is waiting for other work, such as a
		 * copy.
		 */
		call->counts = call->stage != EVENT_QUEUE_NO_STAGE;
		break;
	case ROLE_SUBMIT:
	case ROLE_START:
	case ROLE_RANGE:
		runtime_request_add(state, thread, call,
				    runtime_thread_frame_for(state, thread, call->stage));
		break;
	case ROLE_ENQUEUE:
		call->stage = EVENT_QUEUE_NO_STAGE;
		break;
	case ROLE_FLUSH:
		event_queue_flag(&state->event_queue, call->stage, RUNTIME_STEP_FLAGS);
		break;
	default:
		if (call->role == ROLE_WRITE)
			event_queue_flag(&state->event_queue, call->stage, RUNTIME_STEP_FLAGS);
		call->frame = runtime_thread_frame_for(state, thread, call->stage);
		if (call->role == ROLE_WRITE)
			runtime_stage_note_worker(state, &call->frame, thread->id);
		/*
		 * Declare no edge yet. The stage may turn out to enclose the next capture, and so
		 * not be for this frame.
		 */
		if (call->role == ROLE_STAGE)
			call->frame.from = 0;
		runtime_frame_mark(state, &call->frame, EVENT_BEGIN, thread->id);
	}
}

void runtime_call_enter(struct runtime_state *state, struct runtime_thread *thread,
			enum runtime_role role, uint64_t key, uint32_t stage)
{
	struct thread_call *call;

	if (role >= ROLE_COUNT || !kinds[role])
		return;
	if (thread->depth == RUNTIME_MAX_CALLS) {
		if (!call_is_nested(thread, role, stage))
			event_queue_lose(&state->event_queue, DOMAIN_MEMORY, GAP_LIMIT, state->now,
					 state->now, 2);
		thread->excess++;
		return;
	}
	call = &thread->calls[thread->depth];
	*call = (struct thread_call){ .key = key,
				      .begin = state->now,
				      .framework_time = thread->note.framework_time,
				      .stage = stage,
				      .role = role,
				      .counts = !call_is_nested(thread, role, stage) };
	if (call->counts)
		call_begin(state, thread, call);
	thread->depth++;
	if (call->counts)
		runtime_thread_note_call(state, thread, call, EVENT_BEGIN);
}

/*
 * Tell the frameworks of the time in a call that has no begin and end on this thread. They see the
 * events of the other calls themselves.
 */
static void frameworks_deduct(struct runtime_state *state, const struct runtime_thread *thread,
			      const struct thread_call *call)
{
	struct event span = { .time = state->now,
			      .length = MAX(state->now - call->begin, 0),
			      .thread = thread->id,
			      .kind = EVENT_SPAN };

	for (size_t i = 0; i < ARRAY_SIZE(state->frameworks); i++)
		state->frameworks[i].deduct(state->frameworks[i].interpreter, &span);
}

static void call_end(struct runtime_state *state, struct runtime_thread *thread,
		     const struct thread_call *call, enum runtime_outcome outcome)
{
	int64_t work = MAX(
		state->now - call->begin - (thread->note.framework_time - call->framework_time), 0);
	struct event end = { .time = state->now, .thread = thread->id, .kind = EVENT_END };
	const struct runtime_stage *stage;

	thread->round.has_worked |=
		kinds[call->role] != ROLE_CAPTURE && !call->encloses && outcome != OUTCOME_NOT_YET;
	switch (call->role) {
	case ROLE_CAPTURE:
	case ROLE_RETRIEVE:
		runtime_capture_leave(state, thread, call, outcome, work);
		break;
	case ROLE_WAIT:
		runtime_request_awaited(state, thread, call, outcome);
		frameworks_deduct(state, thread, call);
		break;
	case ROLE_SUBMIT:
	case ROLE_START:
	case ROLE_RANGE:
		runtime_request_submitted(state, thread, call, outcome);
		frameworks_deduct(state, thread, call);
		break;
	case ROLE_ENQUEUE:
		break;
	case ROLE_FLUSH:
		stage = table_get(&state->stages, call->stage);
		end.kind = EVENT_WORK;
		end.work = work;
		end.stage = call->stage;
		end.stream = stage ? stage->stream : 0;
		if (stage && stage->thread && outcome != OUTCOME_LEFT)
			event_queue_add(&state->event_queue, end);
		break;
	default:
		if (outcome == OUTCOME_DONE || outcome == OUTCOME_ENDED)
			end.work = call->role == ROLE_WRITE ? work : 0;
		else
			end.kind = outcome == OUTCOME_FAILED ? EVENT_DROP :
				   outcome == OUTCOME_LEFT   ? EVENT_ABANDON :
							       EVENT_WITHDRAW;
		runtime_frame_emit(state, &call->frame, end);
	}
}

static void thread_remove_call(struct runtime_state *state, struct runtime_thread *thread,
			       size_t index, enum runtime_outcome outcome)
{
	const struct thread_call call = thread->calls[index];

	memmove(&thread->calls[index], &thread->calls[index + 1],
		(--thread->depth - index) * sizeof(call));
	if (!call.counts)
		return;
	runtime_thread_note_call(state, thread, &call, EVENT_END);
	call_end(state, thread, &call, outcome);
}

void runtime_call_leave(struct runtime_state *state, struct runtime_thread *thread,
			enum runtime_role role, uint64_t key, enum runtime_outcome outcome)
{
	size_t depth = thread->depth;

	if (thread->excess) {
		thread->excess--;
		return;
	}
	while (depth &&
	       (thread->calls[depth - 1].role != role || thread->calls[depth - 1].key != key))
		depth--;
	if (!depth)
		return;
	/* NVTX's ranges need not nest with those of another domain, or with any call. */
	for (size_t i = thread->depth; role != ROLE_STAGE && i-- > depth;)
		if (thread->calls[i].role != ROLE_STAGE)
			thread_remove_call(state, thread, i, OUTCOME_LEFT);
	thread_remove_call(state, thread, depth - 1, outcome);
	/* Nobody knows how much of the time since then was the program's. */
	if (outcome == OUTCOME_LEFT && thread->program.at.known) {
		struct runtime_frame frame = thread->program;

		runtime_thread_put(state, thread, EVENT_ABANDON);
		runtime_thread_borrow(state, thread, frame, true);
	}
}

struct thread_call *runtime_call_capture(struct runtime_thread *thread)
{
	for (size_t i = 0; i < thread->depth; i++)
		if (thread->calls[i].counts && thread->calls[i].role == ROLE_CAPTURE)
			return &thread->calls[i];
	return NULL;
}

void runtime_calls_unwind(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind)
{
	while (thread->depth) {
		const struct thread_call *call = &thread->calls[--thread->depth];

		if (call->frame.at.known)
			runtime_frame_mark(state, &call->frame,
					   call->shown && kind != EVENT_STOP ? EVENT_WITHDRAW :
									       kind,
					   thread->id);
	}
	thread->excess = 0;
	thread->note.capturing = false;
	runtime_thread_put(state, thread, kind);
}
