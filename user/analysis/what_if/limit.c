// SPDX-License-Identifier: MIT
/* As in a recording, the bottleneck is the largest part of the last threads that have no slack. */
#include "analysis/what_if/limit.h"

#include "analysis/wait_graph.h"
#include "base/text.h"
#include "base/units.h"

/* Whoever waits for a CPU or a buffer for this part of the time is limited by that. */
#define STARVED (1.0 / 3)
/* A source that runs this much faster than in the recording may not be able to. */
#define FASTER 1.1

struct suspect_queue {
	const struct model_queue *queue;
	double load;
	bool by_group; /* it is all of its group's work that takes the time */
	const struct model_stage *stage;
	double busy, unmarked, cpu_wait; /* of that stage, on these threads */
};

static struct suspect_queue queue_load(const struct model_queue *queue, double length)
{
	const struct thread_group *group = queue->group;
	/* A thread that has run out of frames for good has no bearing on what comes after. */
	double span = MAX(group->last - group->first, length / 2);
	double own = queue->state.busy / (MAX(queue->takers, 1) * span),
	       all = group->busy / (MAX(group->size, 1) * span);

	return (struct suspect_queue){ queue, MAX(own, all), all >= own };
}

static void suspect_find_stage(const struct model *model, struct suspect_queue *suspect)
{
	const struct model_stage *stage;

	for_each_model_stage(model, stage)
	{
		double busy = 0, unmarked = 0, cpu_wait = 0;

		for (const struct model_lane *lane = stage->lanes; lane;
		     lane = lane->next_of_stage) {
			const struct model_queue *entry = lane->state.entry;

			if (entry != suspect->queue &&
			    !(entry && suspect->by_group && entry->group == suspect->queue->group))
				continue;
			busy += lane->state.busy;
			unmarked += lane->state.unmarked;
			cpu_wait += lane->state.cpu_wait;
		}
		if (MAX(busy, unmarked) > MAX(suspect->busy, suspect->unmarked))
			*suspect = (struct suspect_queue){
				suspect->queue, suspect->load, suspect->by_group, stage,
				busy,		unmarked,      cpu_wait
			};
	}
}

/* Until the queues between them have filled, a stage before the slowest has no slack either. */
static bool suspect_beats(const struct suspect_queue *one, const struct suspect_queue *other)
{
	bool is_full = one->load >= 1 - NO_SLACK;

	if (!is_full || other->load < 1 - NO_SLACK)
		return one->load > other->load;
	return one->queue->stage->node->rank > other->queue->stage->node->rank;
}

/* One that was done early, with its frames waiting in a queue, did not set the rate. */
static bool suspect_lasts(const struct suspect_queue *suspect, const struct replay_result *result)
{
	const struct thread_group *group = suspect->queue ? suspect->queue->group : NULL;

	return group && (group->last - group->first) * FASTER >= result->length;
}

static bool replay_keeps_up(const struct model *model, const struct replay_result *result)
{
	return model->is_live &&
	       result->missed + result->overflows <= NO_SLACK * result->outcome.delivered.count;
}

static bool model_has_join(const struct model *model)
{
	for (const struct model_queue *queue = model->queues; queue; queue = queue->next)
		if (queue->join)
			return true;
	return false;
}

static double stage_busy(const struct model_stage *stage)
{
	double busy = 0;

	for (const struct model_lane *lane = stage->lanes; lane; lane = lane->next_of_stage)
		busy += lane->state.busy;
	return busy;
}

/* Of the stages that take turns at a lock, it is the one that has it longest. */
static const struct model_stage *stage_at_lock(const struct model *model,
					       const struct model_stage *stage)
{
	const struct model_stage *other;

	for_each_model_stage(model, other) if (stage->lock && other->lock == stage->lock &&
					       stage_busy(other) > stage_busy(stage)) stage = other;
	return stage;
}

static void suspect_describe(const struct model *model, const struct suspect_queue *suspect,
			     struct prediction *prediction)
{
	const char *name = stage_module(stage_at_lock(model, suspect->stage));
	char *text = prediction->limit;

	if (suspect->unmarked > suspect->busy) {
		text_append(text, sizeof(prediction->limit),
			    "the work before %s that is in no stage", name);
		return;
	}
	prediction->bottleneck = name;
	text_append(text, sizeof(prediction->limit), "%s", name);
	if (suspect->cpu_wait >= STARVED * suspect->busy)
		text_append(text, sizeof(prediction->limit), ", for want of more than %.3g %s",
			    model->cores, model->cores == 1 ? "core" : "cores");
}

void replay_find_limit(const struct model *model, const struct replay_result *result,
		       struct prediction *prediction)
{
	struct suspect_queue best = { 0 };
	const char *limit = NULL;

