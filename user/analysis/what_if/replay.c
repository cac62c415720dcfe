// SPDX-License-Identifier: MIT
/*
 * A discrete-event simulation. A runner stands for a thread. It has a stack of visits to make, and
 * goes through the phases of the top one until it has to wait. Those that compute share the cores
 * equally.
 */
#include "analysis/what_if/replay.h"

#include <errno.h>
#include <string.h>

#include "base/heap.h"

/* A camera keeps so many frames for a reader that is late, and then leaves some out. */
#define SOURCE_BUFFERS 4
/* A visit is replayed within so many of those that were recorded at that time. */
#define NEIGHBOURS 6U
#define MAX_COPIES 1024
#define BLOCK_NODES 1024
#define MAX_NODES (1U << 18)
#define GOLDEN_RATIO 0.6180339887498949

struct model_frame {
	double birth, stamp, duration;
	double delivered; /* or -infinite */
	unsigned int references;
	bool counts; /* it is a source's frame, and neither a piece nor a mix */
	struct item *parts; /* of a mix */
	const struct model_stage *pool; /* whose buffer it has, or NULL */
};

/* A frame on its way to or through a lane. */
struct item {
	struct model_frame *frame;
	struct model_lane *lane;
	struct item *next; /* of its batch */
	struct item *behind; /* in a queue */
	double ready;
};

enum phase_of_visit {
	VISIT_ARRIVE,
	VISIT_PUT,
	VISIT_POOL,
	VISIT_UNLOCKED_WORK,
	VISIT_LOCK,
	VISIT_COMPUTE,
	VISIT_BLOCK,
	VISIT_CLOCK,
	VISIT_LEAVE,
	VISIT_UNLOCK,
};

struct model_visit {
	struct item *items;
	struct model_queue *queue; /* to put them in */
	struct resource *lock;
	struct model_visit *below;
	double work;
	double computing; /* the part of that which it has yet to spend on a CPU */
	enum phase_of_visit phase;
};

union replay_node {
	struct model_frame frame;
	struct item item;
	struct model_visit visit;
	union replay_node *next_free;
};

struct runner {
	struct thread_group *group;
	struct model_queue *entry; /* where it got the frames that it is on */
	struct model_visit *visit;
	struct model_frame *borrowed; /* whose buffer it is to give back, or NULL */
	struct runner *next; /* of those that are idle, or that wait for the same */
	double since;
	double *wait; /* what that time is added to, or NULL */
	double demand; /* while it computes */
	bool is_busy; /* since @since */
	struct model_lane *lane; /* that the time is for, or NULL */
	bool is_unmarked;
};

enum timer {
	TIMER_RUNNER,
	TIMER_GROUP,
};

struct replay {
	struct model *model;
	struct replay_result *result;
	struct allocations memory;
	union replay_node *free_nodes;
	size_t node_count, steps;
	struct heap timers; /* the order's lowest bit is an enum timer */
	struct heap computing; /* by the progress at which each is done */
	uint64_t order;
	double now, progress, load;
	double warm_up, measured_from, end;
};

/* NULL without memory, and the run then ends after this step. */
static union replay_node *node_new(struct replay *replay)
{
	union replay_node *node = replay->free_nodes;

	if (!node) {
		node = allocations_own(&replay->memory, malloc(BLOCK_NODES * sizeof(*node)));
		if (!node)
			return NULL;
		for (size_t i = 0; i < BLOCK_NODES; i++)
			node[i].next_free = i + 1 < BLOCK_NODES ? &node[i + 1] : NULL;
	}
	replay->free_nodes = node->next_free;
	replay->node_count++;
	return memset(node, 0, sizeof(*node));
}

static void node_free(struct replay *replay, void *memory)
{
	union replay_node *node = memory;

	node->next_free = replay->free_nodes;
	replay->free_nodes = node;
	replay->node_count--;
}

static void heap_add(struct replay *replay, struct heap *heap, double time, enum timer timer,
		     void *subject)
{
	struct heap_entry entry = { (int64_t)ceil(MIN(time, (double)EVENT_TIME_LIMIT)),
				    ++replay->order << 1 | timer, (uintptr_t)subject };

	replay->memory.failed |= heap_push(heap, entry) != 0;
}

static void group_wake(struct replay *replay, struct thread_group *group, double time)
{
	heap_add(replay, &replay->timers, time, TIMER_GROUP, group);
}

static bool is_measuring(const struct replay *replay)
{
	return replay->now >= replay->measured_from;
}

static void waiters_add(struct runner **first, struct runner **last, struct runner *runner)
{
	runner->next = NULL;
	*(*first ? &(*last)->next : first) = runner;
	*last = runner;
}

