// SPDX-License-Identifier: MIT
/*
 * A discrete-event simulation. Each thread has a stack of visits to make, and goes through the
 * phases of the top one until it has to wait. Threads that compute share the cores equally. This
 * file gives frames to idle threads, and advances the clock.
 */
#include "analysis/what_if/replay.h"

#include <errno.h>

#include "analysis/what_if/replay_frames.h"
#include "analysis/what_if/replay_joins.h"
#include "analysis/what_if/replay_queues.h"
#include "analysis/what_if/replay_visits.h"

#define MAX_OBJECTS (1U << 18)

/*
 * Since when @queue has had a frame to take, or infinite if it has none. A thread takes from the
 * queue with the lowest value. A join that is ready comes first, to finish frames already begun.
 */
static double queue_ready(struct replay *replay, const struct model_queue *queue)
{
	const struct model_row *source = queue->source;

	if (queue->state.active >= queue->consumers)
		return INFINITY;
	if (queue->join)
		return queue == queue->join->queues && replay_join_is_ready(replay, queue->join) ?
			       -1 :
			       INFINITY;
	if (queue->group->awaits_branches && queue->state.first &&
	    queue->state.first->frame->references > 1)
		return INFINITY;
	if (!source)
		return queue->state.first && queue->state.first->ready <= replay->now ?
			       queue->state.first->ready :
			       INFINITY;
	if (source->state.due > replay->now || queue->group->awaited)
		return INFINITY;
	/* Files that share a thread are read in the proportions of the recording. */
	return source->pace == PACE_FREE ?
		       replay->now + (double)source->state.given / (double)source->count :
		       source->state.due;
}

/* Add the time since the thread's last change to the totals of what it was doing. */
static void thread_account(struct replay *replay, struct replay_thread *thread)
{
	double time = replay->now - MAX(thread->since, replay->measured_from);
	struct thread_group *group = thread->group;

	if (time > 0 && thread->is_busy) {
		group->first = MIN(group->first, replay->now - time);
		group->last = replay->now;
		group->busy += time;
		thread->entry->state.busy += time;
	}
	if (time > 0 && thread->row) {
		struct row_state *state = &thread->row->state;
		double waited = thread->demand > 0 ? MAX(time - thread->demand, 0) : 0;

		*(thread->is_unmarked ? &state->unmarked : &state->busy) += time;
		state->cpu_wait += waited;
		if (thread->demand > 0 && thread->row->stage->contention > 0) {
			replay->result->cpu_work += time - waited;
			replay->result->cpu_wait += waited;
		}
	}
	if (time > 0 && thread->wait)
		*thread->wait += time;
	*thread = (struct replay_thread){ thread->group, thread->entry, thread->visit,
					  thread->borrowed, .since = replay->now };
}

static void thread_resume(struct replay *replay, struct replay_thread *thread)
{
	struct thread_group *group = thread->group;

	thread_account(replay, thread);
	while (thread->visit)
		if (!replay->steps || !--replay->steps || !replay_thread_step(replay, thread))
			return;
	if (thread->borrowed) {
		replay_frame_return_buffer(replay, thread->borrowed);
		replay_items_free(replay, replay_frame_put(replay, thread->borrowed));
	}
	thread->borrowed = NULL;
	thread->entry->state.active--;
	thread->next = group->idle;
	group->idle = thread;
	group_wake(replay, group, replay->now);
}

static void thread_start(struct replay *replay, struct replay_thread *thread,
			 struct model_queue *queue)
{
	double delay = mean_value(thread->since < replay->now ? queue->wakeup : queue->overhead);
	struct item *items = queue->source ? replay_source_take(replay, queue->source) :
			     queue->join   ? replay_join_take(replay, queue) :
					     replay_queue_take(replay, queue);
	bool was_idle = thread->since < replay->now;

	if (!items)
		return;
	thread->entry = queue;
	thread->since = replay->now;
	queue->state.active++;
	if (items->frame->pool && items->frame->pool->pool_returner == thread->group) {
		thread->borrowed = items->frame;
		items->frame->references++;
	}
	replay_visit_push(replay, &thread->visit, items,
			  queue->source || queue->is_handover ? VISIT_ARRIVE : VISIT_POOL, NULL);
	thread->is_busy = thread->is_unmarked = !was_idle;
	thread->row = was_idle ? NULL : items->row;
	items->row->state.entry = queue;
	replay_schedule(replay, &replay->timers, replay->now + delay, TIMER_THREAD, thread);
}

