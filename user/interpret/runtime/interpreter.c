// SPDX-License-Identifier: MIT
/* Hands each record to its thread, and keeps up with the threads and processes that come and go. */
#include "interpret/runtime/interpreter.h"

#include <stdlib.h>
#include <string.h>

#include "interpret/runtime/call.h"
#include "interpret/runtime/capture.h"
#include "interpret/runtime/request.h"
#include "interpret/runtime/thread.h"
#include "interpret/runtime/tokens.h"

#define MAX_PROCESSES 1024
#define MAX_THREADS 8192
/* Well under the time after which an output counts as stalled. */
#define LONG_CALL (100 * NS_PER_MS)
#define IDLE_THREAD (10 * NS_PER_S)

struct runtime_interpreter {
	struct runtime_state state;
	struct event_sink next;
};

struct runtime_interpreter *runtime_interpreter_new(struct names *names, struct event_sink next,
						    struct framework ffmpeg, struct framework gst)
{
	struct runtime_interpreter *interpreter = calloc(1, sizeof(*interpreter));

	if (!interpreter)
		return NULL;
	/* Far from any PTS and from FFmpeg's spare keys, and exact in a double. */
	interpreter->state = (struct runtime_state){ .event_queue.names = names,
						     .frameworks = { ffmpeg, gst },
						     .spare_key = -(1LL << 51),
						     .link_token = UINT8_MAX };
	interpreter->next = next;
	ffmpeg.share(ffmpeg.interpreter, &interpreter->state.threads);
	gst.share(gst.interpreter, &interpreter->state.threads);
	return interpreter;
}

static void thread_remove(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind)
{
	runtime_calls_unwind(state, thread, kind);
	free(thread->name);
	free(table_remove(&state->threads, thread->id));
}

static void thread_show_capture(struct runtime_state *state, struct runtime_thread *thread)
{
	struct thread_call *call = runtime_call_capture(thread);

	if (call && !call->shown && call->begin <= state->now - LONG_CALL)
		runtime_capture_show(state, thread, call);
}

/* A removal can move a later slot of a table into this one, which is then looked at again. */
static void process_remove(struct runtime_state *state, struct runtime_process *process)
{
	struct event close = { .time = state->now,
			       .stopped = true,
			       .opening = process->opening,
			       .kind = EVENT_CLOSE };
	void *stream;

	for (size_t i = 0; i < state->threads.capacity;) {
		struct runtime_thread *thread = state->threads.slots[i].value;

		if (thread && thread->process == process) {
			thread_show_capture(state, thread);
			thread_remove(state, thread, EVENT_STOP);
		} else {
			i++;
		}
	}
	runtime_queue_begin_older(state, INT64_MAX);
	runtime_requests_release(state, process, EVENT_STOP);
	runtime_capture_release_all(process);
	table_for_each(&process->streams, stream) {
		close.stream = (uintptr_t)stream - 1;
		event_queue_add(&state->event_queue, close);
	}
	table_release(&process->streams);
	free(table_remove(&state->processes, process->id));
}

static void processes_remove(struct runtime_state *state)
{
	while (state->processes.count)
		process_remove(state, table_next(&state->processes, &(size_t){ 0 }));
}

void runtime_interpreter_free(struct runtime_interpreter *interpreter)
{
	struct runtime_state *state = interpreter ? &interpreter->state : NULL;

	if (!state)
		return;
	processes_remove(state);
	table_free_all(&state->threads);
	table_release(&state->processes);
	table_free_all(&state->next_keys);
	table_free_all(&state->stages);
	frame_tokens_free(state->tokens);
	event_queue_release(&state->event_queue);
	free(interpreter);
}

static struct runtime_process *process_get(struct runtime_state *state, uint32_t id)
{
	struct runtime_process *process = table_get(&state->processes, id);

	if (process || state->processes.count == MAX_PROCESSES)
		return process;
	process =
		event_queue_allocate(&state->event_queue, &state->processes, id, sizeof(*process));
	/* The other sources of a stream count their openings up from zero. */
	if (process)
		*process = (struct runtime_process){ .id = id, .opening = --state->openings };
	return process;
}

static struct runtime_thread *thread_get(struct runtime_state *state, uint32_t id)
{
	struct runtime_thread *thread = table_get(&state->threads, id);

	if (thread || state->threads.count == MAX_THREADS)
		return thread;
	thread = event_queue_allocate(&state->event_queue, &state->threads, id, sizeof(*thread));
	if (thread)
		thread->id = id;
	return thread;
}

