// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/interpreter.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "interpret/ffmpeg/piece.h"
#include "interpret/ffmpeg/process.h"
#include "interpret/ffmpeg/transit.h"

#define MAX_THREADS 8192
#define BATCH 4096
/* Well under the time after which an output counts as stalled. */
#define LONG_CALL (100 * NS_PER_MS)
#define IDLE_THREAD (10 * NS_PER_S)
/* Ids are below 2^22, and the bits above that tell pid namespaces apart. */
#define PID_MASK ((1U << 22) - 1)

struct ffmpeg_interpreter {
	struct ffmpeg_shared shared;
	struct event_sink next;
	struct table processes, threads; /* by id */
};

struct ffmpeg_interpreter *ffmpeg_interpreter_new(struct names *names, struct event_sink next)
{
	struct ffmpeg_interpreter *interpreter = calloc(1, sizeof(*interpreter));

	if (interpreter) {
		interpreter->shared.event_queue.names = names;
		interpreter->next = next;
	}
	return interpreter;
}

static void interpreter_end_all(struct ffmpeg_interpreter *interpreter, int64_t time)
{
	struct ffmpeg_process *process;

	table_for_each(&interpreter->processes, process)
		ffmpeg_process_release(process, time);
	table_free_all(&interpreter->processes);
	table_free_all(&interpreter->threads);
}

void ffmpeg_interpreter_free(struct ffmpeg_interpreter *interpreter)
{
	if (!interpreter)
		return;
	interpreter_end_all(interpreter, 0);
	transit_close_pipes(&interpreter->shared.pipes);
	event_queue_release(&interpreter->shared.event_queue);
	free(interpreter);
}

static void interpreter_count_loss(struct ffmpeg_interpreter *interpreter, const struct event *raw)
{
	if (raw->kind == FFMPEG_RAW_HEAD)
		event_queue_gap(&interpreter->shared.event_queue, DOMAIN_ALL, raw->time, raw->time,
				1);
}

static struct calling_thread *interpreter_thread(struct ffmpeg_interpreter *interpreter,
						 uint32_t id)
{
	struct calling_thread *thread = table_get(&interpreter->threads, id);

	if (thread || interpreter->threads.count == MAX_THREADS)
		return thread;
	thread = event_queue_allocate(&interpreter->shared.event_queue, &interpreter->threads, id,
				      sizeof(*thread));
	if (thread)
		thread->id = id;
	return thread;
}

static void thread_leave_process(struct calling_thread *thread, int64_t time)
{
	if (!thread->process)
		return;
	calling_thread_settle(thread, EVENT_STOP, time);
	calling_thread_put(thread, EVENT_STOP, time);
	frame_round_flush(&thread->round, thread->process->context.event_queue);
	table_remove(&thread->process->threads, thread->id);
	thread->process = NULL;
}

static struct ffmpeg_process *interpreter_process(struct ffmpeg_interpreter *interpreter,
						  struct calling_thread *thread, uint32_t id,
						  int64_t time)
{
	struct ffmpeg_process *process = table_get(&interpreter->processes, id);
	struct event_queue *event_queue = &interpreter->shared.event_queue;

	if (!process && interpreter->processes.count < FFMPEG_MAX_PROCESSES) {
		process = event_queue_allocate(event_queue, &interpreter->processes, id,
					       sizeof(*process));
		if (process)
			ffmpeg_process_init(process, &interpreter->shared);
	}
	if (thread->process == process)
		return process;
	thread_leave_process(thread, time);
	if (process &&
	    event_queue_check(event_queue, table_put(&process->threads, thread->id, thread)))
		thread->process = process;
	return thread->process;
}

static void interpreter_show_calls(struct ffmpeg_interpreter *interpreter, int64_t time)
{
	struct calling_thread *thread;

	table_for_each(&interpreter->threads, thread) {
		if (thread->calling && !thread->shown && thread->call.begin <= time - LONG_CALL)
			ffmpeg_process_show_call(thread->process, thread);
		frame_round_advance(&thread->round, &interpreter->shared.event_queue, time);
	}
}

