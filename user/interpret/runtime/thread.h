/* SPDX-License-Identifier: MIT */
/*
 * Tracks which frame a thread is working on. That is the frame that it last captured or took from a
 * queue, unless later evidence shows another. Its time with that frame, outside other stages and
 * until it asks for the next, is the stage `program`.
 */
#ifndef INTERPRET_RUNTIME_THREAD_H
#define INTERPRET_RUNTIME_THREAD_H

#include "interpret/runtime/state.h"

/* The thread has got @frame, which enters `program` now. */
void runtime_thread_take(struct runtime_state *state, struct runtime_thread *thread,
			 struct runtime_frame frame);

/*
 * The thread is done with its frame, if it has one. @kind is EVENT_END, or the event that says why
 * the frame did not complete.
 */
void runtime_thread_put(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind);

/*
 * The thread works on @frame, without beginning `program`. See struct runtime_thread for @lasting.
 */
void runtime_thread_borrow(struct runtime_state *state, struct runtime_thread *thread,
			   struct runtime_frame frame, bool lasting);

/*
 * The frame for which the thread calls @stage, as it is in that stage. With no evidence, a new
 * frame is made.
 */
struct runtime_frame runtime_thread_frame_for(struct runtime_state *state,
					      struct runtime_thread *thread, uint32_t stage);

/* @call begins or ends, by @kind. That time is not the program's own. */
void runtime_thread_note_call(struct runtime_state *state, struct runtime_thread *thread,
			      const struct thread_call *call, uint8_t kind);

/* @event begins or ends a stage that the program marks. */
void runtime_thread_note_mark(struct runtime_state *state, struct runtime_thread *thread,
			      const struct event *event);

/*
 * Take evidence of which frame the thread has. @stage is `program`, if
 * runtime_evidence_has_stage() holds.
 */
void runtime_thread_take_evidence(struct runtime_state *state, struct runtime_thread *thread,
				  enum runtime_evidence evidence, uint64_t token, uint32_t stage);

/*
 * The stage that the thread is in, or EVENT_QUEUE_NO_STAGE if that is not one of this
 * interpreter's.
 */
uint32_t runtime_thread_stage(const struct runtime_thread *thread);

/* Update the thread's struct thread_note. Call this after every record. */
void runtime_thread_update_note(struct runtime_thread *thread);

/* It asks @source for a frame, and so is done with the one that it has, or sets that aside. */
void runtime_thread_ask(struct runtime_state *state, struct runtime_thread *thread,
			const struct runtime_source *source);

#endif
