// SPDX-License-Identifier: MIT
/*
 * A source shows its pace only while its thread has time to wait for it. One that was held up
 * throughout has the rate that it declares, or that of its peers.
 */
#include "analysis/what_if/sources.h"

#include <errno.h>

#include "analysis/wait_graph.h"
#include "analysis/what_if/threads.h"
#include "base/quantile.h"

/* A source whose thread did not wait for this part of the time was held up. */
#define HELD_UP 0.1
/* A loop takes some time to come round, and that is no wait. */
#define SHORTEST_WAIT (100.0 * NS_PER_US)
#define STEADIER 0.85

/* The times from one of a source's frames to the next. */
struct intervals {
	double *lengths, *idles; /* of those in which its thread waited, as it did just before */
	size_t count;
	double held; /* the sum of those in which it did not */
};

/*
 * With its waits known, a gap in which the thread did not wait for input was work or backpressure.
 */
static bool thread_gaps_are_idle(const struct model *model, const struct model_thread *thread)
{
	return thread->covered <= 0 || thread->idle < HELD_UP * model->length ||
	       2 * thread->for_input / thread->covered > thread->idle / model->length;
}

static void intervals_find(const struct model *model, const struct model_lane *lane,
			   struct intervals *intervals)
{
	bool waited_before = false;

	intervals->count = 0;
	intervals->held = 0;
	for (size_t i = 1; i < lane->count; i++) {
		const struct sample *sample = lane->samples[i], *previous = lane->samples[i - 1];
		double length = sample_start(sample) - sample_start(previous);
		double idle = sample->idle -
			      (previous->thread == sample->thread ? previous->idle : 0) +
			      (sample_completed(sample) ?
				       (sample->end - sample->begin) * lane->stage->input_share :
				       0);
		bool waited = idle > MAX(NO_SLACK * length, SHORTEST_WAIT) &&
			      thread_gaps_are_idle(model, thread_of(model, sample->thread));

		if (!sample_completed(sample) && !lane->stage->holds)
			continue;
		if (waited && waited_before) {
			intervals->lengths[intervals->count] = length;
			intervals->idles[intervals->count++] = idle;
		}
		intervals->held += waited ? 0 : length;
		waited_before = waited;
	}
}

static double values_spread(double *values, size_t count)
{
	return values_quantile(values, count, 0.75) - values_quantile(values, count, 0.25);
}

/*
 * A loop that sleeps for a fixed time keeps no pace: whatever else it does makes it slower. Its
 * sleeps are then steadier than its rounds, and it still sleeps when it has been held up.
 */
static bool source_only_sleeps(const struct model *model, const struct model_lane *lane,
			       const struct intervals *intervals)
{
	const struct model_thread *thread = thread_of(model, lane->samples[0]->thread);
	double spread = values_spread(intervals->lengths, intervals->count);

	if (thread->blocked > HELD_UP * model->length)
		return true;
	return 2 * thread->asleep > thread->for_input &&
	       thread->idle < (1 - HELD_UP) * model->length &&
	       values_spread(intervals->idles, intervals->count) < STEADIER * spread;
}

static void source_find_pace(const struct model *model, struct model_lane *lane,
			     struct intervals *intervals)
{
	const struct node *node = lane->stage->node;
	const struct stage_facts *facts = &node->stage->facts;
	double length =
		sample_start(lane->samples[lane->count - 1]) - sample_start(lane->samples[0]);

	lane->pace_is_known = true;
	if (facts->liveness == LIVENESS_NOT_LIVE)
		return;
	intervals_find(model, lane, intervals);
	if (intervals->held <= HELD_UP * length && !lane->stage->pool) {
		if (!node_is_live(node) && source_only_sleeps(model, lane, intervals))
			return;
		lane->pace = PACE_RECORDED;
		lane->period = length / (double)MAX(lane->count - 1, 1);
	} else if (facts->declared_fps > 0) {
		lane->pace = PACE_STEADY;
		lane->period = NS_PER_S / facts->declared_fps;
	} else if (intervals->count >= FEWEST && !lane->stage->pool) {
		lane->pace = PACE_STEADY;
		lane->period = values_quantile(intervals->lengths, intervals->count, 0.5);
	} else {
		lane->pace_is_known = false;
	}
}

