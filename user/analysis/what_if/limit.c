// SPDX-License-Identifier: MIT
/*
 * The bottleneck is found as in a recording. Of the threads that are always busy, take those
 * furthest downstream, and then the stage in which they spend the most time.
 */
#include "analysis/what_if/limit.h"

#include <string.h>

#include "analysis/wait_graph.h"
#include "base/text.h"
#include "base/units.h"

/* A stage that waits for a CPU for this fraction of its time is limited by the cores. */
#define LONG_WAIT (1.0 / 3)
/* A source that runs this much faster than in the recording may not be able to. */
#define FASTER 1.1
#define SOURCES_PACE "the pace of its sources"

struct candidate {
	const struct model_queue *queue;
	double load;
	bool by_group; /* its threads are also busy with the frames of their other queues */
	const struct model_stage *stage;
	double busy, unmarked, cpu_wait; /* of that stage, on these threads */
};

static struct candidate queue_load(const struct model_queue *queue, double length)
{
	const struct thread_group *group = queue->group;
	/* Leave out the time after a thread ran out of frames for good. */
	double span = MAX(group->last - group->first, length / 2);
	double own = queue->state.busy / (MAX(queue->consumers, 1) * span),
	       all = group->busy / (MAX(group->size, 1) * span);

	return (struct candidate){ queue, MAX(own, all), all >= own };
}

static void candidate_find_stage(const struct model *model, struct candidate *candidate)
{
	const struct model_stage *stage;

	for_each_model_stage(model, stage) {
		double busy = 0, unmarked = 0, cpu_wait = 0;

		for (const struct model_row *row = stage->rows; row; row = row->next_of_stage) {
			const struct model_queue *entry = row->state.entry;

			if (entry != candidate->queue && !(entry && candidate->by_group &&
							   entry->group == candidate->queue->group))
				continue;
			busy += row->state.busy;
			unmarked += row->state.unmarked;
			cpu_wait += row->state.cpu_wait;
		}
		if (MAX(busy, unmarked) > MAX(candidate->busy, candidate->unmarked))
			*candidate = (struct candidate){
				candidate->queue, candidate->load, candidate->by_group, stage, busy,
				unmarked,	  cpu_wait
			};
	}
}

/* If both are always busy, the later one is the limit: the earlier is only filling a queue. */
static bool candidate_beats(const struct candidate *one, const struct candidate *other)
{
	bool is_full = one->load >= 1 - NO_SLACK;

	if (!is_full || other->load < 1 - NO_SLACK)
		return one->load > other->load;
	return one->queue->stage->node->rank > other->queue->stage->node->rank;
}

/* Whether it worked to the end. Threads that finished early, leaving a backlog, were no limit. */
static bool candidate_lasts(const struct candidate *candidate, const struct replay_result *result)
{
	const struct thread_group *group = candidate->queue ? candidate->queue->group : NULL;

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

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		busy += row->state.busy;
	return busy;
}

/* Of the stages that share the lock of @stage, the one that holds it for the most time. */
static const struct model_stage *stage_at_lock(const struct model *model,
					       const struct model_stage *stage)
{
	const struct model_stage *other;

	for_each_model_stage(model, other)
		if (stage->lock && other->lock == stage->lock &&
		    stage_busy(other) > stage_busy(stage))
			stage = other;
	return stage;
}

static void candidate_describe(const struct model *model, const struct candidate *candidate,
			       struct prediction *prediction)
{
	const char *name = stage_module(stage_at_lock(model, candidate->stage));
	char *text = prediction->limit;

	if (candidate->unmarked > candidate->busy && candidate->stage->sleeps_first) {
		text_append(text, sizeof(prediction->limit), "%s", SOURCES_PACE);
		return;
	}
	if (candidate->unmarked > candidate->busy) {
		text_append(text, sizeof(prediction->limit),
			    "the work before %s that is in no stage", name);
		return;
	}
	prediction->bottleneck = name;
	text_append(text, sizeof(prediction->limit), "%s", name);
	if (candidate->cpu_wait >= LONG_WAIT * candidate->busy)
		text_append(text, sizeof(prediction->limit), ", for want of more than %.3g %s",
			    model->cores, model->cores == 1 ? "core" : "cores");
}

void replay_find_limit(const struct model *model, const struct replay_result *result,
		       struct prediction *prediction)
{
	struct candidate best = { 0 };
	const char *limit = NULL;