/* Gives whether it has it now. Otherwise it is resumed when it has. */
static bool resource_take(struct resource *resource, struct runner *runner)
{
	if (resource->taken < resource->count) {
		resource->taken++;
		return true;
	}
	waiters_add(&resource->waiters, &resource->last_waiter, runner);
	return false;
}

static void resource_give(struct replay *replay, struct resource *resource)
{
	struct runner *next = resource->waiters;

	if (!next) {
		resource->taken--;
		return;
	}
	resource->waiters = next->next;
	heap_add(replay, &replay->timers, replay->now, TIMER_RUNNER, next);
}

static void frame_return_buffer(struct replay *replay, struct model_frame *frame)
{
	if (frame->pool)
		resource_give(replay, frame->pool->pool);
	frame->pool = NULL;
}

static struct item *item_new(struct replay *replay, struct model_frame *frame,
			     struct model_lane *lane)
{
	union replay_node *node = frame ? node_new(replay) : NULL;

	if (!node)
		return NULL;
	frame->references++;
	node->item = (struct item){ .frame = frame, .lane = lane };
	return &node->item;
}

static struct model_frame *frame_new(struct replay *replay, double stamp, bool counts)
{
	union replay_node *node = node_new(replay);

	if (!node)
		return NULL;
	node->frame = (struct model_frame){ replay->now, stamp, .delivered = -INFINITY,
					    .counts = counts };
	return &node->frame;
}

static struct model_frame *frame_derive(struct replay *replay, const struct model_frame *from,
					bool counts)
{
	struct model_frame *frame = frame_new(replay, from->stamp, counts);

	if (!frame)
		return NULL;
	frame->birth = from->birth;
	frame->duration = from->duration;
	return frame;
}

/* Gives the items that it was made from, if that was its last reference. */
static struct item *frame_put(struct replay *replay, struct model_frame *frame)
{
	struct outcome *outcome = &replay->result->outcome;
	struct item *parts = frame->parts;

	if (--frame->references)
		return NULL;
	frame_return_buffer(replay, frame);
	for (struct item *part = parts; part; part = part->next)
		part->frame->delivered = MAX(part->frame->delivered, frame->delivered);
	if (frame->counts && is_measuring(replay)) {
		if (isfinite(frame->delivered)) {
			ticks_add(&outcome->delivered, frame->delivered);
			mean_add(&outcome->latency, frame->delivered - frame->birth);
		} else {
			outcome->dropped++;
		}
	}
	node_free(replay, frame);
	return parts;
}

static struct item *items_join(struct item *first, struct item *then)
{
	struct item **end = &first;

	while (*end)
		end = &(*end)->next;
	*end = then;
	return first;
}

static void items_free(struct replay *replay, struct item *items)
{
	while (items) {
		struct item *item = items;

		items = items_join(frame_put(replay, item->frame), item->next);
		node_free(replay, item);
	}
}

static void visit_push(struct replay *replay, struct model_visit **place, struct item *items,
		       enum phase_of_visit phase, struct model_queue *queue)
{
	union replay_node *node = items ? node_new(replay) : NULL;

	if (!node)
		return;
	node->visit = (struct model_visit){
		.items = items, .queue = queue, .below = *place, .phase = phase
	};
	*place = &node->visit;
}

static void visit_pop(struct replay *replay, struct runner *runner)
{
	struct model_visit *visit = runner->visit;

	runner->visit = visit->below;
	node_free(replay, visit);
}

/*
 * The next recorded visit. A file's frames cost what they did, in their order. Otherwise it is one
 * from about this time, since a stage may have been slow for only a part of the recording.
 */
static double lane_next_work(struct replay *replay, struct model_lane *lane)
{
	const struct model *model = replay->model;
	const struct model_stage *stage = lane->stage;
	struct lane_state *state = &lane->state;
	size_t count = lane->timed_count;
	double work;

	if (!isnan(stage->fixed))
		return stage->fixed;
	if (!count)
		return 0;
	if (model->is_live || !model->drains) {
		double time =
			fmod(replay->now + ceil(replay->warm_up / model->length) * model->length -
				     replay->warm_up,
			     model->length);

		if (state->nearest && lane->timed[state->nearest - 1]->begin > time)
			state->nearest = 0;
		while (state->nearest < count && lane->timed[state->nearest]->begin < time)
			state->nearest++;
		if (state->cursor >= MIN(state->nearest + NEIGHBOURS, count) ||
		    state->cursor + NEIGHBOURS < state->nearest)
			state->cursor = state->nearest - MIN(state->nearest, NEIGHBOURS);
	}
	work = lane->timed[state->cursor++ % count]->work * (1 - stage->contention);
	work *= stage->wakeup_share + (1 - stage->wakeup_share) * stage->factor;
	/* A stage that reports its own time gives all of it with the frames that come out. */
	return stage->own_time && !stage->holds ? work * lane->kept * (1 + lane->copies) : work;
}

