// SPDX-License-Identifier: MIT
#include "interpret/runtime/queue.h"

#include <stdio.h>

#include "interpret/runtime/frame.h"

/* Frames that go round in a circle of queues share the last row. */
#define MAX_QUEUES 8

static uint8_t queue_number(const struct sent_frame *sent)
{
	return MIN(sent->frame.queues + 1, MAX_QUEUES);
}

/* Each queue that a frame passes has a row, and so has the code behind it. */
static uint32_t queue_stage(struct runtime_state *state, const struct sent_frame *sent,
			    uint32_t program)
{
	char module[sizeof(RUNTIME_PROGRAM_MODULE) + 8] = RUNTIME_PROGRAM_MODULE;

	if (queue_number(sent) > 1)
		snprintf(module, sizeof(module), RUNTIME_PROGRAM_MODULE " %u", queue_number(sent));
	return runtime_stage_beside(state, program, module, NAMES_QUEUE_PROCESS, STAGE_TRACKED);
}

static struct runtime_frame queue_enter(struct runtime_state *state, const struct sent_frame *sent,
					struct runtime_process *process, uint32_t thread,
					uint32_t stage)
{
	struct runtime_frame frame = sent->frame;

	frame.queues = queue_number(sent);
	return runtime_frame_enter(state, process, thread, frame, stage);
}

static void sent_move(struct sent_frame *sent, struct list *to)
{
	if (sent->list)
		list_remove(sent->list, &sent->link);
	sent->list = to;
	if (to)
		list_append(to, &sent->link);
	else
		sent->begun.at.known = false;
}

void runtime_queue_add(struct runtime_state *state, struct sent_frame *sent,
		       const struct runtime_thread *thread, uint32_t program)
{
	sent->thread = thread->id;
	sent->process = thread->process;
	sent->program = program;
	sent_move(sent, &state->queued);
}

void runtime_queue_forget(struct runtime_state *state, struct sent_frame *sent, uint8_t kind)
{
	if (sent->begun.at.known)
		runtime_frame_mark(state, &sent->begun, kind, 0);
	sent_move(sent, NULL);
}

struct runtime_frame runtime_queue_leave(struct runtime_state *state, struct sent_frame *sent,
					 const struct runtime_thread *thread, uint32_t program,
					 bool dropped)
{
	struct event event = { .time = state->now, .kind = EVENT_END };
	uint32_t stage = queue_stage(state, sent, program);
	struct runtime_frame frame = sent->begun;

	/* The queue belongs to the receiver's pipeline, which may not be the sender's. */
	if (frame.at.known && frame.at.stage == stage) {
		sent_move(sent, NULL);
	} else {
		runtime_queue_forget(state, sent, EVENT_WITHDRAW);
		frame = queue_enter(state, sent, thread->process, thread->id, stage);
		event.kind = EVENT_SPAN;
		event.length = MAX(state->now - sent->time, 0);
	}
	if (dropped) {
		event.kind = EVENT_DROP;
		event.cause = CAUSE_OVERFLOW;
	}
	runtime_frame_emit(state, &frame, event);
	return frame;
}

void runtime_queue_lose(struct runtime_state *state)
{
	struct sent_frame *sent;

	while ((sent = list_item(state->queued.first ?: state->queued_begun.first,
				 struct sent_frame, link)))
		runtime_queue_forget(state, sent, EVENT_WITHDRAW);
}

static void sent_begin(struct runtime_state *state, struct sent_frame *sent)
{
	sent_move(sent, &state->queued_begun);
	sent->begun = queue_enter(state, sent, sent->process, sent->thread,
				  queue_stage(state, sent, sent->program));
	runtime_frame_emit(state, &sent->begun,
			   (struct event){ .time = sent->time, .kind = EVENT_BEGIN });
}

void runtime_queue_strand(struct runtime_state *state, struct sent_frame *sent)
{
	if (sent->list == &state->queued)
		sent_begin(state, sent);
	runtime_queue_forget(state, sent, EVENT_STOP);
}

void runtime_queue_begin_older(struct runtime_state *state, int64_t time)
{
	struct sent_frame *sent;

	while ((sent = list_first(&state->queued, struct sent_frame, link)) && sent->time <= time)
		sent_begin(state, sent);
}
