// SPDX-License-Identifier: MIT
#include "interpret/runtime/thread.h"

#include <string.h>

#include "interpret/runtime/frame.h"
#include "interpret/runtime/tokens.h"

#define PROGRAM_FLAGS (RUNTIME_STEP_FLAGS | STAGE_NET_LATENCY)

/* The innermost call that is for a frame, or NULL. */
static const struct thread_call *thread_visit(const struct runtime_thread *thread)
{
	for (size_t i = thread->depth; i--;) {
		const struct thread_call *call = &thread->calls[i];

		if (call->frame.at.known && call->role != ROLE_CAPTURE)
			return call;
	}
	return NULL;
}

/* Subtract the thread's time in FFmpeg so far from the stage `program`. */
static void thread_deduct_framework(struct runtime_state *state, struct runtime_thread *thread)
{
	struct event span = { .time = state->now,
			      .length = thread->note.framework_time - thread->deducted,
			      .kind = EVENT_SPAN };

	inner_time_see(&thread->inner, &span);
	thread->deducted = thread->note.framework_time;
}

void runtime_thread_note_call(struct runtime_state *state, struct runtime_thread *thread,
			      const struct thread_call *call, uint8_t kind)
{
	struct event event = {
		.time = state->now, .key = call->begin, .stage = EVENT_QUEUE_NO_STAGE, .kind = kind
	};

	thread_deduct_framework(state, thread);
	inner_time_see(&thread->inner, &event);
}

static void program_end(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind,
			bool goes_on)
{
	const struct staged_frame *frame = &thread->program.at;
	struct event event = { .time = state->now,
			       .key = frame->key,
			       .stage = frame->stage,
			       .stream = frame->stream,
			       .thread = thread->id,
			       .opening = frame->opening,
			       .kind = kind };

	thread->borrowed.at.known = false;
	if (!frame->known)
		return;
	thread_deduct_framework(state, thread);
	for (size_t depth = thread->depth; depth; depth--)
		runtime_thread_note_call(state, thread, &thread->calls[depth - 1], EVENT_END);
	event.work = kind == EVENT_END ? MAX(inner_time_rest(&thread->inner, state->now), 1) : 0;
	frame_round_put(&thread->round, &state->event_queue, event, goes_on);
	thread->program.at.known = false;
}

void runtime_thread_put(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind)
{
	program_end(state, thread, kind, false);
	frame_round_flush(&thread->round, &state->event_queue);
}

void runtime_thread_ask(struct runtime_state *state, struct runtime_thread *thread,
			const struct runtime_source *source)
{
	program_end(state, thread, EVENT_END,
		    source && !thread->program.queues &&
			    !(source->has_stream &&
			      source->latest.at.stream == thread->program.at.stream));
}

static void program_begin(struct runtime_state *state, struct runtime_thread *thread,
			  struct runtime_frame frame, uint32_t stage)
{
	program_end(state, thread, EVENT_END, false);
	frame_round_take(&thread->round, &state->event_queue, frame.at.stream);
	thread->program = runtime_frame_enter(state, thread->process, thread->id, frame, stage);
	thread->deducted = thread->note.framework_time;
	inner_time_start(&thread->inner, state->now);
	runtime_stage_note_worker(state, &thread->program, thread->id);
	runtime_frame_mark(state, &thread->program, EVENT_BEGIN, thread->id);
}

void runtime_thread_take(struct runtime_state *state, struct runtime_thread *thread,
			 struct runtime_frame frame)
{
	program_begin(state, thread, frame,
		      runtime_stage_beside(state, frame.at.stage, RUNTIME_PROGRAM_MODULE,
					   RUNTIME_PROGRAM_PROCESS, PROGRAM_FLAGS));
}

static bool frames_are_one(const struct runtime_frame *a, const struct runtime_frame *b)
{
	return a->at.known && b->at.known && a->at.stream == b->at.stream && a->at.key == b->at.key;
}

void runtime_thread_borrow(struct runtime_state *state, struct runtime_thread *thread,
			   struct runtime_frame frame, bool lasting)
{
	/*
	 * If the thread has this frame already, keep that copy, which knows the frame's latest
	 * stage.
	 */
	if (!frames_are_one(&frame, &thread->borrowed))
		thread->borrowed = frame;
	if (frames_are_one(&frame, &thread->program) && !frame_round_is_shared(&thread->round))
		thread->borrowed.at.known = false;
	thread->borrowed_at = state->now;
	thread->lasting = lasting;
	thread->visited[0] = frame.at.stage;
	thread->visited_count = 1;
}

static void borrowed_visit(struct runtime_thread *thread, uint32_t stage)
{
	if (thread->lasting)
		return;
	for (size_t i = 0; i < thread->visited_count; i++)
		thread->borrowed.at.known &= thread->visited[i] != stage;
	if (thread->visited_count < ARRAY_SIZE(thread->visited))
		thread->visited[thread->visited_count++] = stage;
	else
		thread->borrowed.at.known = false;
}

