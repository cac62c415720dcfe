// SPDX-License-Identifier: MIT
#include "analysis/what_if/replay_visits.h"

#include "analysis/what_if/replay_frames.h"
#include "analysis/what_if/replay_queues.h"
#include "analysis/what_if/replay_work.h"

#define MAX_COPIES 1024
#define GOLDEN_RATIO 0.6180339887498949

/* Returns whether the thread can go on at once, as the other functions here do. */
static bool thread_spend(struct replay *replay, struct replay_thread *thread, struct model_row *row,
			 double time)
{
	if (time < 1)
		return true;
	thread->is_busy = true;
	thread->row = row;
	replay_schedule(replay, &replay->timers, replay->now + time, TIMER_THREAD, thread);
	return false;
}

static bool thread_spend_unmarked(struct replay *replay, struct replay_thread *thread,
				  struct model_row *row, double time)
{
	thread->is_unmarked = time >= 1;
	return thread_spend(replay, thread, row, time);
}

static bool thread_compute(struct replay *replay, struct replay_thread *thread,
			   struct model_row *row, double time)
{
	if (time < 1)
		return true;
	thread->is_busy = true;
	thread->row = row;
	thread->demand = time;
	replay->load += row->stage->cpus_used;
	replay_schedule(replay, &replay->computing, replay->progress + time, TIMER_THREAD, thread);
	return false;
}

/*
 * A sink that keeps to the clock shows a live frame at a fixed latency, and a file's frames one
 * frame time apart.
 */
static bool thread_wait_for_clock(struct replay *replay, struct replay_thread *thread,
				  const struct item *item)
{
	const struct model *model = replay->model;
	struct model_row *row = item->row;
	double due;

	if (!row->stage->syncs)
		return true;
	if (model->is_live) {
		due = item->frame->created +
		      (row->stage->waits_for_clock ? mean_value(model->recorded.latency) : 0);
	} else {
		due = row->state.clock_due ?: replay->now;
		row->state.clock_due = due + row->frame_time;
	}
	/* A sink shows a frame that is late by less than the frame's own duration. */
	if (stage_facts(row->stage)->drops_late && replay_is_measuring(replay) &&
	    replay->now > row->frame_time + (model->is_live ?
						     item->frame->created +
							     mean_value(model->recorded.latency) :
						     due)) {
		replay->result->late++;
		replay->result->late_sink = row->stage;
	}
	if (due <= replay->now)
		return true;
	replay->result->clock = row->stage;
	thread->wait = &replay->result->clock_wait;
	replay_schedule(replay, &replay->timers, due, TIMER_THREAD, thread);
	return false;
}

/* How many frames it gives for @item: none if it drops that, and several if it adds copies. */
static long row_outputs(const struct replay *replay, struct model_row *row, const struct item *item)
{
	struct row_state *state = &row->state;
	double outputs_due = floor(item->frame->timestamp * row->rate), count;

	if (row->rate > 0 && replay->model->is_live) {
		count = state->passed ? MAX(outputs_due - state->outputs_due, 0) : 1;
		state->outputs_due = MAX(state->outputs_due, outputs_due);
		return lround(MIN(count, row->copies > 0 ? MAX_COPIES : 1));
	}
	count = ceil(row->kept * (1 + row->copies) - state->ahead - 1e-9);
	state->ahead += count - row->kept * (1 + row->copies);
	return lround(MIN(count, MAX_COPIES));
}

/* For a stage that looks ahead: returns the item that comes out as @item goes in, or NULL. */
static struct item *row_hold(struct model_row *row, struct item *item)
{
	struct row_state *state = &row->state;

	item->behind = NULL;
	*(state->first_held ? &state->last_held->behind : &state->first_held) = item;
	state->last_held = item;
	if (state->held < row->depth) {
		state->held++;
		return NULL;
	}
	item = state->first_held;
	state->first_held = item->behind;
	return item;
}

/* Add a visit for @item, after those from *@place up to @end. A batch that goes on stays one. */
static void visit_add(struct replay *replay, struct replay_visit **place,
		      const struct replay_visit *end, const struct model_exit *exit,
		      struct item *item)
{
	const struct model_stage *stage = exit->to->stage;

	for (; item && *place != end; place = &(*place)->below) {
		struct item *batch = (*place)->items;

		replay->steps -= replay->steps > 0;
		if (stage->batches && !(exit->joins && exit->queue) && batch->row->stage == stage) {
			item->next = batch->next;
			batch->next = item;
			return;
		}
	}
	replay_visit_push(replay, place, item, exit->queue ? VISIT_PUT : VISIT_ARRIVE, exit->queue);
}

/*
 * Send a frame through the exits of its row. Think of the exits as laid end to end on a line, each
 * as long as its ratio, starting at an offset between 0 and 1 that changes with every frame. The
 * frame takes an exit once for each whole number within it. So it takes all the exits of a tee,
 * whose ratios are 1, and one of a router, whose ratios add up to 1.
 */