	for (const struct model_queue *queue = model->queues; queue; queue = queue->next) {
		struct suspect_queue suspect = queue_load(queue, result->length);

		if (queue->state.busy > 0 && (!best.queue || suspect_beats(&suspect, &best)))
			best = suspect;
	}
	if (best.queue)
		suspect_find_stage(model, &best);
	if (best.load < 1 - NO_SLACK && replay_keeps_up(model, result))
		limit = "the pace of its sources";
	else if ((best.load < 1 - NO_SLACK || !suspect_lasts(&best, result)) &&
		 result->clock_wait > NO_SLACK * result->length)
		limit = "the clock, which its sink keeps to";
	else if (result->pool_wait <= NO_SLACK * result->length && model->is_live &&
		 best.load < 1 - STARVED)
		limit = model_has_join(model) ?
				"the pace of its slowest source" :
				"the pace of its sources, less the frames that are lost while a stage is slow";
	else if (!best.stage)
		limit = "not in the trace";
	if (limit) {
		text_append(prediction->limit, sizeof(prediction->limit), "%s", limit);
		return;
	}
	suspect_describe(model, &best, prediction);
	if (best.load < 1 - NO_SLACK && result->pool_wait > NO_SLACK * result->length)
		text_append(prediction->limit, sizeof(prediction->limit),
			    ", while %s waits for one of its %u buffers",
			    stage_module(result->pool), result->pool->pool->count);
}

/* Of the queues that never filled in the recording, the fullest that grew far beyond it; or NULL.
 */
static const struct model_queue *queue_beyond_recording(const struct model *model, bool has_example)
{
	const struct model_queue *fullest = NULL;

	for (const struct model_queue *queue = model->queues; queue; queue = queue->next)
		if (!queue->is_known && queue->has_example == has_example &&
		    queue->state.longest > 2 * queue->peak + FEWEST &&
		    (!fullest || queue->state.longest > fullest->state.longest))
			fullest = queue;
	return fullest;
}

/* The rate hardly depends on the capacity of such a queue, but the latency and the drops do. */
static void queues_note(const struct model *model, struct prediction *prediction)
{
	const struct model_queue *queue = queue_beyond_recording(model, false);
	struct output_figures *figures = &prediction->predicted;

	if (queue) {
		prediction_remark(
			prediction,
			"No latency or drops are given: up to %s frames would wait at %s, where the recording had at most %u and does not show how many fit.",
			units_count(queue->state.longest).text, stage_module(queue->stage),
			queue->peak);
		if (!isnan(figures->latency))
			prediction_remark(prediction, "If they all do, the latency is %s.",
					  units_time(figures->latency * NS_PER_MS).text);
		figures->latency = figures->dropped_share = NAN;
		return;
	}
	queue = queue_beyond_recording(model, true);
	if (queue)
		prediction_remark(
			prediction,
			"The queue at %s never filled in the recording. The latency and the drops hold only if it is like the queue that did: it takes %u frames, and then %s.",
			stage_module(queue->stage), queue->capacity,
			queue->policy == POLICY_WAITS ? "makes the next wait" : "drops frames");
}

const struct model_stage *replay_outruns_source(const struct model *model)
{
	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next)
		if (lane->is_source && !lane->pace_is_known &&
		    ticks_rate(lane->stage->replayed) > FASTER * ticks_rate(lane->stage->recorded))
			return lane->stage;
	return NULL;
}

/* A user who speeds up an encoder may expect its latency to go, and this part stays. */
static void lookahead_note(const struct model *model, struct prediction *prediction)
{
	const struct model_lane *deepest = model->lanes;

	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next)
		deepest = lane->depth > deepest->depth ? lane : deepest;
	if (deepest->depth >= FEWEST && !isnan(prediction->predicted.latency))
		prediction_remark(
			prediction,
			"However fast %s is, it keeps each frame until %u more have come, and the latency includes that.",
			stage_module(deepest->stage), deepest->depth);
}

void replay_note_assumptions(const struct model *model, struct prediction *prediction)
{
	const struct model_stage *source = replay_outruns_source(model), *stage;
	bool has_workers = false;

	if (source)
		prediction_remark(
			prediction,
			"The thread of %s never waited for a frame, so it is taken to get them as fast as it asks. A camera would give no more than its own rate.",
			stage_module(source));
	queues_note(model, prediction);
	lookahead_note(model, prediction);
	if (model->rivals >= model->cores)
		prediction_remark(
			prediction,
			"Other work competed for the cores, as much as %.2g busy threads would. The prediction holds only while that stays the same.",
			model->rivals);
	for_each_model_stage(model, stage) has_workers |= stage->has_workers;
	if (has_workers && !model->knows_cpu)
		prediction_remark(
			prediction,
			"The trace has no CPU times, so each worker is taken to have a core.");
}
