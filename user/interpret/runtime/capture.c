// SPDX-License-Identifier: MIT
#include "interpret/runtime/capture.h"

#include <stdlib.h>
#include <string.h>

#include "interpret/runtime/frame.h"
#include "interpret/runtime/thread.h"
#include "model/redact.h"

#define MAX_SOURCES 4096
/*
 * A larger step in a camera's sequence numbers means that it has restarted. A frame that seems
 * older than MAX_AGE has a timestamp from another clock.
 */
#define MAX_SKIPPED 4096
#define MAX_AGE (60 * NS_PER_S)

static unsigned int free_number(const struct runtime_process *process)
{
	bool used[MAX_SOURCES + 1] = { false };
	const struct runtime_source *source;
	unsigned int number = 0;

	table_for_each(&process->sources, source)
		used[source->number] = true;
	while (used[number])
		number++;
	return number;
}

static struct runtime_source *source_get(struct runtime_state *state,
					 struct runtime_process *process, uint64_t object)
{
	struct runtime_source *source = table_get(&process->sources, object);
	unsigned int number;

	if (source)
		return source;
	if (process->sources.count == MAX_SOURCES) {
		event_queue_lose(&state->event_queue, DOMAIN_MEMORY, GAP_LIMIT, state->now,
				 state->now, 1);
		return NULL;
	}
	number = free_number(process);
	source = event_queue_allocate(&state->event_queue, &process->sources, object,
				      sizeof(*source));
	if (source)
		*source = (struct runtime_source){ .object = object, .number = number };
	return source;
}

/*
 * Name the source's stream. If the source is a GStreamer pipeline, it is called "cameraN": the
 * pipeline's text makes a poor name, and may hold a password outside any URL.
 */
static uint32_t source_stream(struct runtime_state *state, struct runtime_source *source)
{
	char redacted[NAMES_MAX_LENGTH + 1], name[NAMES_MAX_LENGTH + 1];
	const char *shown;

	if (source->has_stream)
		return source->latest.at.stream;
	source->has_stream = true;
	if (!source->name || !*source->name || strchr(source->name, '!'))
		return source->latest.at.stream =
			       event_queue_stream(&state->event_queue, "camera%u", source->number);
	redact_if_cut(source->name, RUNTIME_NAME_SIZE);
	shown = redact_name(redacted, source->name);
	names_fit(name, shown, strlen(shown));
	return source->latest.at.stream =
		       event_queue_source_stream(&state->event_queue, name, source->name);
}

static void source_emit_fact(struct runtime_state *state, const struct runtime_source *source,
			     enum fact fact, int64_t value)
{
	struct event event = {
		.time = state->now, .fact = fact, .value = value, .kind = EVENT_FACT
	};

	if (source->latest.at.known)
		runtime_frame_emit(state, &source->latest, event);
}

static void source_end(struct runtime_state *state, struct runtime_source *source)
{
	if (!source->ended)
		source_emit_fact(state, source, FACT_END_OF_STREAM, 0);
	source->ended = true;
}

void runtime_capture_enter(struct runtime_state *state, struct runtime_thread *thread,
			   struct thread_call *call)
{
	struct runtime_source *source = source_get(state, thread->process, call->key);

	event_queue_flag(&state->event_queue, call->stage, RUNTIME_STEP_FLAGS);
	if (source && thread->name && !source->name) {
		source->name = thread->name;
		thread->name = NULL;
	}
	if (call->role == ROLE_CAPTURE)
		runtime_thread_ask(state, thread, source);
	thread->note.capturing = true;
	thread->note.taken.known = false;
}

void runtime_capture_show(struct runtime_state *state, struct runtime_thread *thread,
			  struct thread_call *call)
{
	struct runtime_source *source = table_get(&thread->process->sources, call->key);
	struct event begin = { .time = call->begin, .thread = thread->id, .kind = EVENT_BEGIN };

	/* A framework shows its own calls, and gives the stream its name. */
	if (!source || source->fed || (!source->has_stream && thread->note.in_framework))
		return;
	call->shown = true;
	call->frame = runtime_frame_spare(state, thread->process, source_stream(state, source),
					  call->stage);
	runtime_frame_emit(state, &call->frame, begin);
}

void runtime_capture_note_arrival(struct runtime_state *state, struct runtime_thread *thread,
				  const struct thread_call *call, const struct event *record)
{
	struct runtime_source *source = table_get(&thread->process->sources, call->key);
	struct event drop = { .time = state->now, .cause = CAUSE_OVERFLOW, .kind = EVENT_DROP };
	bool dated = record->key <= state->now && record->key > MAX(state->now - MAX_AGE, 0);
	uint32_t sequence = record->arg, skipped;

	if (!source)
		return;
	skipped = source->live ? sequence - source->next_sequence : 0;
	for (uint32_t i = 0; i < skipped && skipped <= MAX_SKIPPED; i++) {
		struct runtime_frame frame = runtime_frame_next(
			state, thread->process, source_stream(state, source), call->stage);

		runtime_frame_emit(state, &frame, drop);
	}
	source->live = true;
	source->next_sequence = sequence + 1;
	source->rate = record->stream;
	source->arrival = dated ? record->key : state->now;
}