/* The thread's frame by the latest evidence in its own records, or NULL. */
static const struct runtime_frame *thread_own_frame(const struct runtime_thread *thread)
{
	const struct thread_call *call = thread_visit(thread);

	if (thread->borrowed.at.known && (!call || thread->borrowed_at > call->begin))
		return &thread->borrowed;
	if (thread->program.at.known && (!call || thread->inner.since > call->begin))
		return &thread->program;
	return call ? &call->frame : NULL;
}

static const struct mark *thread_mark(struct runtime_state *state,
				      const struct runtime_thread *thread)
{
	for (size_t i = thread->mark_count; i--;) {
		const struct runtime_stage *stage =
			table_get(&state->stages, thread->marks[i].frame.stage);

		if (!stage || !stage->handed_on)
			return &thread->marks[i];
	}
	return NULL;
}

/* The frames of the marked stage or the element that it is in. Gives their number. */
static size_t thread_outer_frames(struct runtime_state *state, const struct runtime_thread *thread,
				  struct staged_frame frames[FRAMEWORK_MAX_FRAMES])
{
	const struct mark *mark = thread_mark(state, thread);
	size_t count = 0;

	if (mark) {
		frames[0] = mark->frame;
		return 1;
	}
	for (size_t i = 0; !count && i < ARRAY_SIZE(state->frameworks); i++)
		count = state->frameworks[i].frames(state->frameworks[i].interpreter, thread->id,
						    frames);
	return count;
}

/*
 * Returns how many frames the thread is working on. The first is stored in @first, and any others
 * in @outer from index 1.
 */
static size_t thread_frames(struct runtime_state *state, const struct runtime_thread *thread,
			    struct runtime_frame *first,
			    struct staged_frame outer[FRAMEWORK_MAX_FRAMES])
{
	const struct runtime_frame *own = thread_own_frame(thread);
	size_t count = 0;

	/* A frame that is only borrowed may be left over from an earlier call of the element. */
	if (!own || (own == &thread->borrowed && !thread->program.at.known))
		count = thread_outer_frames(state, thread, outer);
	*first = count ? (struct runtime_frame){ outer[0] } :
		 own   ? *own :
			 (struct runtime_frame){ 0 };
	return count ?: !!own;
}

/* It holds the frames of several cameras, and nothing shows which of them it is working on. */
static bool thread_is_undecided(const struct runtime_thread *thread)
{
	return frame_round_is_shared(&thread->round) &&
	       thread_own_frame(thread) == &thread->program;
}

/* Like thread_frames(), but the frame that it captured last counts only if it has no other. */
static size_t thread_sure_frames(struct runtime_state *state, const struct runtime_thread *thread,
				 struct runtime_frame *first,
				 struct staged_frame outer[FRAMEWORK_MAX_FRAMES])
{
	size_t count;

	if (!thread_is_undecided(thread))
		return thread_frames(state, thread, first, outer);
	count = thread_outer_frames(state, thread, outer);
	*first = count ? (struct runtime_frame){ outer[0] } : (struct runtime_frame){ 0 };
	return count;
}

struct runtime_frame runtime_thread_frame_for(struct runtime_state *state,
					      struct runtime_thread *thread, uint32_t stage)
{
	struct staged_frame outer[FRAMEWORK_MAX_FRAMES];
	struct runtime_frame frame;
	size_t count;

	borrowed_visit(thread, stage);
	count = thread_sure_frames(state, thread, &frame, outer);
	if (!count)
		return runtime_frame_next(
			state, thread->process,
			event_queue_stream(&state->event_queue, RUNTIME_LOOSE_STREAM), stage);
	frame = runtime_frame_enter(state, thread->process, thread->id, frame, stage);
	for (size_t i = 1; i < count; i++)
		runtime_frame_link(state, thread->id, outer[i], frame.at);
	/*
	 * A borrowed frame has no stage `program`, so each stage that it visits is linked from the
	 * one before.
	 */
	if (frames_are_one(&frame, &thread->borrowed) && !thread_visit(thread) &&
	    !thread->lasting && !frames_are_one(&frame, &thread->program))
		thread->borrowed.at.stage = stage;
	return frame;
}

static bool marks_remove(struct runtime_thread *thread, uint32_t stage)
{
	for (size_t i = thread->mark_count; i--;) {
		if (thread->marks[i].frame.stage != stage)
			continue;
		memmove(&thread->marks[i], &thread->marks[i + 1],
			(--thread->mark_count - i) * sizeof(*thread->marks));
		return true;
	}
	return false;
}

