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

/* A source was held up if, for over this fraction of the time, its thread did not wait. */
#define HELD_UP 0.1
/* A shorter gap is only the time that the source's loop takes. */
#define SHORTEST_WAIT (100.0 * NS_PER_US)
#define STEADIER 0.85
/* Two rates that differ by less than this fraction are taken to be the same. */
#define SAME_RATE 0.05

/* The times from one of a source's frames to the next. */
struct intervals {
	/* Of the intervals in which its thread waited, as it also did in the one before. */
	double *lengths, *idles;
	size_t count;
	double held; /* the total length of the intervals in which it did not wait */
};

/*
 * Whether the thread spent its gaps waiting for input. Its recorded waits may show that it did not.
 */
static bool thread_gaps_are_idle(const struct model *model, const struct model_thread *thread)
{
	return thread->observed <= 0 || thread->idle < HELD_UP * model->length ||
	       2 * thread->for_input / thread->observed > thread->idle / model->length;
}

static void intervals_find(const struct model *model, const struct model_row *row,
			   struct intervals *intervals)
{
	bool waited_before = false;

	intervals->count = 0;
	intervals->held = 0;
	for (size_t i = 1; i < row->count; i++) {
		const struct model_visit *visit = row->visits[i], *previous = row->visits[i - 1];
		double length = visit_start(visit) - visit_start(previous);
		double idle = visit->idle -
			      (previous->thread == visit->thread ? previous->idle : 0) +
			      (visit_completed(visit) ?
				       (visit->end - visit->begin) * row->stage->input_share :
				       0);
		bool waited = idle > MAX(NO_SLACK * length, SHORTEST_WAIT) &&
			      thread_gaps_are_idle(model, thread_of(model, visit->thread));

		if (!visit_completed(visit) && !row->stage->holds)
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
static bool source_only_sleeps(const struct model *model, const struct model_row *row,
			       const struct intervals *intervals)
{
	const struct model_thread *thread = thread_of(model, row->visits[0]->thread);
	double spread = values_spread(intervals->lengths, intervals->count);

	if (thread->blocked > HELD_UP * model->length)
		return true;
	return 2 * thread->asleep > thread->for_input &&
	       thread->idle < (1 - HELD_UP) * model->length &&
	       values_spread(intervals->idles, intervals->count) < STEADIER * spread;
}

static bool source_thread_sleeps(const struct model *model, const struct model_row *row)
{
	const struct model_thread *thread = thread_of(model, row->visits[0]->thread);

	return thread->asleep > HELD_UP * thread->observed &&
	       2 * thread->asleep / thread->observed > thread->idle / model->length;
}

/* The mean time from one of its frames to the next. */
static double source_period(const struct model_row *row)
{
	return (visit_start(row->visits[row->count - 1]) - visit_start(row->visits[0])) /
	       (double)MAX(row->count - 1, 1);
}

/*
 * Whether the program sleeps until each frame of a file is due, as "ffmpeg -re" does. The rate that
 * the file declares is that of one of its streams.
 */
static bool file_is_played_in_time(const struct model *model, const struct model_row *row)
{
	double declared = stage_facts(row->stage)->declared_fps / NS_PER_S;

	for (const struct model_row *peer = row->stage->rows; peer; peer = peer->next_of_stage)
		if (fabs(source_period(peer) * declared - 1) < SAME_RATE)
			return source_thread_sleeps(model, row);
	return false;
}

static void source_find_pace(const struct model *model, struct model_row *row,
			     struct intervals *intervals)
{
	const struct node *node = row->stage->node;
	const struct stage_facts *facts = &node->stage->facts;
	double period = source_period(row), length = period * (double)(row->count - 1);

	row->pace_is_known = true;
	if (facts->liveness == LIVENESS_NOT_LIVE) {
		if (file_is_played_in_time(model, row)) {
			row->pace = PACE_RECORDED;
			row->period = period;
		}
		return;
	}
	intervals_find(model, row, intervals);
	if (intervals->held <= HELD_UP * length && !row->stage->pool) {
		if (!node_is_live(node) && source_only_sleeps(model, row, intervals))
			return;
		row->pace = PACE_RECORDED;
		row->period = period;
		row->may_skip =
			facts->declared_fps <= 0 && intervals->count &&
			2 * values_quantile(intervals->idles, intervals->count, 0.5) < period;
	} else if (facts->declared_fps > 0) {
		row->pace = PACE_STEADY;
		row->period = NS_PER_S / facts->declared_fps;
	} else if (intervals->count >= FEWEST && !row->stage->pool) {
		row->pace = PACE_STEADY;
		row->period = values_quantile(intervals->lengths, intervals->count, 0.5);
	} else {
		row->pace_is_known = false;
	}
}

static void source_follow_peers(struct model_row *row)
{
	for (const struct model_row *peer = row->stage->rows; peer; peer = peer->next_of_stage) {
		if (peer->is_source && peer->pace != PACE_FREE && peer->period > 0) {
			row->pace = PACE_STEADY;
			row->period = peer->period;
			row->pace_is_known = true;
			return;
		}
	}
}

/* The gaps before a source's frames count as work only if it has no pace and was not waiting. */
static void source_find_time_before(const struct model *model, struct model_row *row)
{
	const struct model_thread *thread = thread_of(model, row->visits[0]->thread);

	row->stage->sleeps_first |= row->pace == PACE_FREE && source_thread_sleeps(model, row);
	if (row->pace != PACE_FREE || row->stage->pool)
		row->time_before.sum = 0;
	else if (!thread_gaps_are_idle(model, thread))
		row->time_before.sum *= MIN(
			thread->outside_work / thread->observed * model->length / thread->idle, 1);
}

/* The longest that any stage is set to buffer for. A jitter buffer declares that as its latency. */
static double model_longest_delay(const struct model *model)
{
	const struct model_stage *stage;
	double longest = 0;

	for_each_model_stage(model, stage)
		longest = MAX(longest, (double)stage_facts(stage)->delay);
	return longest;
}

/*
 * A GStreamer mixer with live inputs waits for a picture for its own "latency", for the latency of
 * its inputs, and for the picture's duration. A camera declares a latency of between none and one
 * frame, which the trace does not have, so half a frame is taken for it.
 */
static void queue_time_mixer(const struct model *model, struct model_queue *queue)
{
	const struct model_exit *exit = queue->stage->rows->exits;
	struct join_rule *rule = &queue->join->rule;
	double period = exit ? exit->to->frame_time : 0;

	if (!rule->each || rule->kind == JOIN_INTERLEAVE || period <= 0)
		return;
	rule->kind = JOIN_LIVE_MIX;
	rule->period = period;
	rule->timeout = (double)stage_facts(queue->stage)->mixer_wait + model_longest_delay(model) +
			period + period / 2;
	/* Each input holds as many frames as arrive during the timeout. */
	if (!queue->is_known)
		queue->capacity =
			(unsigned int)MIN(MAX(ceil(rule->timeout / period), 2), queue->capacity);
	queue->is_known = true;
}

/*
 * A stage that is set to a lower rate than the cameras have keeps to that, even if so few frames
 * reached it in the recording that it skipped none.
 */
static void stages_take_rates(const struct model *model)
{
	struct model_row *row;
	double fastest = 0;

	for (row = model->rows; row; row = row->next)
		if (row->is_source && row->period > 0)
			fastest = MAX(fastest, 1 / row->period);
	for (row = model->rows; row; row = row->next) {
		double rate = stage_facts(row->stage)->output_fps / NS_PER_S;

		if (rate > 0 && rate < (1 - SAME_RATE) * fastest && !row->stage->holds)
			row->rate = rate;
	}
}

int model_find_sources(struct model *model)
{
	double *room = model_alloc(model, double, 2 * model->visit_count);
	struct intervals intervals = { room, room + model->visit_count };
	struct model_row *row;

	if (!room)
		return -ENOMEM;
	for (row = model->rows; row; row = row->next)
		if (row->is_source)
			source_find_pace(model, row, &intervals);
	model->is_live = true;
	for (row = model->rows; row; row = row->next) {
		/* A live mixer may make its first picture before any input has come. */
		model->started_midstream |=
			!row->is_source &&
			((!row->visits[0]->parent && row->stage->join.kind != JOIN_MIX) ||
			 row->stage->node->figures.unmatched);
		if (!row->is_source)
			continue;
		if (!row->pace_is_known)
			source_follow_peers(row);
		source_find_time_before(model, row);
		model->is_live &= row->pace != PACE_FREE;
		model->age = MAX(model->age,
				 (double)(model->start - row->stage->node->stage->first_time));
	}
	for (struct model_queue *queue = model->queues; queue; queue = queue->next)
		if (model->is_live && queue->join && stage_facts(queue->stage)->mixes)
			queue_time_mixer(model, queue);
	stages_take_rates(model);
	return 0;
}
