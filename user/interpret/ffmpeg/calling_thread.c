// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/calling_thread.h"

void calling_thread_show(struct calling_thread *thread, struct stage_row *row)
{
	thread->stand_in_row = row;
	thread->stand_in = context_spare_frame(row->context, row->stream);
	stage_row_mark(row, thread->stand_in, EVENT_BEGIN, thread->call.begin, thread->id);
}

void calling_thread_settle(struct calling_thread *thread, uint8_t kind, int64_t time)
{
	if (thread->stand_in_row)
		stage_row_mark(thread->stand_in_row, thread->stand_in, kind, time, thread->id);
	if (thread->calling)
		thread->inside += time - thread->call.begin;
	thread->stand_in_row = NULL;
	thread->calling = thread->shown = false;
}

void calling_thread_take(struct calling_thread *thread, struct stage_row *row,
			 const struct origin *origin, const struct call *call)
{
	thread->program_row = row;
	thread->frame = *origin;
	thread->frame.stage = row->stage;
	thread->taken_at = call->end;
	thread->inside = 0;
	thread->marked_count = 0;
	stage_row_mark(row, origin->frame, EVENT_BEGIN, call->end, thread->id);
}

void calling_thread_put(struct calling_thread *thread, uint8_t kind, int64_t time)
{
	int64_t work = MAX(time - thread->taken_at - thread->inside, 0);

	if (thread->program_row)
		stage_row_emit(thread->program_row, thread->frame.frame,
			       (struct event){ .time = time,
					       .work = kind == EVENT_END ? work : 0,
					       .thread = thread->id,
					       .kind = kind });
	thread->program_row = NULL;
}

/* A stage that encloses others takes the place of them all. */
void calling_thread_see(struct calling_thread *thread, const struct event *event)
{
	int64_t held = MAX(event->time - thread->taken_at, 0);

	if (event->kind == EVENT_SPAN) {
		thread->inside = MIN(thread->inside + MIN(event->length, held), held);
	} else if (event->kind == EVENT_BEGIN && thread->marked_count < THREAD_MAX_MARKED) {
		thread->marked[thread->marked_count++] =
			(struct marked_frame){ event->key, event->time, thread->inside,
					       event->stage };
	} else if (event->kind == EVENT_END || event->kind == EVENT_DROP) {
		for (size_t i = thread->marked_count; i--;) {
			struct marked_frame *frame = &thread->marked[i];

			if (frame->stage != event->stage || frame->key != event->key)
				continue;
			thread->inside =
				MIN(frame->inside + MAX(event->time - frame->begin, 0), held);
			*frame = thread->marked[--thread->marked_count];
			return;
		}
	}
}
