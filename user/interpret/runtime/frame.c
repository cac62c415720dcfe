// SPDX-License-Identifier: MIT
#include "interpret/runtime/frame.h"

#include <string.h>

void runtime_frame_emit(struct runtime_state *state, const struct runtime_frame *frame,
			struct event event)
{
	event.stage = frame->at.stage;
	event.stream = frame->at.stream;
	event.opening = frame->at.opening;
	if (event.kind != EVENT_FACT)
		event.key = frame->at.key;
	if (frame->from && (event.kind == EVENT_BEGIN || event.kind == EVENT_SPAN))
		event_queue_edge(&state->event_queue, frame->from - 1, frame->at.stage);
	event_queue_add(&state->event_queue, event);
}

void runtime_frame_mark(struct runtime_state *state, const struct runtime_frame *frame,
			uint8_t kind, uint32_t thread)
{
	runtime_frame_emit(state, frame,
			   (struct event){ .time = state->now, .thread = thread, .kind = kind });
}

static struct runtime_frame frame_new(const struct runtime_process *process, uint32_t stream,
				      uint32_t stage, int64_t key)
{
	return (struct runtime_frame){ { key, stream, stage, process->opening, true } };
}

/*
 * Frames are numbered by stream and not by reader, so two readers of one file give distinct keys.
 */
struct runtime_frame runtime_frame_next(struct runtime_state *state,
					struct runtime_process *process, uint32_t stream,
					uint32_t stage)
{
	int64_t *next = table_get(&state->next_keys, stream) ?:
				event_queue_allocate(&state->event_queue, &state->next_keys, stream,
						     sizeof(*next));

	event_queue_check(&state->event_queue,
			  table_put(&process->streams, stream, (void *)((uintptr_t)stream + 1)));
	return frame_new(process, stream, stage, next ? (*next)++ : 0);
}

struct runtime_frame runtime_frame_spare(struct runtime_state *state,
					 struct runtime_process *process, uint32_t stream,
					 uint32_t stage)
{
	return frame_new(process, stream, stage, state->spare_key++);
}

void runtime_frame_link(struct runtime_state *state, uint32_t thread, struct staged_frame parent,
			struct staged_frame child)
{
	struct event event = { .time = state->now, .token = ++state->link_token, .thread = thread };

	parent.stage = child.stage = 0;
	event.kind = EVENT_PARENT;
	runtime_frame_emit(state, &(struct runtime_frame){ parent }, event);
	event.kind = EVENT_CHILD;
	runtime_frame_emit(state, &(struct runtime_frame){ child }, event);
}

struct runtime_frame runtime_frame_enter(struct runtime_state *state,
					 struct runtime_process *process, uint32_t thread,
					 struct runtime_frame frame, uint32_t stage)
{
	const struct stage_name *stages = state->event_queue.names->stages;
	struct runtime_frame child;

	if (stage == EVENT_QUEUE_NO_STAGE || frame.at.stage == EVENT_QUEUE_NO_STAGE ||
	    !strcmp(stages[frame.at.stage].pipeline, stages[stage].pipeline)) {
		frame.from = frame.at.stage + 1;
		frame.at.stage = stage;
		return frame;
	}
	child = runtime_frame_spare(state, process, frame.at.stream, stage);
	child.queues = frame.queues;
	runtime_frame_link(state, thread, frame.at, child.at);
	return child;
}

struct runtime_stage *runtime_stage_get(struct runtime_state *state, uint32_t stage)
{
	return table_get(&state->stages, stage) ?:
		       event_queue_allocate(&state->event_queue, &state->stages, stage,
					    sizeof(struct runtime_stage));
}

uint32_t runtime_stage_beside(struct runtime_state *state, uint32_t like, const char *module,
			      const char *process, uint32_t flags)
{
	const struct stage_name *stages = state->event_queue.names->stages;

	if (like == EVENT_QUEUE_NO_STAGE)
		return like;
	return event_queue_domain_stage(&state->event_queue, DOMAIN_MEMORY, stages[like].pipeline,
					module ?: stages[like].module, process, flags);
}

/*
 * Set STAGE_SHARED if the stage handles different streams on different threads. Their busy times
 * must not be added up: sixteen cameras that each keep a thread a tenth busy do not saturate it.
 */
void runtime_stage_note_worker(struct runtime_state *state, const struct runtime_frame *frame,
			       uint32_t thread)
{
	struct runtime_stage *stage = runtime_stage_get(state, frame->at.stage);

	if (!stage)
		return;
	if (stage->thread && stage->thread != thread && stage->stream != frame->at.stream)
		event_queue_flag(&state->event_queue, frame->at.stage, STAGE_SHARED);
	stage->thread = thread;
	stage->stream = frame->at.stream;
}