static void frame_receive(struct runtime_state *state, const struct runtime_frame *frame,
			  struct staged_frame parent, uint32_t thread)
{
	struct event event = { .time = state->now,
			       .token = (int64_t)hash_mix(frame->at.stage, ++state->link_token),
			       .thread = thread,
			       .kind = EVENT_SEND };

	event_queue_edge(&state->event_queue, parent.stage, frame->at.stage);
	runtime_frame_emit(state, &(struct runtime_frame){ parent }, event);
	event.kind = EVENT_RECEIVE;
	runtime_frame_emit(state, frame, event);
}

/* A stage that was begun around the capture is for this frame, and not for the one before. */
static void thread_move_calls(struct runtime_state *state, struct runtime_thread *thread,
			      const struct runtime_frame *frame)
{
	for (struct thread_call *call = thread->calls; call < thread->calls + thread->depth;
	     call++) {
		struct event begin = { .time = call->begin,
				       .thread = thread->id,
				       .kind = EVENT_BEGIN };

		if (call->role != ROLE_STAGE || call->encloses)
			continue;
		call->encloses = true;
		runtime_frame_mark(state, &call->frame, EVENT_WITHDRAW, thread->id);
		call->frame =
			runtime_frame_spare(state, thread->process, frame->at.stream, call->stage);
		runtime_frame_emit(state, &call->frame, begin);
	}
}

/*
 * The source has delivered a frame. For a live source, the time spent waiting for the frame to
 * arrive is not part of its latency, since the frame did not exist yet.
 */
static void source_give(struct runtime_state *state, struct runtime_thread *thread,
			struct runtime_source *source, const struct thread_call *call)
{
	const struct thread_note *note = &thread->note;
	struct event event = { .time = source->arrival ?: call->begin,
			       .thread = thread->id,
			       .kind = EVENT_BEGIN };

	if (note->taken.known) {
		event.time = MIN(MAX(call->begin, note->arrival), state->now);
		source->latest.at.stream = note->taken.stream;
		source->has_stream = source->fed = true;
	}
	source->latest = runtime_frame_next(state, thread->process, source_stream(state, source),
					    call->stage);
	if (source->live &&
	    (!source->described_at || state->now - source->described_at >= NS_PER_S)) {
		source->described_at = state->now;
		source_emit_fact(state, source, FACT_LIVE, source->rate);
	}
	runtime_stage_note_worker(state, &source->latest, thread->id);
	thread_move_calls(state, thread, &source->latest);
	runtime_frame_emit(state, &source->latest, event);
	if (note->taken.known)
		frame_receive(state, &source->latest, note->taken, thread->id);
	runtime_frame_emit(state, &source->latest,
			   (struct event){ .time = state->now,
					   .work = source->work,
					   .thread = thread->id,
					   .kind = EVENT_END });
	source->work = source->arrival = 0;
	source->ended = false;
	runtime_thread_take(state, thread, source->latest);
}

void runtime_capture_leave(struct runtime_state *state, struct runtime_thread *thread,
			   const struct thread_call *call, enum runtime_outcome outcome,
			   int64_t work)
{
	struct runtime_source *source = table_get(&thread->process->sources, call->key);

	thread->note.capturing = false;
	if (call->shown)
		runtime_frame_mark(state, &call->frame, EVENT_WITHDRAW, thread->id);
	if (!source || outcome == OUTCOME_LEFT)
		return;
	if (call->role == ROLE_CAPTURE) {
		source->work += work;
		if (outcome == OUTCOME_DONE)
			source_give(state, thread, source, call);
		else if (outcome == OUTCOME_ENDED && !source->live)
			source_end(state, source);
	} else if (source->latest.at.known) {
		struct runtime_frame frame = source->latest;

		runtime_frame_emit(state, &frame,
				   (struct event){ .time = state->now,
						   .work = work,
						   .thread = thread->id,
						   .kind = EVENT_WORK });
		if (thread->program.at.known)
			frame.at.stage = thread->program.at.stage;
		runtime_thread_borrow(state, thread, frame, true);
	}
}

void runtime_capture_release(struct runtime_state *state, struct runtime_process *process,
			     uint64_t object)
{
	struct runtime_source *source = table_remove(&process->sources, object);
	struct runtime_thread *thread;

	if (!source)
		return;
	table_for_each(&state->threads, thread)
		if (thread->process == process && !thread->program.queues &&
		    source->latest.at.known && thread->program.at.key == source->latest.at.key &&
		    thread->program.at.stream == source->latest.at.stream) {
			runtime_thread_put(state, thread, EVENT_END);
			runtime_thread_update_note(thread);
		}
	source_end(state, source);
	free(source->name);
	free(source);
}

void runtime_capture_release_all(struct runtime_process *process)
{
	struct runtime_source *source;

	table_for_each(&process->sources, source)
		free(source->name);
	table_free_all(&process->sources);
}