	for (const struct model_queue *queue = model->queues; queue; queue = queue->next) {
		struct candidate candidate = queue_load(queue, result->length);

		if (queue->state.busy > 0 && (!best.queue || candidate_beats(&candidate, &best)))
			best = candidate;
	}
	if (best.queue)
		candidate_find_stage(model, &best);
	if (best.load < 1 - NO_SLACK && replay_keeps_up(model, result)) {
		limit = SOURCES_PACE;
	} else if ((best.load < 1 - NO_SLACK || !candidate_lasts(&best, result)) &&
		   result->clock_wait > NO_SLACK * result->length) {
		text_append(prediction->limit, sizeof(prediction->limit),
			    "the clock, which %s keeps to", stage_module(result->clock));
		return;
	} else if (result->pool_wait <= NO_SLACK * result->length && model->is_live &&
		   best.load < 1 - LONG_WAIT) {
		limit = model_has_join(model) ?
				"the pace of its slowest source" :
				"the pace of its sources, less the frames that are lost while a stage is slow";
	} else if (!best.stage) {
		limit = "not in the trace";
	}
	if (limit) {
		text_append(prediction->limit, sizeof(prediction->limit), "%s", limit);
		return;
	}
	candidate_describe(model, &best, prediction);
	if (best.load < 1 - NO_SLACK && result->pool_wait > NO_SLACK * result->length)
		text_append(prediction->limit, sizeof(prediction->limit),
			    ", while %s waits for one of its %u buffers",
			    stage_module(result->pool), result->pool->pool->count);
}

/*
 * Of the queues that never filled in the recording, the fullest that grew far beyond it; or NULL.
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
	for (const struct model_row *row = model->rows; row; row = row->next)
		if (row->is_source && !row->pace_is_known &&
		    counter_rate(row->stage->replayed) >
			    FASTER * counter_rate(row->stage->recorded))
			return row->stage;
	return NULL;
}

/* An encoder that looks ahead has a latency that no speed removes, which may surprise a user. */
static void lookahead_note(const struct model *model, struct prediction *prediction)
{
	const struct model_row *deepest = model->rows;

	for (const struct model_row *row = model->rows; row; row = row->next)
		deepest = row->depth > deepest->depth ? row : deepest;
	if (deepest->depth >= FEWEST && !isnan(prediction->predicted.latency))
		prediction_remark(
			prediction,
			"However fast %s is, it keeps each frame until %u more have come, and the latency includes that.",
			stage_module(deepest->stage), deepest->depth);
}

/*
 * Whether FFmpeg read a file more slowly than its own rate, and reads it faster than that in the
 * replay. A program that keeps to that rate never had to sleep, so the recording cannot tell.
 */
static bool file_overtakes_its_rate(const struct model_row *row)
{
	const struct model_stage *stage = row->stage;
	double declared = stage_facts(stage)->declared_fps / NS_PER_S;
	double rate = (double)(row->count - 1) /
		      (row->visits[row->count - 1]->begin - row->visits[0]->begin);

	return row->is_source && row->pace == PACE_FREE && rate < declared &&
	       rate * counter_rate(stage->replayed) >
		       FASTER * declared * counter_rate(stage->recorded) &&
	       strstr(stage->node->name->pipeline, NAMES_FFMPEG_PIPELINE);
}

static void sources_note(const struct model *model, const struct replay_result *result,
			 struct prediction *prediction)
{
	const struct model_row *skipping = NULL, *waiting = NULL, *file = NULL;

	for (const struct model_row *row = model->rows; row; row = row->next) {
		if (row->may_skip && replay_keeps_up(model, result))
			skipping = row;
		if (row->is_source && row->source_queue->group->in_lockstep)
			waiting = row;
		if (file_overtakes_its_rate(row))
			file = row;
	}
	if (file)
		prediction_remark(
			prediction,
			"%s is taken to go as fast as it can. If it keeps to its input's own rate, as with -re, it gives no more than %s frames a second.",
			stage_module(file->stage),
			units_number(stage_facts(file->stage)->declared_fps).text);
	if (skipping)
		prediction_remark(
			prediction,
			"The thread of %s was busy for most of the time between frames. If its camera left frames out meanwhile, a faster loop gets more than is predicted.",
			stage_module(skipping->stage));
	if (waiting)
		prediction_remark(
			prediction,
			"The thread of %s waits for each frame to get through before it takes the next, and is taken to go on doing so.",
			stage_module(waiting->stage));
}

void replay_note_assumptions(const struct model *model, const struct replay_result *result,
			     struct prediction *prediction)
{
	const struct model_stage *source = replay_outruns_source(model), *stage;
	bool has_workers = false;

	if (source)
		prediction_remark(
			prediction,
			"The thread of %s never waited for a frame, so it is taken to get them as fast as it asks. A camera would give no more than its own rate.",
			stage_module(source));
	sources_note(model, result, prediction);
	queues_note(model, prediction);
	lookahead_note(model, prediction);
	if (model->outside_threads >= model->cores)
		prediction_remark(
			prediction,
			"Other work competed for the cores, as much as %.2g busy threads would. The prediction holds only while that stays the same.",
			model->outside_threads);
	for_each_model_stage(model, stage)
		has_workers |= stage->has_workers;
	if (has_workers && !model->knows_cpu)
		prediction_remark(
			prediction,
			"The trace has no CPU times, so each worker is taken to have a core.");
}
