// SPDX-License-Identifier: MIT
#include "analysis/what_if/replay_queues.h"

#include "analysis/what_if/replay_frames.h"
#include "analysis/what_if/replay_work.h"

/* A camera keeps so many frames for a reader that is late, and then leaves some out. */
#define SOURCE_BUFFERS 4

static void queue_append(struct replay *replay, struct model_queue *queue, struct item *items)
{
	struct queue_state *state = &queue->state;
	const struct model_stage *stage = queue->stage;

	items->ready = replay->now;
	if (!queue->is_handover)
		items->ready += stage->only_delays ? replay_row_next_work(replay, items->row) :
						     mean_value(stage->delay);
	items->behind = NULL;
	*(state->first ? &state->last->behind : &state->first) = items;
	state->last = items;
	state->length++;
	state->longest = MAX(state->longest, state->length);
	group_wake(replay, queue->group, items->ready);
}

static struct item *queue_remove(struct model_queue *queue)
{
	struct item *items = queue->state.first;

	queue->state.first = items->behind;
	queue->state.length--;
	return items;
}

bool replay_queue_put(struct replay *replay, struct model_queue *queue,
		      struct replay_thread *thread)
{
	struct item *items = thread->visit->items;

	if (queue->state.length >= queue->capacity) {
		if (queue->policy == POLICY_WAITS) {
			waiters_add(&queue->state.waiters, &queue->state.last_waiter, thread);
			return false;
		}
		replay->result->overflows += replay_is_measuring(replay);
		replay_items_free(
			replay, queue->policy == POLICY_DROPS_OLDEST ? queue_remove(queue) : items);
	}
	if (queue->state.length < queue->capacity)
		queue_append(replay, queue, items);
	replay_visit_pop(replay, thread);
	return true;
}

struct item *replay_queue_take(struct replay *replay, struct model_queue *queue)
{
	struct replay_thread *waiter = queue->state.waiters;
	struct item *items = queue_remove(queue);

	if (waiter) {
		queue->state.waiters = waiter->next;
		replay_queue_put(replay, queue, waiter);
		replay_schedule(replay, &replay->timers, replay->now, TIMER_THREAD, waiter);
	}
	return items;
}

double replay_source_due(const struct replay *replay, const struct model_row *row, size_t index)
{
	const struct model *model = replay->model;
	double first = MAX(visit_start(row->visits[0]), 0),
	       due = first + (double)index * row->period;

	if (row->pace == PACE_FREE)
		return model->drains && replay->warm_up <= 0 && index >= row->count ? INFINITY : 0;
	if (row->pace == PACE_RECORDED && (replay->warm_up > 0 || index < row->count)) {
		size_t round = index / row->count;

		due = visit_start(row->visits[index % row->count]) +
		      (double)round *
			      MAX((double)row->count * row->period, model->length - row->period);
	} else if (row->pace == PACE_RECORDED) {
		return INFINITY;
	}
	return due <= replay->warm_up + model->length ? due : INFINITY;
}

struct item *replay_source_take(struct replay *replay, struct model_row *row)
{
	struct row_state *state = &row->state;
	double timestamp = (double)state->given *
			   (row->frame_time ?: replay->model->length / (double)row->count);
	struct replay_frame *frame;

	while (row->pace != PACE_FREE && replay->steps &&
	       state->due < replay->now - SOURCE_BUFFERS * row->period &&
	       replay_source_due(replay, row, state->given + 1) <= replay->now) {
		state->due = replay_source_due(replay, row, ++state->given);
		replay->result->missed += replay_is_measuring(replay);
		replay->steps--;
	}
	if (row->pace != PACE_FREE)
		timestamp = state->due;
	state->due = replay_source_due(replay, row, ++state->given);
	if (isfinite(state->due) && state->due > replay->now)
		group_wake(replay, row->source_queue->group, state->due);
	frame = replay_frame_new(replay, timestamp, row->starts_frames);
	if (frame && !row->has_pieces)
		frame->duration = row->period;
	if (frame && row->source_queue->group->in_lockstep)
		replay_frame_await(frame, row->source_queue->group);
	return replay_item_new(replay, frame, row);
}