static void source_follow_peers(struct model_lane *lane)
{
	for (const struct model_lane *peer = lane->stage->lanes; peer; peer = peer->next_of_stage) {
		if (peer->is_source && peer->pace != PACE_FREE && peer->period > 0) {
			lane->pace = PACE_STEADY;
			lane->period = peer->period;
			lane->pace_is_known = true;
			return;
		}
	}
}

/* What is left of the gaps before a source's frames is work, unless it was a wait for others. */
static void source_find_lead(const struct model *model, struct model_lane *lane)
{
	const struct model_thread *thread = thread_of(model, lane->samples[0]->thread);

	if (lane->pace != PACE_FREE || lane->stage->pool)
		lane->lead.sum = 0;
	else if (!thread_gaps_are_idle(model, thread))
		lane->lead.sum *= MIN(
			thread->outside_work / thread->covered * model->length / thread->idle, 1);
}

/* The longest that any stage is set to buffer for. A jitter buffer declares that as its latency. */
static double model_longest_delay(const struct model *model)
{
	const struct model_stage *stage;
	double longest = 0;

	for_each_model_stage(model, stage) longest =
		MAX(longest, (double)stage_facts(stage)->delay);
	return longest;
}

/*
 * A GStreamer mixer with live inputs waits for a picture for its own "latency", for the latency of
 * its inputs, and for the picture's duration. A camera declares a latency of between none and one
 * frame, which the trace does not have, so half a frame is taken for it.
 */
static void queue_time_mixer(const struct model *model, struct model_queue *queue)
{
	const struct model_exit *exit = queue->stage->lanes->exits;
	struct join_rule *rule = &queue->join->rule;
	double period = exit ? exit->to->frame_time : 0;

	if (!rule->each || rule->kind == JOIN_INTERLEAVE || period <= 0)
		return;
	rule->kind = JOIN_LIVE_MIX;
	rule->period = period;
	rule->timeout = (double)stage_facts(queue->stage)->mixer_wait + model_longest_delay(model) +
			period + period / 2;
	/* It takes in as much of each input as it waits for. */
	if (!queue->is_known)
		queue->capacity =
			(unsigned int)MIN(MAX(ceil(rule->timeout / period), 2), queue->capacity);
	queue->is_known = true;
}

int model_find_sources(struct model *model)
{
	double *room = model_alloc(model, double, 2 * model->sample_count);
	struct intervals intervals = { room, room + model->sample_count };
	struct model_lane *lane;

	if (!room)
		return -ENOMEM;
	for (lane = model->lanes; lane; lane = lane->next)
		if (lane->is_source)
			source_find_pace(model, lane, &intervals);
	model->is_live = true;
	for (lane = model->lanes; lane; lane = lane->next) {
		/* A live mixer may make its first picture before any input has come. */
		model->has_orphans |=
			!lane->is_source &&
			((!lane->samples[0]->parent && lane->stage->join.kind != JOIN_MIX) ||
			 lane->stage->node->figures.unmatched);
		if (!lane->is_source)
			continue;
		if (!lane->pace_is_known)
			source_follow_peers(lane);
		source_find_lead(model, lane);
		model->is_live &= lane->pace != PACE_FREE;
		model->age = MAX(model->age,
				 (double)(model->start - lane->stage->node->stage->first_time));
	}
	for (struct model_queue *queue = model->queues; queue; queue = queue->next)
		if (model->is_live && queue->join && stage_facts(queue->stage)->mixes)
			queue_time_mixer(model, queue);
	return 0;
}
