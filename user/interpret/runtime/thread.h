/* SPDX-License-Identifier: MIT */
/*
 * The frame that a thread is on. It is the one that the thread has last captured or taken from a
 * queue, unless later evidence shows another. Its time with that frame, outside other stages and
 * until it asks for the next, is the stage `program`.
 */
#ifndef INTERPRET_RUNTIME_THREAD_H
#define INTERPRET_RUNTIME_THREAD_H

#include "interpret/runtime/state.h"

/* The thread has got @frame, which enters `program` now. */
void runtime_thread_take(struct runtime_state *state, struct runtime_thread *thread,
			 struct runtime_frame frame);

/* It is done with its frame, if it has one. @kind is EVENT_END, or else why not. */
void runtime_thread_put(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind);

/* It is on @frame, which has been in its stage already. See struct runtime_thread for @lasting. */
void runtime_thread_borrow(struct runtime_state *state, struct runtime_thread *thread,
			   struct runtime_frame frame, bool lasting);

/* The frame for which it calls @stage, as that enters there. With no evidence it is a new one. */
struct runtime_frame runtime_thread_frame_for(struct runtime_state *state,
					      struct runtime_thread *thread, uint32_t stage);

/* @call begins or ends, by @kind. That time is not the program's own. */
void runtime_thread_note_call(struct runtime_state *state, struct runtime_thread *thread,
			      const struct thread_call *call, uint8_t kind);

/* @event begins or ends a stage that the program marks. */
void runtime_thread_note_mark(struct runtime_state *state, struct runtime_thread *thread,
			      const struct event *event);

/* @stage is `program`, for FRAME_RECEIVED. */
void runtime_thread_take_evidence(struct runtime_state *state, struct runtime_thread *thread,
				  enum runtime_evidence evidence, uint64_t token, uint32_t stage);

/* The stage that it is in, or EVENT_QUEUE_NO_STAGE if that is not one of ours. */
uint32_t runtime_thread_stage(const struct runtime_thread *thread);

/* Bring its note up to date, after any record. */
void runtime_thread_update_note(struct runtime_thread *thread);

#endif