static void queue_append(struct replay *replay, struct model_queue *queue, struct item *items)
{
	struct queue_state *state = &queue->state;
	const struct model_stage *stage = queue->stage;

	items->ready = replay->now;
	if (!queue->is_handover)
		items->ready += stage->only_delays ? lane_next_work(replay, items->lane) :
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

/* Gives whether its runner can go on. */
static bool queue_put(struct replay *replay, struct model_queue *queue, struct runner *runner)
{
	struct item *items = runner->visit->items;

	if (queue->state.length >= queue->capacity) {
		if (queue->policy == POLICY_WAITS) {
			waiters_add(&queue->state.waiters, &queue->state.last_waiter, runner);
			return false;
		}
		replay->result->overflows += is_measuring(replay);
		items_free(replay,
			   queue->policy == POLICY_DROPS_OLDEST ? queue_remove(queue) : items);
	}
	if (queue->state.length < queue->capacity)
		queue_append(replay, queue, items);
	visit_pop(replay, runner);
	return true;
}

static struct item *queue_take(struct replay *replay, struct model_queue *queue)
{
	struct runner *waiter = queue->state.waiters;
	struct item *items = queue_remove(queue);

	if (waiter) {
		queue->state.waiters = waiter->next;
		queue_put(replay, queue, waiter);
		heap_add(replay, &replay->timers, replay->now, TIMER_RUNNER, waiter);
	}
	return items;
}

/* When its frame number @index is due, or infinite if it gives no such frame. */
static double source_due(const struct replay *replay, const struct model_lane *lane, size_t index)
{
	const struct model *model = replay->model;
	double first = MAX(sample_start(lane->samples[0]), 0),
	       due = first + (double)index * lane->period;

	if (lane->pace == PACE_FREE)
		return model->drains && replay->warm_up <= 0 && index >= lane->count ? INFINITY : 0;
	if (lane->pace == PACE_RECORDED && (replay->warm_up > 0 || index < lane->count)) {
		size_t round = index / lane->count;

		due = sample_start(lane->samples[index % lane->count]) +
		      (double)round *
			      MAX((double)lane->count * lane->period, model->length - lane->period);
	} else if (lane->pace == PACE_RECORDED) {
		return INFINITY;
	}
	return due <= replay->warm_up + model->length ? due : INFINITY;
}

static struct item *source_take(struct replay *replay, struct model_lane *lane)
{
	struct lane_state *state = &lane->state;
	double stamp = (double)state->given *
		       (lane->frame_time ?: replay->model->length / (double)lane->count);
	struct model_frame *frame;

	while (lane->pace != PACE_FREE && replay->steps &&
	       state->due < replay->now - SOURCE_BUFFERS * lane->period &&
	       source_due(replay, lane, state->given + 1) <= replay->now) {
		state->due = source_due(replay, lane, ++state->given);
		replay->result->missed += is_measuring(replay);
		replay->steps--;
	}
	if (lane->pace != PACE_FREE)
		stamp = state->due;
	state->due = source_due(replay, lane, ++state->given);
	if (isfinite(state->due) && state->due > replay->now)
		group_wake(replay, lane->feed->group, state->due);
	frame = frame_new(replay, stamp, lane->starts_frames);
	if (frame && !lane->has_pieces)
		frame->duration = lane->period;
	return item_new(replay, frame, lane);
}

static unsigned int join_length(const struct join *join)
{
	unsigned int frames = 0;

	for (const struct model_queue *queue = join->queues; queue; queue = queue->next_of_join)
		frames += queue->state.length;
	return frames;
}

static bool join_has_each(const struct join *join)
{
	for (const struct model_queue *queue = join->queues; queue; queue = queue->next_of_join)
		if (!queue->state.length)
			return false;
	return true;
}

/* The queue whose first frame has the earliest timestamp. */
static struct model_queue *join_earliest(const struct join *join)
{
	struct model_queue *earliest = NULL;

	for (struct model_queue *queue = join->queues; queue; queue = queue->next_of_join)
		if (queue->state.first &&
		    (!earliest ||
		     queue->state.first->frame->stamp < earliest->state.first->frame->stamp))
			earliest = queue;
	return earliest;
}

/* A mixer takes of each input the latest frame that is not ahead of all the others' first. */
static void join_discard(struct replay *replay, const struct join *join)
{
	struct model_queue *queue;
	double stamp = -INFINITY;

	for (queue = join->queues; queue; queue = queue->next_of_join)
		if (queue->state.first)
			stamp = MAX(stamp, queue->state.first->frame->stamp);
	for (queue = join->queues; queue; queue = queue->next_of_join)
		while (queue->state.first && queue->state.first->behind &&
		       queue->state.first->behind->frame->stamp <= stamp)
			items_free(replay, queue_take(replay, queue));
}

/* Whether the first frame of @queue ends before the picture that the mixer makes next. */
static bool mixer_input_is_late(const struct join *join, const struct model_queue *queue)
{
	const struct model_frame *frame = queue->state.first ? queue->state.first->frame : NULL;

	return frame && frame->stamp + MAX(frame->duration, join->rule.period) <= join->stamp;
}

static void mixer_move_to(struct replay *replay, struct join *join, double stamp)
{
	join->stamp = stamp;
	join->due = stamp + join->rule.timeout;
	group_wake(replay, join->queues->group, join->due);
}

/*
 * This follows GstVideoAggregator. It looks at its inputs when each has a frame, or at the timeout.
 * A late frame that it finds then is kept for the next picture, in case no newer one comes. A late
 * frame that it finds while it still waits for another input is dropped.
 */
static bool mixer_is_ready(struct replay *replay, struct join *join)
{
	if (isnan(join->stamp) && join_length(join))
		mixer_move_to(replay, join, join_earliest(join)->state.first->frame->stamp);
	if (isnan(join->stamp) ||
	    (join->stamp > replay->warm_up + replay->model->length && !join_length(join)))
		return false;
	for (bool any_late = true; any_late;) {
		bool looks = join_has_each(join) || replay->now >= join->due;

		any_late = false;
		for (struct model_queue *queue = join->queues; queue; queue = queue->next_of_join) {
			if (!mixer_input_is_late(join, queue))
				continue;
			any_late = true;
			items_free(replay, looks ? queue->state.late : queue_take(replay, queue));
			if (looks)
				queue->state.late = queue_take(replay, queue);
		}
	}
	return join_has_each(join) || replay->now >= join->due;
}

/* Gives the new frames that go into the next picture. There may be none. */
static struct item *mixer_take_inputs(struct replay *replay, struct join *join)
{
	struct item *items = NULL;

	for (struct model_queue *queue = join->queues; queue; queue = queue->next_of_join) {
		struct queue_state *state = &queue->state;

		if (state->first && state->first->frame->stamp < join->stamp + join->rule.period) {
			items_free(replay, state->late);
			state->late = queue_take(replay, queue);
		}
		items = items_join(state->late, items);
		state->late = NULL;
	}
	mixer_move_to(replay, join, join->stamp + join->rule.period);
	return items;
}

static bool join_is_ready(struct replay *replay, struct join *join)
{
	if (join->rule.kind == JOIN_LIVE_MIX)
		return mixer_is_ready(replay, join);
	if (join->rule.period > 0 && replay->now >= join->due && join_length(join))
		return true;
	return join->rule.each ? join_has_each(join) : join_length(join) >= join->rule.size;
}

/* One new frame, which stands for all of @parts until it is through. */
static struct item *items_mix(struct replay *replay, struct item *parts)
{
	struct model_lane *lane = parts->lane;
	struct item *mix =
		item_new(replay,
			 frame_derive(replay, parts->frame,
				      lane->starts_frames && lane->stage->join.kind == JOIN_MIX),
			 lane);

	if (!mix)
		return NULL;
	mix->frame->parts = parts;
	for (; parts; parts = parts->next)
		mix->frame->birth = MIN(mix->frame->birth, parts->frame->birth);
	return mix;
}

/* With no new frames it repeats the last picture, which costs the later stages just as much. */
static struct item *mixer_take(struct replay *replay, struct join *join)
{
	double stamp = join->stamp;
	struct item *parts = mixer_take_inputs(replay, join);
	struct item *mix = parts ? items_mix(replay, parts) :
				   item_new(replay, frame_new(replay, stamp, false),
					    join->queues->stage->lanes);

	if (mix)
		mix->frame->stamp = stamp;
	return mix;
}

static struct item *join_take(struct replay *replay, struct join *join, struct thread_group *group)
{
	const struct join_rule *rule = &join->rule;
	struct item *items = NULL;

	if (rule->kind == JOIN_LIVE_MIX)
		return mixer_take(replay, join);
	if (rule->kind == JOIN_INTERLEAVE)
		return queue_take(replay, join_earliest(join));
	if (rule->discards && rule->each)
		join_discard(replay, join);
	for (struct model_queue *queue = join->queues; rule->each && queue;
	     queue = queue->next_of_join)
		if (queue->state.first)
			items = items_join(queue_take(replay, queue), items);
	for (unsigned int i = 0; !rule->each && i < rule->size; i++)
		items = items_join(queue_take(replay, join_earliest(join)), items);
	if (rule->period > 0) {
		join->due = (replay->now - join->due < rule->period ? MIN(join->due, replay->now) :
								      replay->now) +
			    rule->period;
		group_wake(replay, group, join->due);
	}
	return rule->kind == JOIN_MIX && items ? items_mix(replay, items) : items;
}

/*
 * Since when it has had a frame to take, or infinite. What a thread has begun, it finishes first.
 */
static double queue_ready(struct replay *replay, const struct model_queue *queue)
{
	const struct model_lane *source = queue->source;

	if (queue->state.active >= queue->takers)
		return INFINITY;
	if (queue->join)
		return queue == queue->join->queues && join_is_ready(replay, queue->join) ?
			       -1 :
			       INFINITY;
	if (!source)
		return queue->state.first && queue->state.first->ready <= replay->now ?
			       queue->state.first->ready :
			       INFINITY;
	if (source->state.due > replay->now)
		return INFINITY;
	/* Sources without a pace that share a thread keep their proportions. */
	return source->pace == PACE_FREE ?
		       replay->now + (double)source->state.given / (double)source->count :
		       source->state.due;
}

/* Give the time since it last changed to what it was doing. */
static void runner_account(struct replay *replay, struct runner *runner)
{
	double time = replay->now - MAX(runner->since, replay->measured_from);
	struct thread_group *group = runner->group;

	if (time > 0 && runner->is_busy) {
		group->first = MIN(group->first, replay->now - time);
		group->last = replay->now;
		group->busy += time;
		runner->entry->state.busy += time;
	}
	if (time > 0 && runner->lane) {
		struct lane_state *state = &runner->lane->state;
		double waited = runner->demand > 0 ? MAX(time - runner->demand, 0) : 0;

		*(runner->is_unmarked ? &state->unmarked : &state->busy) += time;
		state->cpu_wait += waited;
		if (runner->demand > 0 && runner->lane->stage->contention > 0) {
			replay->result->cpu_work += time - waited;
			replay->result->cpu_wait += waited;
		}
	}
	if (time > 0 && runner->wait)
		*runner->wait += time;
	*runner = (struct runner){ runner->group, runner->entry, runner->visit, runner->borrowed,
				   .since = replay->now };
}

/* Gives whether it can go on at once. */
static bool runner_spend(struct replay *replay, struct runner *runner, struct model_lane *lane,
			 double time)
{
	if (time < 1)
		return true;
	runner->is_busy = true;
	runner->lane = lane;
	heap_add(replay, &replay->timers, replay->now + time, TIMER_RUNNER, runner);
	return false;
}

static bool runner_spend_unmarked(struct replay *replay, struct runner *runner,
				  struct model_lane *lane, double time)
{
	runner->is_unmarked = time >= 1;
	return runner_spend(replay, runner, lane, time);
}

static bool runner_compute(struct replay *replay, struct runner *runner, struct model_lane *lane,
			   double time)
{
	if (time < 1)
		return true;
	runner->is_busy = true;
	runner->lane = lane;
	runner->demand = time;
	replay->load += lane->stage->width;
	heap_add(replay, &replay->computing, replay->progress + time, TIMER_RUNNER, runner);
	return false;
}

/* A live pipeline's sinks wait out its latency. A file's wait for each timestamp in turn. */
static bool runner_wait_for_clock(struct replay *replay, struct runner *runner,
				  const struct item *item)
{
	const struct model *model = replay->model;
	struct model_lane *lane = item->lane;
	double due;

	if (!lane->stage->syncs)
		return true;
	if (model->is_live) {
		due = item->frame->birth +
		      (lane->stage->waits_for_clock ? mean_value(model->recorded.latency) : 0);
	} else {
		due = lane->state.clock_due ?: replay->now;
		lane->state.clock_due = due + lane->frame_time;
	}
	/* A sink shows a frame that is late by less than the frame's own duration. */
	if (stage_facts(lane->stage)->drops_late && is_measuring(replay) &&
	    replay->now > lane->frame_time + (model->is_live ?
						      item->frame->birth +
							      mean_value(model->recorded.latency) :
						      due)) {
		replay->result->late++;
		replay->result->late_sink = lane->stage;
	}
	if (due <= replay->now)
		return true;
	runner->wait = &replay->result->clock_wait;
	heap_add(replay, &replay->timers, due, TIMER_RUNNER, runner);
	return false;
}

/* How many frames it gives for @item: none if it drops that, and several if it adds copies. */
static long lane_outputs(const struct replay *replay, struct model_lane *lane,
			 const struct item *item)
{
	struct lane_state *state = &lane->state;
	double ticks = floor(item->frame->stamp * lane->rate), count;

	if (lane->rate > 0 && replay->model->is_live) {
		count = state->passed ? MAX(ticks - state->ticks, 0) : 1;
		state->ticks = MAX(state->ticks, ticks);
		return lround(MIN(count, lane->copies > 0 ? MAX_COPIES : 1));
	}
	count = ceil(lane->kept * (1 + lane->copies) - state->ahead - 1e-9);
	state->ahead += count - lane->kept * (1 + lane->copies);
	return lround(MIN(count, MAX_COPIES));
}

/* Gives the one that comes out as @item goes in, or NULL. */
static struct item *lane_hold(struct model_lane *lane, struct item *item)
{
	struct lane_state *state = &lane->state;

	item->behind = NULL;
	*(state->first_held ? &state->last_held->behind : &state->first_held) = item;
	state->last_held = item;
	if (state->held < lane->depth) {
		state->held++;
		return NULL;
	}
	item = state->first_held;
	state->first_held = item->behind;
	return item;
}

/* Add a visit for @item, after those from *@place up to @end. A batch that goes on stays one. */
static void visit_add(struct replay *replay, struct model_visit **place,
		      const struct model_visit *end, const struct model_exit *exit,
		      struct item *item)
{
	const struct model_stage *stage = exit->to->stage;

	for (; item && *place != end; place = &(*place)->below) {
		struct item *batch = (*place)->items;

		replay->steps -= replay->steps > 0;
		if (stage->batches && !(exit->joins && exit->queue) &&
		    batch->lane->stage == stage) {
			item->next = batch->next;
			batch->next = item;
			return;
		}
	}
	visit_push(replay, place, item, exit->queue ? VISIT_PUT : VISIT_ARRIVE, exit->queue);
}

/*
 * The exits lie side by side on a line, each as long as its ratio, and the frame takes those that
 * hold a whole number plus its offset. So all of a tee's are taken, and one of a router's.
 */
static void item_leave(struct replay *replay, struct runner *runner, const struct model_visit *end,
		       const struct item *item)
{
	struct model_lane *lane = item->lane;
	double position = fmod((double)lane->state.passed++ * GOLDEN_RATIO, 1);
	bool goes_on = lane->is_called;

	if (is_measuring(replay))
		ticks_add(&lane->stage->replayed, replay->now);
	for (const struct model_exit *exit = lane->exits; exit; exit = exit->next) {
		long count = lround(floor(position + exit->ratio) - floor(position));

		position += exit->ratio;
		goes_on |= count && !exit->is_call;
		while (count-- > 0 && replay->steps) {
			struct model_frame *frame = item->frame;

			if (lane->has_pieces && !exit->to->has_pieces)
				frame = frame_derive(replay, frame, exit->to->starts_frames);
			else if (exit->joins && !exit->queue &&
				 exit->to->stage->join.kind == JOIN_MIX)
				frame->counts = exit->to->starts_frames && frame->parts;
			visit_add(replay, &runner->visit, end, exit,
				  item_new(replay, frame, exit->to));
		}
	}
	/* A frame whose last stage waits for others is through when they are. */
	if (!goes_on || (lane->is_called && isfinite(item->frame->delivered)))
		item->frame->delivered = replay->now;
}

/* The visit stays on the stack, below those that it leads to. */
static void visit_leave(struct replay *replay, struct runner *runner, struct model_visit *visit)
{
	struct item *items = visit->items;

	if (items->lane->depth && !items->lane->state.flushes)
		items = lane_hold(items->lane, items);
	for (const struct item *item = items; item; item = item->next) {
		long count = item->lane->queue ? 1 : lane_outputs(replay, item->lane, item);

		if (count > 0)
			item_leave(replay, runner, visit, item);
		while (--count > 0 && replay->steps) {
			struct item *copy = item_new(
				replay, frame_derive(replay, item->frame, false), item->lane);

			if (copy)
				item_leave(replay, runner, visit, copy);
			items_free(replay, copy);
			replay->steps -= replay->steps > 0;
		}
	}
	items_free(replay, items);
}

static void visit_unlock(struct replay *replay, struct model_visit *visit)
{
	if (visit->lock)
		resource_give(replay, visit->lock);
	visit->lock = NULL;
}

static bool visit_take_buffer(struct replay *replay, struct runner *runner, struct item *item)
{
	const struct model_stage *stage = item->lane->stage;

	if (!stage->pool)
		return true;
	frame_return_buffer(replay, item->frame);
	if (resource_take(stage->pool, runner))
		return true;
	replay->result->pool = stage;
	runner->wait = &replay->result->pool_wait;
	return false;
}

/*
 * A stage that uses little CPU still has its waits for a CPU in its recorded times. This gives the
 * factor by which outside threads slow it, so that the replay does not add those waits again.
 */
static double stage_recorded_slowdown(const struct model *model, const struct model_stage *stage)
{
	return stage->contention > 0 || model->rivals <= 0 ?
		       1 :
		       MAX((stage->width + model->rivals) / model->cores, 1);
}

/* The CPU time that the visit needs while it has the stage's lock, if there is one. */
static double visit_computing(const struct model *model, const struct model_visit *visit,
			      const struct model_stage *stage)
{
	return visit->work * MIN(stage->cpu_share, (1 - stage->unlocked_share) /
							   stage_recorded_slowdown(model, stage));
}

/* With a lock that has time slices, it computes for one slice and then queues for the lock again.
 */
static bool visit_compute(struct replay *replay, struct runner *runner, struct model_visit *visit)
{
	double time =
		MIN(visit->computing, (visit->lock ? visit->lock->time_slice : 0) ?: INFINITY);

	visit->computing -= time;
	if (visit->computing > 0)
		visit->phase = VISIT_LOCK;
	return runner_compute(replay, runner, visit->items->lane, time);
}

/* Go through one phase of the top visit. Gives whether the runner can go on at once. */
static bool runner_step(struct replay *replay, struct runner *runner)
{
	struct model_visit *visit = runner->visit;
	struct model_lane *lane = visit->phase == VISIT_UNLOCK ? NULL : visit->items->lane;
	const struct model_stage *stage = lane ? lane->stage : NULL;

	if (!lane) {
		visit_unlock(replay, visit);
		visit_pop(replay, runner);
		return true;
	}
	switch (visit->phase++) {
	case VISIT_ARRIVE:
		visit->queue = lane->queue;
		visit->phase = lane->queue ? VISIT_PUT : VISIT_POOL;
		if (lane->queue && !lane_outputs(replay, lane, visit->items)) {
			items_free(replay, visit->items);
			visit_pop(replay, runner);
			return true;
		}
		lane->state.entry = runner->entry;
		return runner_spend_unmarked(replay, runner, lane, mean_value(lane->lead));
	case VISIT_PUT:
		if (lane->is_source)
			visit->items->frame->birth = replay->now;
		return queue_put(replay, visit->queue, runner);
	case VISIT_POOL:
		lane->state.entry = runner->entry;
		return visit_take_buffer(replay, runner, visit->items);
	case VISIT_UNLOCKED_WORK:
		if (stage->pool)
			visit->items->frame->pool = stage;
		if (lane->is_source && !lane->queue)
			visit->items->frame->birth = replay->now;
		visit->work = stage->only_delays ? 0 : lane_next_work(replay, lane);
		visit->computing = visit_computing(replay->model, visit, stage);
		return runner_spend(replay, runner, lane, visit->work * stage->unlocked_share);
	case VISIT_LOCK:
		visit_unlock(replay, visit);
		visit->lock = stage->lock;
		runner->is_busy = visit->lock && !resource_take(visit->lock, runner);
		return !runner->is_busy;
	case VISIT_COMPUTE:
		return visit_compute(replay, runner, visit);
	case VISIT_BLOCK:
		return runner_spend(replay, runner, lane,
				    visit->work * (1 - stage->unlocked_share) -
					    visit_computing(replay->model, visit, stage) *
						    stage_recorded_slowdown(replay->model, stage));
	case VISIT_CLOCK:
		if (!stage->lock_covers)
			visit_unlock(replay, visit);
		return runner_wait_for_clock(replay, runner, visit->items);
	default:
		visit_leave(replay, runner, visit);
		return true;
	}
}

static void runner_resume(struct replay *replay, struct runner *runner)
{
	struct thread_group *group = runner->group;

	runner_account(replay, runner);
	while (runner->visit)
		if (!replay->steps || !--replay->steps || !runner_step(replay, runner))
			return;
	if (runner->borrowed) {
		frame_return_buffer(replay, runner->borrowed);
		items_free(replay, frame_put(replay, runner->borrowed));
	}
	runner->borrowed = NULL;
	runner->entry->state.active--;
	runner->next = group->idle;
	group->idle = runner;
	group_wake(replay, group, replay->now);
}

static void runner_start(struct replay *replay, struct runner *runner, struct model_queue *queue)
{
	double delay = mean_value(runner->since < replay->now ? queue->wakeup : queue->overhead);
	struct item *items = queue->source ? source_take(replay, queue->source) :
			     queue->join   ? join_take(replay, queue->join, queue->group) :
					     queue_take(replay, queue);
	bool was_idle = runner->since < replay->now;

	if (!items)
		return;
	runner->entry = queue;
	runner->since = replay->now;
	queue->state.active++;
	if (items->frame->pool && items->frame->pool->pool_returner == runner->group) {
		runner->borrowed = items->frame;
		items->frame->references++;
	}
	visit_push(replay, &runner->visit, items,
		   queue->source || queue->is_handover ? VISIT_ARRIVE : VISIT_POOL, NULL);
	runner->is_busy = runner->is_unmarked = !was_idle;
	runner->lane = was_idle ? NULL : items->lane;
	items->lane->state.entry = queue;
	heap_add(replay, &replay->timers, replay->now + delay, TIMER_RUNNER, runner);
}

static void group_dispatch(struct replay *replay, struct thread_group *group)
{
	while (replay->steps && !replay->memory.failed &&
	       (group->idle || group->started < group->size)) {
		struct runner *runner = group->idle;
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
		if (runner) {
			group->idle = runner->next;
		} else {
			runner = allocations_own(&replay->memory, calloc(1, sizeof(*runner)));
			if (!runner)
				return;
			runner->group = group;
			group->started++;
		}
		runner_start(replay, runner, best);
	}
}

/* At the end of the stream, the earliest stage that still holds frames gives them out. */
static bool replay_flush(struct replay *replay)
{
	struct model_lane *first = NULL;
	struct thread_group *group;
	struct runner *runner;
	struct item *item;

	for (struct model_lane *lane = replay->model->lanes; lane; lane = lane->next)
		if (lane->state.first_held && lane->state.entry->group->idle &&
		    (!first || lane->stage->node->rank < first->stage->node->rank))
			first = lane;
	if (!first)
		return false;
	group = first->state.entry->group;
	runner = group->idle;
	group->idle = runner->next;
	runner->entry = first->state.entry;
	runner->entry->state.active++;
	first->state.flushes = true;
	for (struct model_visit **place = &runner->visit;
	     (item = first->state.first_held) && !replay->memory.failed;) {
		first->state.first_held = item->behind;
		visit_push(replay, place, item, VISIT_LEAVE, NULL);
		place = *place ? &(*place)->below : place;
	}
	runner_resume(replay, runner);
	return true;
}

static void replay_reset(struct replay *replay)
{
	struct model *model = replay->model;

	for (struct resource *resource = model->resources; resource; resource = resource->next)
		*resource =
			(struct resource){ resource->count, resource->next, resource->time_slice };
	for (struct thread_group *group = model->groups; group; group = group->next)
		*group = (struct thread_group){ group->size, group->queues, group->next,
						.first = INFINITY };
	for (struct model_queue *queue = model->queues; queue; queue = queue->next) {
		queue->state = (struct queue_state){ 0 };
		if (!queue->join)
			continue;
		queue->join->due = queue->join->rule.period;
		queue->join->stamp = NAN;
	}
	for (struct model_lane *lane = model->lanes; lane; lane = lane->next) {
		lane->state = (struct lane_state){ 0 };
		lane->stage->replayed = (struct ticks){ 0 };
		if (!lane->is_source)
			continue;
		lane->state.due = source_due(replay, lane, 0);
		group_wake(replay, lane->feed->group, MAX(lane->state.due, 0));
	}
}

/* Move on to the next thing that happens, and do it. False if there is none. */
static bool replay_advance(struct replay *replay)
{
	const struct model *model = replay->model;
	double speed = MIN(model->cores / MAX(replay->load + model->rivals, 1e-9), 1),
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
		replay->load -= ((struct runner *)(uintptr_t)next.value)->lane->stage->width;
	if ((next.order & 1) == TIMER_GROUP)
		group_dispatch(replay, (struct thread_group *)(uintptr_t)next.value);
	else
		runner_resume(replay, (struct runner *)(uintptr_t)next.value);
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
	while (replay.steps && replay.node_count < MAX_NODES && !replay.memory.failed &&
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