static void thread_take_name(struct runtime_state *state, struct runtime_thread *thread,
			     const struct event *record)
{
	uint32_t part = record->arg;

	if (!thread->name)
		thread->name =
			event_queue_allocate(&state->event_queue, NULL, 0, RUNTIME_NAME_SIZE);
	if (!thread->name || part >= RUNTIME_NAME_SIZE / sizeof(record->key))
		return;
	memcpy(thread->name + part * sizeof(record->key), &record->key, sizeof(record->key));
	thread->name[RUNTIME_NAME_SIZE - 1] = '\0';
}

static void thread_follow(struct runtime_state *state, struct runtime_thread *thread,
			  const struct event *record)
{
	enum runtime_outcome outcome = MIN((uint32_t)record->arg, OUTCOME_LEFT);
	uint8_t detail = record->flags & ~RUNTIME_RECORD_AFTER_LOSS;
	const struct thread_call *capture;

	switch (record->kind) {
	case RUNTIME_RECORD_NAME:
		thread_take_name(state, thread, record);
		return;
	case RUNTIME_RECORD_ENTER:
		runtime_call_enter(state, thread, detail, record->key, record->stage);
		break;
	case RUNTIME_RECORD_LEAVE:
		runtime_call_leave(state, thread, detail, record->key, outcome);
		break;
	case RUNTIME_RECORD_COMPLETE:
		runtime_request_complete(state, thread, record->key, outcome);
		break;
	case RUNTIME_RECORD_EVIDENCE:
		if (runtime_record_has_stage(record->kind, detail))
			event_queue_flag(&state->event_queue, record->stage, STAGE_IF_USED);
		runtime_thread_take_evidence(state, thread, detail, record->key, record->stage);
		break;
	case RUNTIME_RECORD_ARRIVAL:
		if ((capture = runtime_call_capture(thread)))
			runtime_capture_note_arrival(state, thread, capture, record);
		break;
	case RUNTIME_RECORD_RELEASE:
		runtime_capture_release(state, thread->process, record->key);
		break;
	default:
		break;
	}
	free(thread->name);
	thread->name = NULL;
	runtime_thread_update_note(thread);
}

/* A request's end may be among the records that were lost, and the next would be taken for it. */
static void thread_lose(struct runtime_state *state, struct runtime_thread *thread)
{
	struct runtime_source *source;

	runtime_calls_unwind(state, thread, EVENT_ABANDON);
	runtime_requests_release(state, thread->process, EVENT_ABANDON);
	runtime_queue_lose(state);
	table_for_each(&thread->process->sources, source)
		source->live = false;
	free(thread->name);
	thread->name = NULL;
}

static void take_record(struct runtime_state *state, const struct event *record)
{
	uint32_t id = (uint64_t)record->arg >> 32;
	struct runtime_process *process;
	struct runtime_thread *thread;

	state->now = record->time;
	if (record->kind == RUNTIME_RECORD_EXIT) {
		if ((process = table_get(&state->processes, id)))
			process_remove(state, process);
		return;
	}
	process = process_get(state, id);
	thread = table_get(&state->threads, record->thread);
	/* After an exec, the new program may send records before the old one's exit is noticed. */
	if (thread && thread->process && thread->process != process)
		thread_remove(state, thread, EVENT_STOP);
	thread = process ? thread_get(state, record->thread) : NULL;
	if (!thread) {
		event_queue_lose(&state->event_queue, DOMAIN_MEMORY, GAP_LIMIT, state->now,
				 state->now, 1);
		return;
	}
	thread->process = process;
	thread->last_time = record->time;
	if (record->flags & RUNTIME_RECORD_AFTER_LOSS)
		thread_lose(state, thread);
	thread_follow(state, thread, record);
}

/*
 * Whether the thread was waiting for an inference request. A program may wait on its own condition
 * variable, which the request's callback signals. A sum of several waits never counts, since they
 * may have been for anything.
 */
static bool wait_is_for_request(const struct event *wait, const struct runtime_thread *waker)
{
	return waker && waker->completed_at && waker->completed_at <= wait->time &&
	       waker->completed_at >= wait->time - wait->length && !wait->spread;
}