static void item_leave(struct replay *replay, struct replay_thread *thread,
		       const struct replay_visit *end, const struct item *item)
{
	struct model_row *row = item->row;
	double position = fmod((double)row->state.passed++ * GOLDEN_RATIO, 1);
	bool goes_on = row->is_called;

	if (replay_is_measuring(replay))
		counter_add(&row->stage->replayed, replay->now);
	for (const struct model_exit *exit = row->exits; exit; exit = exit->next) {
		long count = lround(floor(position + exit->ratio) - floor(position));

		position += exit->ratio;
		goes_on |= count && !exit->is_call;
		while (count-- > 0 && replay->steps) {
			struct replay_frame *frame = item->frame;

			if (row->has_pieces && !exit->to->has_pieces)
				frame = replay_frame_derive(replay, frame, exit->to->starts_frames);
			else if (exit->joins && !exit->queue &&
				 exit->to->stage->join.kind == JOIN_MIX)
				frame->counts = exit->to->starts_frames && frame->parts;
			visit_add(replay, &thread->visit, end, exit,
				  replay_item_new(replay, frame, exit->to));
		}
	}
	/* If the frame's last stage calls others, the frame is through when they return. */
	if (!goes_on || (row->is_called && isfinite(item->frame->delivered)))
		item->frame->delivered = replay->now;
}

/* The visit stays on the stack, below those that it leads to. */
static void visit_leave(struct replay *replay, struct replay_thread *thread,
			struct replay_visit *visit)
{
	struct item *items = visit->items;

	if (items->row->depth && !items->row->state.flushes)
		items = row_hold(items->row, items);
	for (const struct item *item = items; item; item = item->next) {
		long count = item->row->queue ? 1 : row_outputs(replay, item->row, item);

		if (count > 0)
			item_leave(replay, thread, visit, item);
		while (--count > 0 && replay->steps) {
			struct item *copy = replay_item_new(
				replay, replay_frame_derive(replay, item->frame, false), item->row);

			if (copy)
				item_leave(replay, thread, visit, copy);
			replay_items_free(replay, copy);
			replay->steps -= replay->steps > 0;
		}
	}
	replay_items_free(replay, items);
}

static void visit_unlock(struct replay *replay, struct replay_visit *visit)
{
	if (visit->lock)
		replay_resource_give(replay, visit->lock);
	visit->lock = NULL;
}

static bool visit_take_buffer(struct replay *replay, struct replay_thread *thread,
			      struct item *item)
{
	const struct model_stage *stage = item->row->stage;

	if (!stage->pool)
		return true;
	replay_frame_return_buffer(replay, item->frame);
	if (replay_resource_take(stage->pool, thread))
		return true;
	replay->result->pool = stage;
	thread->wait = &replay->result->pool_wait;
	return false;
}

/* The CPU time that the visit needs while it has the stage's lock, if there is one. */
static double visit_computing(const struct model *model, const struct replay_visit *visit,
			      const struct model_stage *stage)
{
	return visit->work *
	       MIN(stage->cpu_share,
		   (1 - stage->unlocked_share) / replay_stage_recorded_slowdown(model, stage));
}

/*
 * With a lock that has time slices, it computes for one slice and then queues for the lock again.
 */
static bool visit_compute(struct replay *replay, struct replay_thread *thread,
			  struct replay_visit *visit)
{
	double time =
		MIN(visit->computing, (visit->lock ? visit->lock->time_slice : 0) ?: INFINITY);

	visit->computing -= time;
	if (visit->computing > 0)
		visit->phase = VISIT_LOCK;
	return thread_compute(replay, thread, visit->items->row, time);
}

bool replay_thread_step(struct replay *replay, struct replay_thread *thread)
{
	struct replay_visit *visit = thread->visit;
	struct model_row *row = visit->phase == VISIT_UNLOCK ? NULL : visit->items->row;
	const struct model_stage *stage = row ? row->stage : NULL;

	if (!row) {
		visit_unlock(replay, visit);
		replay_visit_pop(replay, thread);
		return true;
	}
	switch (visit->phase++) {
	case VISIT_ARRIVE:
		visit->queue = row->queue;
		visit->phase = row->queue ? VISIT_PUT : VISIT_POOL;
		if (row->queue && !row_outputs(replay, row, visit->items)) {
			replay_items_free(replay, visit->items);
			replay_visit_pop(replay, thread);
			return true;
		}
		row->state.entry = thread->entry;
		return thread_spend_unmarked(replay, thread, row, mean_value(row->time_before));
	case VISIT_PUT:
		if (row->is_source)
			visit->items->frame->created = replay->now;
		return replay_queue_put(replay, visit->queue, thread);
	case VISIT_POOL:
		row->state.entry = thread->entry;
		return visit_take_buffer(replay, thread, visit->items);
	case VISIT_UNLOCKED_WORK:
		if (stage->pool)
			visit->items->frame->pool = stage;
		if (row->is_source && !row->queue)
			visit->items->frame->created = replay->now;
		visit->work = stage->only_delays ? 0 : replay_row_next_work(replay, row);
		visit->computing = visit_computing(replay->model, visit, stage);
		return thread_spend(replay, thread, row, visit->work * stage->unlocked_share);
	case VISIT_LOCK:
		visit_unlock(replay, visit);
		visit->lock = stage->lock;
		thread->is_busy = visit->lock && !replay_resource_take(visit->lock, thread);
		return !thread->is_busy;
	case VISIT_COMPUTE:
		return visit_compute(replay, thread, visit);
	case VISIT_BLOCK:
		return thread_spend(
			replay, thread, row,
			visit->work * (1 - stage->unlocked_share) -
				visit_computing(replay->model, visit, stage) *
					replay_stage_recorded_slowdown(replay->model, stage));
	case VISIT_CLOCK:
		if (!stage->keeps_lock)
			visit_unlock(replay, visit);
		return thread_wait_for_clock(replay, thread, visit->items);
	default:
		visit_leave(replay, thread, visit);
		return true;
	}
}
