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
	struct table first_takers; /* by the address of the place for a queue */
	struct table queues, joins, takers; /* by hashes of what they belong to */
};

/* One time that a thread got a frame. */
struct take {
	struct model_queue **queue; /* where the lane or the exit keeps it */
	struct model_lane *lane; /* that the frame is in until then */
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
	struct model_thread *first = table_get(&grouping->first_takers, (uintptr_t)take->queue);

	if (!thread)
		return -ENOMEM;
	if (!first)
		return table_put(&grouping->first_takers, (uintptr_t)take->queue, thread);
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

/* The streams of a stage share a queue, unless other threads take them or each has its own turn. */
static int take_find_queue(struct grouping *grouping, const struct take *take)
{
	struct thread_group *group = thread_of(grouping->model, take->thread)->group;
	bool is_own = take->is_source || (take->rule && take->rule->each);
	uint64_t key = hash_mix(hash_mix((uintptr_t)take->stage, (uintptr_t)group),
				is_own ? (uintptr_t)take->queue : (uintptr_t)take->lane->stage);
	struct model_queue *queue = table_get(&grouping->queues, key);

	*take->queue = queue;
	if (queue)
		return 0;
	queue = *take->queue = model_add_queue(grouping->model, take->stage, group);
	if (!queue || table_put(&grouping->queues, key, queue))
		return -ENOMEM;
	queue->source = take->is_source ? take->lane : NULL;
	queue->is_handover = !take->is_source && take->queue != &take->lane->queue;
	queue->is_inline = take->is_inline;
	return take->rule ? queue_join(grouping, queue, take->rule) : 0;
}

static int take_count(struct grouping *grouping, const struct take *take)
{
	int err = *take->queue ? 0 : take_find_queue(grouping, take);
	uint64_t key = hash_mix((uintptr_t)*take->queue, take->thread);

	if (err || table_get(&grouping->takers, key))
		return err;
	(*take->queue)->takers++;
	return table_put(&grouping->takers, key, grouping);
}

static const struct join_rule *lane_join_rule(const struct model_lane *lane)
{
	static const struct join_rule interleave = { JOIN_INTERLEAVE, .each = true };

	for (const struct model_exit *exit = lane->exits; exit; exit = exit->next)
		if (exit->joins)
			return &exit->to->stage->join;
	return lane->stage->interleaves ? &interleave : NULL;
}

static int takes_visit(struct grouping *grouping,
		       int (*visit)(struct grouping *grouping, const struct take *take))
{
	const struct transition *transition;
	struct model *model = grouping->model;
	const struct sample *sample;
	int err = 0;

	for_each_sample(model, sample)
	{
		struct model_lane *lane = sample->lane;

		if (!err && lane->is_source)
			err = visit(grouping,
				    &(struct take){ &lane->feed, lane, lane->stage,
						    .thread = sample->thread, .is_source = true });
		if (!err && sample->taker)
			err = visit(grouping,
				    &(struct take){ &lane->queue, lane, lane->stage,
						    lane_join_rule(lane), sample->taker });
	}
	for_each_transition(model, transition)
	{
		struct model_lane *from = transition->from->lane, *to = transition->to->lane;
		struct model_exit *exit = transition->exit;

		if (!err && !from->stage->holds && (exit->crosses || exit->joins))
			err = visit(grouping, &(struct take){ &exit->queue, from, to->stage,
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
static void lane_find_takers(const struct model_lane *lane)
{
	const struct join_rule *rule = lane_join_rule(lane);
	bool is_seen = false;

	for (size_t i = 0; i < lane->count && !(rule && rule->kind == JOIN_INTERLEAVE); i++) {
		struct sample *sample = lane->samples[i];

		sample->taker = sample->child ? sample->child->thread : 0;
		is_seen |= sample->taker;
	}
	for (size_t i = 0; i < lane->count && !is_seen; i++)
		lane->samples[i]->taker = stage_pseudo_thread(lane->stage);
}

/* A stage that others call on its own threads serves as many at a time as it has of those. */
static int services_find(struct grouping *grouping)
{
	const struct transition *transition;
	struct model *model = grouping->model;

	for_each_transition(model, transition)
	{
		struct model_stage *stage = transition->to->lane->stage;
		uint64_t key = hash_mix((uintptr_t)stage, transition->to->thread);

		if (!transition->exit->is_call || stage->overlaps ||
		    2 * transition->exit->crossings < transition->exit->count ||
		    table_get(&grouping->takers, key))
			continue;
		stage->lock = stage->lock ?: model_add_resource(model, 0);
		if (!stage->lock || table_put(&grouping->takers, key, grouping))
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
	struct sample *sample;
	int err;

	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next)
		if (lane->stage->holds)
			lane_find_takers(lane);
	err = takes_visit(&grouping, take_unite) ?: groups_make(model);
	err = err ?: takes_visit(&grouping, take_count) ?: services_find(&grouping);
	for_each_sample(model, sample) sample->put = sample->lane->queue;
	for_each_transition(model,
			    transition) if (transition->exit->queue && transition->exit->crosses)
		transition->from->put = transition->exit->queue;
	table_release(&grouping.first_takers);
	table_release(&grouping.queues);
	table_release(&grouping.joins);
	table_release(&grouping.takers);
	return err;
}
