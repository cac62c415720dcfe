// SPDX-License-Identifier: MIT
/*
 * A thread gets a frame at a source, from a stage that holds it, or from a hand-over that is no
 * stage. It then runs each next stage itself, up to the next of those. Threads that get frames at
 * the same place are a group.
 */
#include "analysis/what_if/threads.h"

#include <errno.h>

struct grouping {
	struct model *model;
	struct table first_consumers; /* by the address of the pointer to the queue */
	struct table queues, joins, consumers; /* by hashes of what they belong to */
};

/* One time that a thread got a frame. */
struct take {
	struct model_queue **queue; /* where the row or the exit keeps its queue */
	struct model_row *row; /* the row that the frame was in until then */
	struct model_stage *stage;
	const struct join_rule *rule; /* or NULL */
	uint32_t thread;
	bool is_source, is_inline;
};

struct thread_group *model_add_group(struct model *model, unsigned int size)
{
	struct thread_group *group = model_alloc(model, struct thread_group, 1);

	if (!group)
		return NULL;
	*group = (struct thread_group){ .size = size, .next = model->groups };
	return model->groups = group;
}

struct model_queue *model_add_queue(struct model *model, struct model_stage *stage,
				    struct thread_group *group)
{
	struct model_queue *queue = group ? model_alloc(model, struct model_queue, 1) : NULL;

	if (!queue)
		return NULL;
	*queue = (struct model_queue){ .stage = stage,
				       .group = group,
				       .next = model->queues,
				       .next_of_group = group->queues };
	return model->queues = group->queues = queue;
}

struct resource *model_add_resource(struct model *model, unsigned int count)
{
	struct resource *resource = model_alloc(model, struct resource, 1);

	if (!resource)
		return NULL;
	*resource = (struct resource){ .count = count, .next = model->resources };
	return model->resources = resource;
}

static struct model_thread *thread_for(struct model *model, uint32_t id)
{
	struct model_thread *thread = thread_of(model, id);

	if (thread)
		return thread;
	thread = model_alloc(model, struct model_thread, 1);
	if (!thread || table_put(&model->threads, id, thread))
		return NULL;
	thread->id = id;
	return thread->peer = thread;
}

static struct model_thread *thread_root(struct model_thread *thread)
{
	while (thread->peer != thread)
		thread = thread->peer = thread->peer->peer;
	return thread;
}

static int take_unite(struct grouping *grouping, const struct take *take)
{
	struct model_thread *thread = thread_for(grouping->model, take->thread);
	struct model_thread *first = table_get(&grouping->first_consumers, (uintptr_t)take->queue);

	if (!thread)
		return -ENOMEM;
	if (!first)
		return table_put(&grouping->first_consumers, (uintptr_t)take->queue, thread);
	thread_root(thread)->peer = thread_root(first);
	return 0;
}

static int groups_make(struct model *model)
{
	struct model_thread *thread;

	table_for_each(&model->threads, thread) {
		struct model_thread *root = thread_root(thread);

		root->group = root->group ?: model_add_group(model, 0);
		if (!root->group)
			return -ENOMEM;
		thread->group = root->group;
		thread->group->size++;
	}
	return 0;
}

static int queue_join(struct grouping *grouping, struct model_queue *queue,
		      const struct join_rule *rule)
{
	uint64_t key = hash_mix((uintptr_t)queue->stage, (uintptr_t)queue->group);
	struct join *join = table_get(&grouping->joins, key);

	if (!join) {
		join = model_alloc(grouping->model, struct join, 1);
		if (!join || table_put(&grouping->joins, key, join))
			return -ENOMEM;
		join->rule = *rule;
	}
	queue->join = join;
	queue->next_of_join = join->queues;
	join->queues = queue;
	return 0;
}

/*
 * The streams of a stage share one queue, unless different threads take them, or the stage waits
 * for a frame of each.
 */
static int take_find_queue(struct grouping *grouping, const struct take *take)
{
	struct thread_group *group = thread_of(grouping->model, take->thread)->group;
	bool is_own = take->is_source || (take->rule && take->rule->each);
	uint64_t key = hash_mix(hash_mix((uintptr_t)take->stage, (uintptr_t)group),
				is_own ? (uintptr_t)take->queue : (uintptr_t)take->row->stage);
	struct model_queue *queue = table_get(&grouping->queues, key);

	*take->queue = queue;
	if (queue)
		return 0;
	queue = *take->queue = model_add_queue(grouping->model, take->stage, group);
	if (!queue || table_put(&grouping->queues, key, queue))
		return -ENOMEM;
	queue->source = take->is_source ? take->row : NULL;
	queue->is_handover = !take->is_source && take->queue != &take->row->queue;
	queue->is_inline = take->is_inline;
	return take->rule ? queue_join(grouping, queue, take->rule) : 0;
}

