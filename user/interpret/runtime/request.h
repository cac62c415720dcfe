/* SPDX-License-Identifier: MIT */
/*
 * Asynchronous inference requests, which go on after the call that started them. A request is timed
 * until it completes. If a model's completions are never seen, only the submitting call is timed,
 * in a row marked "(submission)". Each request counts in just one of the two rows, so a model's
 * first requests are held back until we know which.
 */
#ifndef INTERPRET_RUNTIME_REQUEST_H
#define INTERPRET_RUNTIME_REQUEST_H

#include "interpret/runtime/state.h"

/* @call has ROLE_SUBMIT, ROLE_START or ROLE_RANGE, and is for @frame. */
void runtime_request_add(struct runtime_state *state, struct runtime_thread *thread,
			 struct thread_call *call, struct runtime_frame frame);

/* That call has returned. */
void runtime_request_submitted(struct runtime_state *state, struct runtime_thread *thread,
			       const struct thread_call *call, enum runtime_outcome outcome);

/* A thread begins to wait for the requests @key. Gives their stage, or EVENT_QUEUE_NO_STAGE. */
uint32_t runtime_request_await(struct runtime_state *state, struct runtime_process *process,
			       uint64_t key);

/* @call, which waited for them, has returned. */
void runtime_request_awaited(struct runtime_state *state, struct runtime_thread *thread,
			     const struct thread_call *call, enum runtime_outcome outcome);

void runtime_request_complete(struct runtime_state *state, struct runtime_thread *thread,
			      uint64_t key, enum runtime_outcome outcome);

/* Settle the requests that have been held back for long enough. */
void runtime_requests_advance(struct runtime_state *state, struct runtime_process *process);

/*
 * No request of @process will be seen to end. Those that have begun are closed with events of
 * @kind.
 */
void runtime_requests_release(struct runtime_state *state, struct runtime_process *process,
			      uint8_t kind);

void runtime_requests_mark_streams(const struct runtime_state *state, struct stream_set *used);

#endif