static void group_dispatch(struct replay *replay, struct thread_group *group)
{
	while (replay->steps && !replay->memory.failed &&
	       (group->idle || group->started < group->size)) {
		struct replay_thread *thread = group->idle;
		struct model_queue *best = NULL;
		double earliest = INFINITY;
		size_t count = 0;

		for (struct model_queue *queue = group->queues; queue;
		     queue = queue->next_of_group, count++) {
			double ready = queue_ready(replay, queue);

			if (ready < earliest) {
				earliest = ready;
				best = queue;
			}
		}
		replay->steps -= MIN(replay->steps, count / 16);
		if (!best)
			return;
		if (thread) {
			group->idle = thread->next;
		} else {
			thread = allocations_own(&replay->memory, calloc(1, sizeof(*thread)));
			if (!thread)
				return;
			thread->group = group;
			group->started++;
		}
		thread_start(replay, thread, best);
	}
}

/* At the end of the stream, the earliest stage that still holds frames gives them out. */
static bool replay_flush(struct replay *replay)
{
	struct model_row *first = NULL;
	struct thread_group *group;
	struct replay_thread *thread;
	struct item *item;

	for (struct model_row *row = replay->model->rows; row; row = row->next)
		if (row->state.first_held && row->state.entry->group->idle &&
		    (!first || row->stage->node->rank < first->stage->node->rank))
			first = row;
	if (!first)
		return false;
	group = first->state.entry->group;
	thread = group->idle;
	group->idle = thread->next;
	thread->entry = first->state.entry;
	thread->entry->state.active++;
	first->state.flushes = true;
	for (struct replay_visit **place = &thread->visit;
	     (item = first->state.first_held) && !replay->memory.failed;) {
		first->state.first_held = item->behind;
		replay_visit_push(replay, place, item, VISIT_LEAVE, NULL);
		place = *place ? &(*place)->below : place;
	}
	thread_resume(replay, thread);
	return true;
}

static void replay_reset(struct replay *replay)
{
	struct model *model = replay->model;

	for (struct resource *resource = model->resources; resource; resource = resource->next)
		*resource =
			(struct resource){ resource->count, resource->next, resource->time_slice };
	for (struct thread_group *group = model->groups; group; group = group->next)
		*group = (struct thread_group){
			group->size,	    group->queues,	    group->next,
			group->in_lockstep, group->awaits_branches, .first = INFINITY
		};
	for (struct model_queue *queue = model->queues; queue; queue = queue->next) {
		queue->state = (struct queue_state){ 0 };
		if (!queue->join)
			continue;
		queue->join->due = queue->join->rule.period;
		queue->join->timestamp = NAN;
	}
	for (struct model_row *row = model->rows; row; row = row->next) {
		row->state = (struct row_state){ 0 };
		row->stage->replayed = (struct rate_counter){ 0 };
		if (!row->is_source)
			continue;
		row->state.due = replay_source_due(replay, row, 0);
		group_wake(replay, row->source_queue->group, MAX(row->state.due, 0));
	}
}

/* Move on to the next thing that happens, and do it. False if there is none. */
static bool replay_advance(struct replay *replay)
{
	const struct model *model = replay->model;
	double speed = MIN(model->cores / MAX(replay->load + model->outside_threads, 1e-9), 1),
	       time = INFINITY;
	struct heap *heap = &replay->computing;
	struct heap_entry next;

	if (heap->count)
		time = replay->now + MAX((double)heap->entries->time - replay->progress, 0) / speed;
	if (replay->timers.count && (double)replay->timers.entries->time <= time) {
		heap = &replay->timers;
		time = MAX((double)heap->entries->time, replay->now);
	}
	if (!heap->count)
		return model->drains && replay->warm_up <= 0 && replay_flush(replay);
	if (time > replay->end)
		return false;
	next = *heap->entries;
	heap_pop(heap);
	replay->progress += (time - replay->now) * speed;
	replay->now = time;
	if (heap == &replay->computing)
		replay->load -=
			((struct replay_thread *)(uintptr_t)next.value)->row->stage->cpus_used;
	if ((next.order & 1) == TIMER_GROUP)
		group_dispatch(replay, (struct thread_group *)(uintptr_t)next.value);
	else
		thread_resume(replay, (struct replay_thread *)(uintptr_t)next.value);
	return true;
}

int replay_run(struct model *model, double warm_up, size_t steps, struct replay_result *result)
{
	struct replay replay = { .model = model,
				 .result = result,
				 .steps = steps,
				 .warm_up = warm_up,
				 .measured_from = warm_up,
				 .end = model->drains && warm_up <= 0 ?
						(double)EVENT_TIME_LIMIT - 1 :
						warm_up + model->length };
	int err;

	*result = (struct replay_result){ 0 };
	replay_reset(&replay);
	while (replay.steps && replay.object_count < MAX_OBJECTS && !replay.memory.failed &&
	       replay_advance(&replay))
		if (replay.steps < steps / 2)
			replay.measured_from = MIN(replay.measured_from, replay.now);
	result->length = replay.now - replay.measured_from;
	result->cpu_work /= MAX(result->length, 1);
	result->cpu_wait /= MAX(result->length, 1);
	err = replay.memory.failed ? -ENOMEM : 0;
	heap_release(&replay.timers);
	heap_release(&replay.computing);
	allocations_release(&replay.memory);
	return err;
}