static int take_count(struct grouping *grouping, const struct take *take)
{
	int err = *take->queue ? 0 : take_find_queue(grouping, take);
	uint64_t key = hash_mix((uintptr_t)*take->queue, take->thread);

	if (err || table_get(&grouping->consumers, key))
		return err;
	(*take->queue)->consumers++;
	return table_put(&grouping->consumers, key, grouping);
}

static const struct join_rule *row_join_rule(const struct model_row *row)
{
	static const struct join_rule interleave = { JOIN_INTERLEAVE, .each = true };

	for (const struct model_exit *exit = row->exits; exit; exit = exit->next)
		if (exit->joins)
			return &exit->to->stage->join;
	return row->stage->interleaves ? &interleave : NULL;
}

static int takes_walk(struct grouping *grouping,
		      int (*action)(struct grouping *grouping, const struct take *take))
{
	const struct transition *transition;
	struct model *model = grouping->model;
	const struct model_visit *visit;
	int err = 0;

	for_each_visit(model, visit) {
		struct model_row *row = visit->row;

		if (!err && row->is_source)
			err = action(grouping,
				     &(struct take){ &row->source_queue, row, row->stage,
						     .thread = visit->thread, .is_source = true });
		if (!err && visit->consumer)
			err = action(grouping,
				     &(struct take){ &row->queue, row, row->stage,
						     row_join_rule(row), visit->consumer });
	}
	for_each_transition(model, transition) {
		struct model_row *from = transition->from->row, *to = transition->to->row;
		struct model_exit *exit = transition->exit;

		if (!err && !from->stage->holds && (exit->crosses || exit->joins))
			err = action(grouping,
				     &(struct take){ &exit->queue, from, to->stage,
						     exit->joins ? &to->stage->join : NULL,
						     transition->to->thread,
						     .is_inline = !exit->crosses });
	}
	return err;
}

/*
 * The thread that takes a frame out of a stage is the one that begins the next. A muxer has no
 * thread of its own, and borrows that of whichever input came last.
 */
static void row_find_consumers(const struct model_row *row)
{
	const struct join_rule *rule = row_join_rule(row);
	bool is_seen = false;

	for (size_t i = 0; i < row->count && !(rule && rule->kind == JOIN_INTERLEAVE); i++) {
		struct model_visit *visit = row->visits[i];

		visit->consumer = visit->child ? visit->child->thread : 0;
		is_seen |= visit->consumer;
	}
	for (size_t i = 0; i < row->count && !is_seen; i++)
		row->visits[i]->consumer = stage_pseudo_thread(row->stage);
}

/* A stage that others call, and that runs on its own threads, serves one call on each of those. */
static int services_find(struct grouping *grouping)
{
	const struct transition *transition;
	struct model *model = grouping->model;

	for_each_transition(model, transition) {
		struct model_stage *stage = transition->to->row->stage;
		uint64_t key = hash_mix((uintptr_t)stage, transition->to->thread);

		if (!transition->exit->is_call || stage->overlaps ||
		    2 * transition->exit->crossings < transition->exit->count ||
		    table_get(&grouping->consumers, key))
			continue;
		stage->lock = stage->lock ?: model_add_resource(model, 0);
		if (!stage->lock || table_put(&grouping->consumers, key, grouping))
			return -ENOMEM;
		stage->lock->count++;
		stage->is_service = true;
	}
	return 0;
}

int model_find_threads(struct model *model)
{
	struct grouping grouping = { .model = model };
	const struct transition *transition;
	struct model_visit *visit;
	int err;

	for (const struct model_row *row = model->rows; row; row = row->next)
		if (row->stage->holds)
			row_find_consumers(row);
	err = takes_walk(&grouping, take_unite) ?: groups_make(model);
	err = err ?: takes_walk(&grouping, take_count) ?: services_find(&grouping);
	for_each_visit(model, visit)
		visit->put = visit->row->queue;
	for_each_transition(model, transition)
		if (transition->exit->queue && transition->exit->crosses)
			transition->from->put = transition->exit->queue;
	table_release(&grouping.first_consumers);
	table_release(&grouping.queues);
	table_release(&grouping.joins);
	table_release(&grouping.consumers);
	return err;
}
