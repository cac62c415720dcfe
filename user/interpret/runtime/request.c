// SPDX-License-Identifier: MIT
#include "interpret/runtime/request.h"

#include <stdio.h>
#include <stdlib.h>

#include "interpret/runtime/frame.h"
#include "interpret/runtime/thread.h"

#define MAX_REQUESTS 1024
/*
 * How long a request is held back for a wait to show. It is well under the time after which a
 * frame's path is final.
 */
#define LONGEST_HOLD (500 * NS_PER_MS)
/* A request that has been counted is kept this long, for a wait that may follow. */
#define LATEST_WAIT (5 * NS_PER_S)
/* A wait that returns sooner than this found the work already done, at an unknown time. */
#define SHORTEST_WAIT (200 * NS_PER_US)

enum request_state {
	REQUEST_HELD,
	REQUEST_BEGUN,
	/* In these two states, the request has been counted in a row. */
	REQUEST_SUBMITTED,
	REQUEST_COMPLETE,
};

struct request {
	struct list_link link;
	uint64_t key;
	struct runtime_frame frame; /* with the model's stage */
	int64_t begin, returned;
	/* Zero except for ROLE_RANGE, since no thread of the program runs a request. */
	uint32_t thread;
	uint8_t role;
	uint8_t state;
};

#define for_each_request(process, request, next)                                 \
	for ((request) = list_first(&(process)->requests, struct request, link); \
	     (request) && ((next) = list_next(request, link), true); (request) = (next))

static void request_begin(struct runtime_state *state, struct request *request)
{
	struct event begin = { .time = request->begin,
			       .thread = request->thread,
			       .kind = EVENT_BEGIN };

	request->state = REQUEST_BEGUN;
	runtime_frame_emit(state, &request->frame, begin);
}

static uint32_t submission_stage(struct runtime_state *state, uint32_t model)
{
	char process[NAMES_MAX_LENGTH + 1];

	snprintf(process, sizeof(process), "%.200s (submission)",
		 state->event_queue.names->stages[model].process);
	return runtime_stage_beside(state, model, NULL, process, STAGE_IF_USED);
}

static void request_count_submission(struct runtime_state *state, struct request *request)
{
	struct runtime_frame frame = request->frame;
	struct event span = { .time = request->returned,
			      .length = request->returned - request->begin,
			      .kind = EVENT_SPAN };

	frame.at.stage = submission_stage(state, frame.at.stage);
	runtime_frame_emit(state, &frame, span);
	request->state = REQUEST_SUBMITTED;
}

static void request_free(struct runtime_process *process, struct request *request)
{
	list_remove(&process->requests, &request->link);
	process->request_count--;
	free(request);
}

static void request_give_up(struct runtime_state *state, struct runtime_process *process,
			    struct request *request, uint8_t kind)
{
	if (request->state == REQUEST_HELD && request->returned)
		request_count_submission(state, request);
	else if (request->state == REQUEST_BEGUN)
		runtime_frame_mark(state, &request->frame, kind, request->thread);
	request_free(process, request);
}

void runtime_request_add(struct runtime_state *state, struct runtime_thread *thread,
			 struct thread_call *call, struct runtime_frame frame)
{
	const struct runtime_stage *stage = runtime_stage_get(state, call->stage);
	struct runtime_process *process = thread->process;
	struct request *request, *next;

	for_each_request(process, request, next)
		if (process->request_count == MAX_REQUESTS ||
		    (request->key == call->key && request->state >= REQUEST_SUBMITTED))
			request_give_up(state, process, request, EVENT_ABANDON);
	request =
		stage ? event_queue_allocate(&state->event_queue, NULL, 0, sizeof(*request)) : NULL;
	if (!request)
		return;
	*request = (struct request){ .key = call->key,
				     .frame = frame,
				     .begin = call->begin,
				     .thread = call->role == ROLE_RANGE ? thread->id : 0,
				     .role = call->role };
	event_queue_flag(&state->event_queue, call->stage, STAGE_IF_USED);
	list_append(&process->requests, &request->link);
	process->request_count++;
	if (call->role != ROLE_SUBMIT || stage->submissions == SUBMISSIONS_AWAITED)
		request_begin(state, request);
	else if (stage->submissions == SUBMISSIONS_ALONE)
		call->stage = submission_stage(state, call->stage);
}

static void request_end(struct runtime_state *state, struct request *request,
			enum runtime_outcome outcome, uint32_t thread, uint8_t flags)
{
	struct event end = { .time = state->now, .thread = thread, .kind = EVENT_END };

	if (request->state == REQUEST_HELD)
		request_begin(state, request);
	if (outcome == OUTCOME_FAILED || outcome == OUTCOME_LEFT)
		end.kind = outcome == OUTCOME_FAILED ? EVENT_DROP : EVENT_ABANDON;
	else if (outcome == OUTCOME_NOT_YET && request->role == ROLE_RANGE)
		end.kind = EVENT_WITHDRAW;
	else
		end.flags = flags;
	runtime_frame_emit(state, &request->frame, end);
	request->state = REQUEST_COMPLETE;
}