void runtime_thread_note_mark(struct runtime_state *state, struct runtime_thread *thread,
			      const struct event *event)
{
	struct runtime_stage *stage;
	bool was_open;

	if (thread->program.at.known) {
		state->now = event->time;
		thread_deduct_framework(state, thread);
		inner_time_see(&thread->inner, event);
		thread->round.has_worked = true;
	}
	if (event->kind == EVENT_SPAN ||
	    state->event_queue.names->stages[event->stage].flags & STAGE_LOAD)
		return;
	was_open = marks_remove(thread, event->stage);
	if (event->kind == EVENT_BEGIN) {
		if (thread->mark_count == RUNTIME_MAX_MARKS)
			marks_remove(thread, thread->marks[0].frame.stage);
		thread->marks[thread->mark_count++] =
			(struct mark){ { event->key, event->stream, event->stage, event->opening,
					 true },
				       event->time };
	} else if (event->kind == EVENT_END && (stage = runtime_stage_get(state, event->stage))) {
		stage->handed_on = !was_open;
	}
}

/*
 * We do not see memory being freed, and an address may have been reused. So an address is not
 * believed if it points to an older frame than one that the thread has had from the same camera.
 */
static bool memory_is_stale(const struct runtime_thread *thread, const struct runtime_frame *frame)
{
	const struct runtime_frame *had =
		thread->program.at.known ? &thread->program : &thread->borrowed;
	const struct runtime_source *source;

	if (had->at.stream == frame->at.stream && had->at.opening == frame->at.opening)
		return frame->at.key < had->at.key;
	if (!thread->program.at.known)
		return false;
	table_for_each(&thread->process->sources, source)
		if (frames_are_one(&source->latest, frame))
			return false;
	return true;
}

static void thread_receive(struct runtime_state *state, struct runtime_thread *thread,
			   struct sent_frame *sent, uint32_t program)
{
	struct runtime_frame frame = runtime_queue_leave(state, sent, thread, program, false);

	program_begin(state, thread, frame,
		      runtime_stage_beside(state, frame.at.stage, NULL, RUNTIME_WORKER_PROCESS,
					   PROGRAM_FLAGS));
}

void runtime_thread_take_evidence(struct runtime_state *state, struct runtime_thread *thread,
				  enum runtime_evidence evidence, uint64_t token, uint32_t stage)
{
	struct staged_frame outer[FRAMEWORK_MAX_FRAMES];
	struct sent_frame *found;
	bool is_address = !(token & 1);
	struct runtime_frame frame = { 0 };

	if (evidence == FRAME_IS_IN || evidence == FRAME_READ_FROM)
		token = hash_mix(thread->process->id, token);
	found = frame_tokens_get(state, token);
	switch (evidence) {
	case FRAME_IS_IN:
		/* A library under a binding fills the picture before its frame is the thread's. */
		if (!thread->note.capturing)
			thread_frames(state, thread, &frame, outer);
		frame_tokens_put(state, token, frame);
		break;
	case FRAME_SENT:
	case FRAME_QUEUED:
		thread_sure_frames(state, thread, &frame, outer);
		found = frame_tokens_put(state, token, frame);
		if (found && evidence == FRAME_QUEUED)
			runtime_queue_add(state, found, thread, stage);
		thread->round.has_worked = true;
		break;
	case FRAME_READ_FROM:
		if (!found || (is_address && memory_is_stale(thread, &found->frame)))
			break;
		thread->round.has_gone_back |= thread->program.at.known &&
					       !thread->program.queues &&
					       found->frame.at.stream != thread->program.at.stream;
		runtime_thread_borrow(state, thread, found->frame, false);
		/* The frame may be given to a stage again, as each of its crops is to one model. */
		thread->visited_count = 0;
		break;
	case FRAME_ASKED:
	case FRAME_RECEIVED:
		runtime_thread_put(state, thread, EVENT_END);
		if (found && evidence == FRAME_RECEIVED)
			thread_receive(state, thread, found, stage);
		break;
	case FRAME_DISCARDED:
		if (found)
			runtime_queue_leave(state, found, thread, stage, true);
		break;
	case FRAME_STRANDED:
		if (found)
			runtime_queue_strand(state, found);
		break;
	case FRAME_RESUMED:
		runtime_thread_borrow(state, thread,
				      found ? found->frame : (struct runtime_frame){ 0 }, true);
		break;
	default:
		break;
	}
}

uint32_t runtime_thread_stage(const struct runtime_thread *thread)
{
	int64_t since = thread->program.at.known ? thread->inner.since : INT64_MIN;
	uint32_t stage = thread->program.at.known ? thread->program.at.stage : EVENT_QUEUE_NO_STAGE;

	for (const struct thread_call *call = thread->calls; call < thread->calls + thread->depth;
	     call++) {
		if (call->counts && call->stage != EVENT_QUEUE_NO_STAGE && call->begin >= since) {
			stage = call->stage;
			since = call->begin;
		}
	}
	if (thread->mark_count && thread->marks[thread->mark_count - 1].begin > since)
		return EVENT_QUEUE_NO_STAGE;
	return stage;
}

void runtime_thread_update_note(struct runtime_thread *thread)
{
	const struct runtime_frame *frame =
		thread_is_undecided(thread) ? NULL : thread_own_frame(thread);

	thread->note.frame = frame ? frame->at : (struct staged_frame){ 0 };
	thread->note.frame.known &= thread->note.frame.stage != EVENT_QUEUE_NO_STAGE;
}