/* Gives whether @event, a wait or a usage, has been changed. */
static bool event_place(const struct runtime_state *state, struct event *event)
{
	struct runtime_thread *thread = table_get(&state->threads, event->thread);
	uint32_t stage = thread ? runtime_thread_stage(thread) : EVENT_QUEUE_NO_STAGE;
	const struct runtime_thread *waker =
		event->kind == EVENT_WAIT ? table_get(&state->threads, event->waker) : NULL;

	if (stage == EVENT_QUEUE_NO_STAGE || event->flags & EVENT_PLACED)
		return false;
	if (thread->program.at.known && stage == thread->program.at.stage &&
	    wait_is_for_request(event, waker)) {
		stage = waker->completed_stage;
		inner_time_see(&thread->inner, &(struct event){ .time = event->time,
								.length = event->length,
								.kind = EVENT_SPAN });
	}
	event->stage = stage;
	event->flags |= EVENT_PLACED;
	return true;
}

static void take_mark(struct runtime_state *state, const struct event *event)
{
	struct runtime_thread *thread = event->thread ? thread_get(state, event->thread) : NULL;

	if (thread) {
		thread->last_time = event->time;
		runtime_thread_note_mark(state, thread, event);
	}
}

/*
 * Earlier events are passed on before each record is handled, since handling it may ask the
 * frameworks' interpreters about the thread.
 */
int runtime_interpreter_write(void *context, const struct event *events, size_t count)
{
	struct runtime_interpreter *interpreter = context;
	struct runtime_state *state = &interpreter->state;
	const struct event_sink *next = &interpreter->next;
	const struct event *unsent = events, *end = events + count;
	int result = 0;

	for (const struct event *event = events; !result && event < end; event++) {
		struct event placed;

		/* Most recordings have no runtime in them. */
		if (likely(!state->processes.count && event->kind < RUNTIME_RECORD_ENTER))
			continue;
		if (event_marks_work(state->event_queue.names, event))
			take_mark(state, event);
		placed = *event;
		if (!runtime_record_is(event->kind) &&
		    !(event_is_about_thread(event) && event_place(state, &placed)))
			continue;
		if (event > unsent)
			result = next->write(next->context, unsent, event - unsent);
		unsent = event + 1;
		if (runtime_record_is(event->kind))
			take_record(state, event);
		else
			event_queue_add(&state->event_queue, placed);
		result = result ?: event_queue_flush(&state->event_queue, next);
	}
	return result || unsent == end ? result : next->write(next->context, unsent, end - unsent);
}

/*
 * No record reports the end of a thread, so free those that are idle and have no call or frame.
 * Once the table is half full, any thread that has been silent for long is taken to have ended.
 */
static bool thread_is_idle(const struct runtime_state *state, const struct runtime_thread *thread)
{
	return ((!thread->depth && !thread->program.at.known) ||
		state->threads.count > MAX_THREADS / 2) &&
	       thread->last_time <= state->now - IDLE_THREAD;
}

int runtime_interpreter_advance(struct runtime_interpreter *interpreter, int64_t time)
{
	struct runtime_state *state = &interpreter->state;
	struct runtime_process *process;

	state->now = time;
	for (size_t i = 0; i < state->threads.capacity;) {
		struct runtime_thread *thread = state->threads.slots[i].value;

		if (thread && thread_is_idle(state, thread)) {
			thread_remove(state, thread, EVENT_STOP);
			continue;
		}
		if (thread) {
			thread_show_capture(state, thread);
			frame_round_advance(&thread->round, &state->event_queue, time);
		}
		i++;
	}
	table_for_each(&state->processes, process)
		runtime_requests_advance(state, process);
	runtime_queue_begin_older(state, time - LONG_CALL);
	return event_queue_flush(&state->event_queue, &interpreter->next);
}

int runtime_interpreter_finish(struct runtime_interpreter *interpreter, int64_t time)
{
	interpreter->state.now = time;
	processes_remove(&interpreter->state);
	return event_queue_flush(&interpreter->state.event_queue, &interpreter->next);
}

void runtime_interpreter_mark_streams(const struct runtime_interpreter *interpreter,
				      struct stream_set *used)
{
	const struct runtime_state *state = &interpreter->state;
	const struct runtime_thread *thread;
	const struct frame_token *token;

	table_for_each(&state->threads, thread) {
		stream_set_add(used, thread->program.at.stream);
		stream_set_add(used, thread->borrowed.at.stream);
		for (size_t i = 0; i < thread->mark_count; i++)
			stream_set_add(used, thread->marks[i].frame.stream);
		for (size_t i = 0; i < thread->depth; i++)
			stream_set_add(used, thread->calls[i].frame.at.stream);
	}
	if (state->tokens)
		table_for_each(&state->tokens->index, token)
			stream_set_add(used, token->sent.frame.at.stream);
	runtime_requests_mark_streams(state, used);
}
