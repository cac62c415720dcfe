// SPDX-License-Identifier: MIT
#include "analysis/what_if/changes.h"

#include <errno.h>

#include "analysis/what_if/threads.h"

static bool stage_is_named(const struct model_stage *stage, const struct what_if_change *change)
{
	return !stage_is_queue(stage) && what_if_change_matches(change, stage->node->name);
}

static bool are_one_module(const struct model_stage *a, const struct model_stage *b)
{
	return a->rows->site->vertex->module == b->rows->site->vertex->module;
}

/* The result is never zero, so callers can divide by it. */
static double stage_mean_work(const struct model_stage *stage)
{
	struct mean work = { 0 };

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		for (size_t i = 0; i < row->timed_count; i++)
			mean_add(&work, row->timed[i]->work);
	return MAX(mean_value(work), 1);
}

/* The fraction of its module's time that @stage took. A new time is divided in the same way. */
static double stage_share(const struct model *model, const struct model_stage *stage,
			  const struct what_if_change *change)
{
	const struct model_stage *other;
	double all = 0;

	for_each_model_stage(model, other)
		if (are_one_module(stage, other) && stage_is_named(other, change))
			all += stage_mean_work(other);
	return stage_mean_work(stage) / MAX(all, 1);
}

/*
 * How many calls of the stage each frame takes. A muxer may send a header before each frame, and
 * the stage's work for that header is then counted with the frame's, but not in its latency.
 */
static double stage_calls_for_frame(const struct model_stage *stage)
{
	double work = 0, latency = 0;

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage) {
		for (size_t i = 0; i < row->timed_count; i++) {
			work += row->timed[i]->work * row->kept;
			latency += row->timed[i]->end - row->timed[i]->begin;
		}
	}
	if (!stage->own_time || stage->holds || stage->batches || stage->rows->is_source ||
	    latency <= 0)
		return 1;
	return MAX(round(work / latency), 1);
}

static void queue_move(struct model_queue *queue, struct thread_group *group)
{
	struct model_queue **place = &queue->group->queues;

	if (queue->group == group)
		return;
	while (*place != queue)
		place = &(*place)->next_of_group;
	*place = queue->next_of_group;
	queue->next_of_group = group->queues;
	group->queues = queue;
	queue->group = group;
	queue->consumers = group->size;
	queue->is_inline = false;
}

/*
 * New workers also run the stages after @row. Limit each of those to the @count of threads that it
 * had, so that only the named stage gains workers.
 */
/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it. */
static int followers_limit(struct model *model, const struct model_row *row, unsigned int count,
			   int depth)
{
	int err = 0;

	for (const struct model_exit *exit = row->exits; exit && !err && depth; exit = exit->next) {
		struct model_stage *stage = exit->to->stage;

		if (exit->queue || exit->is_call || stage->holds || stage->lock ||
		    stage->has_workers)
			continue;
		stage->lock = model_add_resource(model, count);
		err = stage->lock ? followers_limit(model, exit->to, count, depth - 1) : -ENOMEM;
	}
	return err;
}

/*
 * Let @workers take the frames that go through @exit. If the stage had no queue, it gets a short
 * one, which is kept in *@added. Returns 0 or -ENOMEM.
 */
static int exit_give_workers(struct model *model, const struct model_row *from,
			     struct model_exit *exit, struct thread_group *workers,
			     struct model_queue **added)
{
	struct model_stage *stage = exit->to->stage;
	struct model_queue *queue = exit->queue ?: from->queue;
	unsigned int threads = MAX(exit->to->state.entry ? exit->to->state.entry->consumers : 1, 1);

