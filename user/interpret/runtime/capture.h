/* SPDX-License-Identifier: MIT */
/* The stage `capture`, and the cameras and files that it reads. */
#ifndef INTERPRET_RUNTIME_CAPTURE_H
#define INTERPRET_RUNTIME_CAPTURE_H

#include "interpret/runtime/state.h"

/* @call is the thread's innermost, and has ROLE_CAPTURE or ROLE_RETRIEVE. */
void runtime_capture_enter(struct runtime_state *state, struct runtime_thread *thread,
			   struct thread_call *call);

/*
 * @call has returned, and is no longer among the thread's calls. @work is its time outside the
 * frameworks.
 */
void runtime_capture_leave(struct runtime_state *state, struct runtime_thread *thread,
			   const struct thread_call *call, enum runtime_outcome outcome,
			   int64_t work);

/*
 * @call is taking long. Open a placeholder frame, so that it shows in the stage if it never
 * returns.
 */
void runtime_capture_show(struct runtime_state *state, struct runtime_thread *thread,
			  struct thread_call *call);

/* @record is a RUNTIME_RECORD_ARRIVAL within @call. */
void runtime_capture_note_arrival(struct runtime_state *state, struct runtime_thread *thread,
				  const struct thread_call *call, const struct event *record);

/* The source @object, if there is one, gives no more frames. */
void runtime_capture_release(struct runtime_state *state, struct runtime_process *process,
			     uint64_t object);
void runtime_capture_release_all(struct runtime_process *process);

#endif