void runtime_request_submitted(struct runtime_state *state, struct runtime_thread *thread,
			       const struct thread_call *call, enum runtime_outcome outcome)
{
	const struct runtime_stage *stage;
	struct request *request;

	list_for_each(&thread->process->requests, request, link)
		if (request->key == call->key && request->begin == call->begin &&
		    !request->returned)
			break;
	stage = request ? table_get(&state->stages, request->frame.at.stage) : NULL;
	if (!stage)
		return;
	request->returned = MAX(state->now, request->begin);
	if (request->state > REQUEST_BEGUN)
		return;
	if (outcome != OUTCOME_DONE)
		request_end(state, request, outcome == OUTCOME_LEFT ? outcome : OUTCOME_FAILED,
			    request->thread, 0);
	else if (request->state == REQUEST_HELD && stage->submissions == SUBMISSIONS_ALONE)
		request_count_submission(state, request);
}

static void request_set_mode(struct runtime_state *state, const struct request *request,
			     enum submission_mode mode)
{
	struct runtime_stage *stage = table_get(&state->stages, request->frame.at.stage);

	if (stage)
		stage->submissions = mode;
}

uint32_t runtime_request_await(struct runtime_state *state, struct runtime_process *process,
			       uint64_t key)
{
	uint32_t stage = EVENT_QUEUE_NO_STAGE;
	struct request *request;

	list_for_each(&process->requests, request, link) {
		if (request->key != key || request->role == ROLE_RANGE)
			continue;
		request_set_mode(state, request, SUBMISSIONS_AWAITED);
		if (request->state == REQUEST_HELD)
			request_begin(state, request);
		stage = request->frame.at.stage;
	}
	return stage;
}

/* A queue's requests are done in turn, so the wait ends with the last of them. */
void runtime_request_awaited(struct runtime_state *state, struct runtime_thread *thread,
			     const struct thread_call *call, enum runtime_outcome outcome)
{
	struct request *request, *next, *last = NULL;

	if (outcome == OUTCOME_NOT_YET || outcome == OUTCOME_LEFT)
		return;
	list_for_each(&thread->process->requests, request, link)
		if (request->key == call->key && request->role != ROLE_RANGE &&
		    request->begin <= call->begin)
			last = request;
	if (!last)
		return;
	if (last->state != REQUEST_SUBMITTED)
		runtime_thread_borrow(state, thread, last->frame, false);
	for_each_request(thread->process, request, next) {
		bool is_last = request == last;
		bool timed = is_last && (state->now - call->begin >= SHORTEST_WAIT ||
					 state->now - request->returned < SHORTEST_WAIT);

		if (request->key != call->key || request->role == ROLE_RANGE)
			continue;
		if (request->state <= REQUEST_BEGUN)
			request_end(state, request, outcome, 0, timed ? 0 : EVENT_UNTIMED);
		request_free(thread->process, request);
		if (is_last)
			break;
	}
}

void runtime_request_complete(struct runtime_state *state, struct runtime_thread *thread,
			      uint64_t key, enum runtime_outcome outcome)
{
	struct request *request;

	list_for_each(&thread->process->requests, request, link)
		if (request->key == key && request->state <= REQUEST_BEGUN)
			break;
	if (!request)
		return;
	request_set_mode(state, request, SUBMISSIONS_AWAITED);
	request_end(state, request, outcome, request->thread ? thread->id : 0, 0);
	if (request->role == ROLE_RANGE) {
		request_free(thread->process, request);
		return;
	}
	thread->completed_stage = request->frame.at.stage;
	thread->completed_at = state->now;
	runtime_thread_borrow(state, thread, request->frame, false);
}

void runtime_requests_advance(struct runtime_state *state, struct runtime_process *process)
{
	struct request *request, *next;

	for_each_request(process, request, next) {
		if (request->state >= REQUEST_SUBMITTED &&
		    state->now - request->begin > LATEST_WAIT) {
			request_free(process, request);
			continue;
		}
		if (request->state != REQUEST_HELD || !request->returned)
			continue;
		if (state->now - request->returned > LONGEST_HOLD)
			request_set_mode(state, request, SUBMISSIONS_ALONE);
		if (runtime_stage_get(state, request->frame.at.stage)->submissions ==
		    SUBMISSIONS_ALONE)
			request_count_submission(state, request);
	}
}

void runtime_requests_release(struct runtime_state *state, struct runtime_process *process,
			      uint8_t kind)
{
	struct request *request, *next;

	for_each_request(process, request, next)
		request_give_up(state, process, request, kind);
}

void runtime_requests_mark_streams(const struct runtime_state *state, struct stream_set *used)
{
	const struct runtime_process *process;
	const struct request *request;

	table_for_each(&state->processes, process)
		list_for_each(&process->requests, request, link)
			stream_set_add(used, request->frame.at.stream);
}