	if (queue) {
		queue_move(queue, workers);
		return stage->own_time ? followers_limit(model, exit->to, threads, HOP_MAX_STEPS) :
					 0;
	}
	*added = *added ?: model_add_queue(model, stage, workers);
	if (!*added)
		return -ENOMEM;
	(*added)->consumers = (*added)->capacity = workers->size;
	(*added)->is_known = (*added)->is_handover = true;
	exit->queue = *added;
	if (stage->rows->next_of_stage)
		threads = MAX(threads, stage->node->stage->stream_rows.count);
	return followers_limit(model, exit->to, threads, HOP_MAX_STEPS);
}

static int stage_give_workers(struct model *model, struct model_stage *stage, unsigned int count)
{
	struct thread_group *workers = model_add_group(model, count);
	struct model_queue *added = NULL;
	int err = workers ? 0 : -ENOMEM;

	for (struct model_row *row = model->rows; row && !err; row = row->next) {
		if (row->stage == stage && (row->queue || row->source_queue))
			queue_move(row->queue ?: row->source_queue, workers);
		for (struct model_exit *exit = row->exits; exit && !err; exit = exit->next)
			if (exit->to->stage == stage && row->stage != stage && !stage->holds)
				err = exit_give_workers(model, row, exit, workers, &added);
	}
	return err;
}

static const struct thread_group *stage_group(const struct model_stage *stage)
{
	return stage->rows->state.entry ? stage->rows->state.entry->group : NULL;
}

/*
 * Whether new workers take frames at @stage. A module's processes may run on different threads, as
 * those of a Python program's producer and consumer do. The workers are for the threads of its
 * slowest process, and start at the first process that those run.
 */
static bool stage_starts_module(const struct model *model, const struct model_stage *stage,
				const struct what_if_change *change)
{
	const struct model_stage *other, *slowest = NULL, *first = NULL;

	for_each_model_stage(model, other)
		if (are_one_module(stage, other) && stage_is_named(other, change) &&
		    (!slowest || stage_mean_work(other) > stage_mean_work(slowest)))
			slowest = other;
	for_each_model_stage(model, other)
		if (slowest && are_one_module(stage, other) && stage_is_named(other, change) &&
		    stage_group(other) == stage_group(slowest) &&
		    (!first || other->node->rank < first->node->rank))
			first = other;
	return stage == first;
}

static int stage_set_workers(struct model *model, struct model_stage *stage,
			     const struct what_if_change *change, struct prediction *prediction)
{
	if (!stage_starts_module(model, stage, change))
		return 0;
	if (!stage->rows->is_called)
		return stage_give_workers(model, stage, (unsigned int)change->value);
	if (stage->is_service)
		stage->lock->count = (unsigned int)change->value;
	else
		prediction_refuse(
			prediction,
			"%s runs inside another stage, which waits for it. Give that one the workers.",
			stage_module(stage));
	return 0;
}

static int change_apply(struct model *model, const struct what_if_change *change,
			struct prediction *prediction)
{
	struct model_stage *stage;
	bool found = false;
	int err = 0;

	for_each_model_stage(model, stage)
		stage->has_workers |=
			change->kind == WHAT_IF_WORKERS && stage_is_named(stage, change);
	for_each_model_stage(model, stage) {
		if (err || *prediction->refusal || !stage_is_named(stage, change))
			continue;
		found = true;
		if (change->kind == WHAT_IF_SPEED) {
			stage->factor /= change->value;
			stage->fixed /= change->value;
		} else if (change->kind == WHAT_IF_TIME) {
			stage->fixed = change->value * stage_share(model, stage, change) *
				       stage_calls_for_frame(stage);
		} else {
			err = stage_set_workers(model, stage, change, prediction);
		}
	}
	if (!found)
		prediction_refuse(
			prediction,
			"%s did no work on a frame here. A queue only holds frames: name the stage after it.",
			change->stage);
	return err;
}

int model_apply_changes(struct model *model, const struct what_if_request *request,
			struct prediction *prediction)
{
	int err = 0;

	for (size_t i = 0; i < request->count && !err && !*prediction->refusal; i++)
		err = change_apply(model, &request->changes[i], prediction);
	return err;
}
