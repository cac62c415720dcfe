/* SPDX-License-Identifier: MIT */
/* Follows the nested calls of runtimes that a thread is in, and reports each in its stage. */
#ifndef INTERPRET_RUNTIME_CALL_H
#define INTERPRET_RUNTIME_CALL_H

#include "interpret/runtime/state.h"

void runtime_call_enter(struct runtime_state *state, struct runtime_thread *thread,
			enum runtime_role role, uint64_t key, uint32_t stage);
void runtime_call_leave(struct runtime_state *state, struct runtime_thread *thread,
			enum runtime_role role, uint64_t key, enum runtime_outcome outcome);

/* The capture that the thread is in, or NULL. */
struct thread_call *runtime_call_capture(struct runtime_thread *thread);

/* Stop following the thread's calls. Its open frames are closed with events of @kind. */
void runtime_calls_unwind(struct runtime_state *state, struct runtime_thread *thread, uint8_t kind);

#endif