/*
 * After an exec, the new program may send records before the old one's exit is noticed. Such a late
 * exit is ignored.
 */
static void interpreter_take_exit(struct ffmpeg_interpreter *interpreter, uint32_t id,
				  const struct ffmpeg_head *head, int64_t time)
{
	struct ffmpeg_process *process = table_get(&interpreter->processes, id);

	if (!process ||
	    (head->flags & FFMPEG_BY_UPROBE ? process->hooked :
					      process->last_time > (int64_t)head->object))
		return;
	if (head->flags & FFMPEG_AFTER_LOSS)
		ffmpeg_process_lose(process, time);
	interpreter_show_calls(interpreter, time);
	ffmpeg_process_release(process, time);
	free(table_remove(&interpreter->processes, id));
}

/* A call that has both a hook and a uprobe is reported by the hook first. */
static void interpreter_take_record(struct ffmpeg_interpreter *interpreter,
				    struct calling_thread *thread, uint32_t id,
				    const struct event *raw)
{
	const struct ffmpeg_head *head = &thread->record.head;
	struct ffmpeg_process *process = interpreter_process(interpreter, thread, id, raw->time);
	bool whole = head->pieces == thread->pieces, hooked = !(head->flags & FFMPEG_BY_UPROBE);

	if (!process) {
		interpreter_count_loss(interpreter, raw);
		return;
	}
	if (process->hooked && !hooked)
		return;
	if (!whole || head->flags & FFMPEG_AFTER_LOSS || process->hooked != hooked)
		ffmpeg_process_lose(process, raw->time);
	process->hooked = hooked;
	process->context.domain = hooked ? DOMAIN_MEMORY : DOMAIN_BPF;
	process->last_time = raw->time;
	if (whole)
		ffmpeg_process_take(process, thread, raw->time);
}

static void interpreter_take_piece(struct ffmpeg_interpreter *interpreter, const struct event *raw)
{
	struct ffmpeg_piece piece = { raw->key, raw->stream, (uint32_t)raw->arg };
	uint32_t label = ffmpeg_piece_label(raw);
	uint32_t id = (raw->thread & ~PID_MASK) | (label & PID_MASK);
	size_t at = raw->kind == FFMPEG_RAW_HEAD ? 0 : label * sizeof(piece);
	struct calling_thread *thread;
	struct ffmpeg_head head;

	memcpy(&head, &piece, sizeof(head));
	if (raw->kind == FFMPEG_RAW_HEAD && head.function == FFMPEG_EXIT) {
		interpreter_take_exit(interpreter, id, &head, raw->time);
		return;
	}
	thread = interpreter_thread(interpreter, raw->thread);
	if (!thread || at >= sizeof(thread->record)) {
		interpreter_count_loss(interpreter, raw);
		return;
	}
	thread->last_time = raw->time;
	memcpy((char *)&thread->record + at, &piece, sizeof(piece));
	thread->filled = MAX(thread->filled, at + sizeof(piece));
	if (raw->kind == FFMPEG_RAW_BODY) {
		thread->pieces++;
		return;
	}
	interpreter_take_record(interpreter, thread, id, raw);
	memset(&thread->record, 0, thread->filled);
	thread->filled = thread->pieces = 0;
}

static bool event_is_piece(const struct event *event)
{
	return event->kind == FFMPEG_RAW_BODY || event->kind == FFMPEG_RAW_HEAD;
}

