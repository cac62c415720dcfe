/* SPDX-License-Identifier: MIT */
/*
 * Numbers the frames of the stages that are found in runtimes, emits their events, and links them
 * to the frames that they are made from.
 */
#ifndef INTERPRET_RUNTIME_FRAME_H
#define INTERPRET_RUNTIME_FRAME_H

#include "interpret/runtime/state.h"

/*
 * The flags of a stage that passes frames on, such as capture or write, as opposed to one that is
 * only called for a frame, such as a model.
 */
#define RUNTIME_STEP_FLAGS (STAGE_OWN_TIME | STAGE_TRACKED)

/* Emit @event with the stage, stream and key of @frame. */
void runtime_frame_emit(struct runtime_state *state, const struct runtime_frame *frame,
			struct event event);

/* An event of @kind at the present time. */
void runtime_frame_mark(struct runtime_state *state, const struct runtime_frame *frame,
			uint8_t kind, uint32_t thread);

/* The next frame of @stream, in @stage. */
struct runtime_frame runtime_frame_next(struct runtime_state *state,
					struct runtime_process *process, uint32_t stream,
					uint32_t stage);

/* A frame of @stream in @stage with a made-up key, which takes no number from the stream. */
struct runtime_frame runtime_frame_spare(struct runtime_state *state,
					 struct runtime_process *process, uint32_t stream,
					 uint32_t stage);

/*
 * Returns @frame as it is in @stage. A frame's identity holds only within one pipeline, so if
 * @stage is in another, the result is a new frame that is linked to @frame.
 */
struct runtime_frame runtime_frame_enter(struct runtime_state *state,
					 struct runtime_process *process, uint32_t thread,
					 struct runtime_frame frame, uint32_t stage);

/* @child is made from @parent, which may be waiting for it. */
void runtime_frame_link(struct runtime_state *state, uint32_t thread, struct staged_frame parent,
			struct staged_frame child);

/* NULL when out of memory. */
struct runtime_stage *runtime_stage_get(struct runtime_state *state, uint32_t stage);

/* A stage in the pipeline of @like. A NULL @module is that of @like too. */
uint32_t runtime_stage_beside(struct runtime_state *state, uint32_t like, const char *module,
			      const char *process, uint32_t flags);

/* @thread works on @frame, in its stage. */
void runtime_stage_note_worker(struct runtime_state *state, const struct runtime_frame *frame,
			       uint32_t thread);

#endif
