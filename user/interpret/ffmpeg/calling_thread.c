// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/calling_thread.h"

void calling_thread_show(struct calling_thread *thread, struct stage_row *row)
{
	thread->placeholder_row = row;
	thread->placeholder = context_spare_frame(row->context, row->stream);
	stage_row_mark(row, thread->placeholder, EVENT_BEGIN, thread->call.begin, thread->id);
}

void calling_thread_settle(struct calling_thread *thread, uint8_t kind, int64_t time)
{
	if (thread->placeholder_row)
		stage_row_mark(thread->placeholder_row, thread->placeholder, kind, time,
			       thread->id);
	if (thread->calling)
		thread->inner.inside += time - thread->call.begin;
	thread->placeholder_row = NULL;
	thread->calling = thread->shown = false;
}

void calling_thread_take(struct calling_thread *thread, struct stage_row *row,
			 const struct origin *origin, const struct call *call)
{
	thread->takes_turns =
		row->context->member.inputs > 1 &&
		(!thread->inner.since || thread->frame.frame.stream != origin->frame.stream);
	frame_round_take(&thread->round, row->context->event_queue, origin->frame.stream);
	thread->program_row = row;
	thread->frame = *origin;
	thread->frame.stage = row->stage;
	inner_time_start(&thread->inner, call->end);
	stage_row_mark(row, origin->frame, EVENT_BEGIN, call->end, thread->id);
}

static void program_end(struct calling_thread *thread, uint8_t kind, int64_t time, bool goes_on)
{
	const struct frame_identity *frame = &thread->frame.frame;
	const struct stage_row *row = thread->program_row;
	int64_t work = inner_time_rest(&thread->inner, time);

	if (row)
		frame_round_put(&thread->round, row->context->event_queue,
				(struct event){ .time = time,
						.key = frame->key,
						.work = kind == EVENT_END ? work : 0,
						.stage = row->stage,
						.stream = frame->stream,
						.thread = thread->id,
						.opening = frame->opening,
						.kind = kind },
				goes_on);
	thread->program_row = NULL;
}

void calling_thread_put(struct calling_thread *thread, uint8_t kind, int64_t time)
{
	program_end(thread, kind, time, false);
}

void calling_thread_ask(struct calling_thread *thread, int64_t time)
{
	program_end(thread, EVENT_END, time, thread->takes_turns);
}

void calling_thread_see(struct calling_thread *thread, const struct event *event)
{
	const struct stage_row *row = thread->program_row;

	event_queue_flag(row->context->event_queue, row->stage, STAGE_NET_LATENCY);
	inner_time_see(&thread->inner, event);
	thread->round.has_worked = true;
}