static void interpreter_pass(struct ffmpeg_interpreter *interpreter, struct event event)
{
	struct calling_thread *thread = table_get(&interpreter->threads, event.thread);
	struct event_queue *event_queue = &interpreter->shared.event_queue;

	if (thread && thread->process && event_is_about_thread(&event) &&
	    (!(event.flags & EVENT_PLACED) || thread->calling)) {
		uint32_t stage = ffmpeg_process_stage(thread->process, thread);

		if (stage != EVENT_QUEUE_NO_STAGE) {
			event.stage = stage;
			event.flags |= EVENT_PLACED;
		}
	}
	if (thread && thread->program_row && !thread->calling &&
	    event_marks_work(event_queue->names, &event))
		calling_thread_see(thread, &event);
	if (event_queue_check(event_queue, array_reserve(event_queue->events, event_queue->capacity,
							 event_queue->count + 1)))
		event_queue->events[event_queue->count++] = event;
}

int ffmpeg_interpreter_write(void *context, const struct event *events, size_t count)
{
	struct ffmpeg_interpreter *interpreter = context;
	struct event_sink *next = &interpreter->next;
	size_t plain = 0;
	int result;

	/* Most recordings have no FFmpeg in them. */
	while (!interpreter->threads.count && plain < count && !event_is_piece(&events[plain]))
		plain++;
	result = plain ? next->write(next->context, events, plain) : 0;
	for (size_t i = plain; !result && i < count; i++) {
		if (event_is_piece(&events[i]))
			interpreter_take_piece(interpreter, &events[i]);
		else
			interpreter_pass(interpreter, events[i]);
		if (interpreter->shared.event_queue.count >= BATCH)
			result = event_queue_flush(&interpreter->shared.event_queue, next);
	}
	return result ?: event_queue_flush(&interpreter->shared.event_queue, next);
}

/* No record reports the end of a thread, so free those that are idle and have no call or frame. */
static void interpreter_forget_threads(struct ffmpeg_interpreter *interpreter, int64_t time)
{
	struct calling_thread *thread, *idle = NULL;

	table_for_each(&interpreter->threads, thread)
		if (!thread->calling && !thread->program_row &&
		    thread->last_time <= time - IDLE_THREAD) {
			thread->next_idle = idle;
			idle = thread;
		}
	while ((thread = idle)) {
		idle = thread->next_idle;
		thread_leave_process(thread, time);
		free(table_remove(&interpreter->threads, thread->id));
	}
}

int ffmpeg_interpreter_advance(struct ffmpeg_interpreter *interpreter, int64_t time)
{
	interpreter_show_calls(interpreter, time);
	interpreter_forget_threads(interpreter, time);
	return event_queue_flush(&interpreter->shared.event_queue, &interpreter->next);
}

int ffmpeg_interpreter_finish(struct ffmpeg_interpreter *interpreter, int64_t time)
{
	interpreter_show_calls(interpreter, time);
	interpreter_end_all(interpreter, time);
	return event_queue_flush(&interpreter->shared.event_queue, &interpreter->next);
}

static void framework_share(void *context, const struct table *notes)
{
	struct ffmpeg_interpreter *interpreter = context;

	interpreter->shared.notes = notes;
}

static size_t framework_frames(void *context, uint32_t id,
			       struct staged_frame frames[FRAMEWORK_MAX_FRAMES])
{
	const struct ffmpeg_interpreter *interpreter = context;
	const struct calling_thread *thread = table_get(&interpreter->threads, id);

	if (!thread || !thread->program_row || thread->frame.stage == EVENT_QUEUE_NO_STAGE)
		return 0;
	frames[0] = origin_staged(&thread->frame);
	return 1;
}

static void framework_deduct(void *context, const struct event *span)
{
	const struct ffmpeg_interpreter *interpreter = context;
	struct calling_thread *thread = table_get(&interpreter->threads, span->thread);

	if (thread && thread->program_row && !thread->calling)
		calling_thread_see(thread, span);
}

struct framework ffmpeg_interpreter_framework(struct ffmpeg_interpreter *interpreter)
{
	return (struct framework){ interpreter, framework_share, framework_frames,
				   framework_deduct };
}
