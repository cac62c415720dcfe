// SPDX-License-Identifier: MIT
#include "analysis/what_if/baseline.h"

#include <errno.h>
#include <string.h>

#include "analysis/finding.h"
#include "analysis/what_if/flow.h"
#include "analysis/what_if/gaps.h"
#include "analysis/what_if/limit.h"
#include "analysis/what_if/lockstep.h"
#include "analysis/what_if/resources.h"
#include "analysis/what_if/sources.h"
#include "analysis/what_if/threads.h"
#include "analysis/what_if/visits.h"
#include "base/units.h"

#define FEWEST_FRAMES 5
/* How far a replay with no change may be from the recording. */
#define RATE_TOLERANCE 0.1
#define LATENCY_TOLERANCE 0.25
#define DROPPED_TOLERANCE 0.1 /* of all frames */
#define CALIBRATION_ROUNDS 3
/* Stalls and frames skipped for being late are ignored up to this fraction. */
#define NEGLIGIBLE 0.1

static const struct output_figures no_figures = { NAN, NAN, NAN };

static struct output_figures outcome_figures(const struct outcome *outcome)
{
	double fps = counter_rate(outcome->delivered);

	if (fps <= 0)
		return no_figures;
	return (struct output_figures){ fps, mean_value(outcome->latency) / NS_PER_MS,
					outcome->dropped /
						(outcome->dropped + outcome->delivered.count) };
}

static bool is_near(double value, double truth, double tolerance)
{
	return fabs(value - truth) <= tolerance * truth;
}

/*
 * Add the plan's stages to the model. Returns the window to take visits from, which starts after
 * the last loss of events, since visits before that may be missing.
 */
static struct window plan_take_stages(const struct baseline_plan *plan, struct model *model,
				      struct prediction *prediction)
{
	struct window window = plan->window;

	for (size_t i = 0; i < plan->graph->count; i++) {
		const struct node *node = &plan->graph->nodes[i];
		int64_t gap =
			plan->profile->lineage.gap_until[node->stage->origin][node->stage->domain];

		if (!plan->stages[i] || !node->stage->is_step)
			continue;
		model->stages[i] =
			(struct model_stage){ .node = node,
					      .own_time = node->name->flags & STAGE_OWN_TIME,
					      .syncs = node->stage->facts.syncs,
					      .factor = 1,
					      .fixed = NAN };
		if (!plan->summary->lost_events && !plan->summary->probe_gaps &&
		    !plan->summary->pauses)
			continue;
		if (gap >= window.to)
			prediction_refuse(
				prediction,
				"Events were lost in recording. Choose a time after that with --from.");
		window.from = MAX(window.from, gap);
	}
	return window;
}

/*
 * A stage that now and then takes very long over a frame is reported as a stall. As long as those
 * visits end, they are replayed like any others.
 */
static bool stall_is_slow_visits(const struct model *model, const struct finding *stall)
{
	const struct model_stage *stage = &model->stages[stall->place.stage];
	double longest_work = 0, longest_open = 0;

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage) {
		for (size_t i = 0; i < row->timed_count; i++)
			longest_work = MAX(longest_work, row->timed[i]->work);
		for (size_t i = 0; i < row->count; i++)
			if (isinf(row->visits[i]->end))
				longest_open =
					MAX(longest_open, (double)stall->to - (double)model->start -
								  row->visits[i]->begin);
	}
	return 2 * longest_work >= MAX(SHORTEST_SILENCE, longest_open);
}

static void model_check_stalls(const struct model *model, const struct summary *summary,
			       struct prediction *prediction)
{
	for (const struct finding *stall = summary->findings;
	     stall < summary->findings + summary->finding_count; stall++)
		if (stall->kind == FINDING_STALL && stall->place.stage != FINDING_NO_STAGE &&
		    model->stages[stall->place.stage].node &&
		    (double)stall->to - (double)MAX(stall->from, model->start) >
			    NEGLIGIBLE * model->length &&
		    stall->from < model->window_end && !stall_is_slow_visits(model, stall) &&
		    !(model->drains && (double)stall->to - (double)model->start >= model->length))
			prediction_refuse(
				prediction,
				"The pipeline stalled at %s, and the replay cannot reproduce that. Choose a time without that, with --from and --to.",
				stall->place.module);
}

static void model_check_stages(const struct model *model, struct prediction *prediction)
{
	const struct model_stage *stage;

	for_each_model_stage(model, stage) {
		if (stage->join_varies)
			prediction_refuse(
				prediction,
				"The batches of %s vary in size, and the trace does not show what decides that.",
				stage_module(stage));
		if ((stage_has(stage, STAGE_SHEDS) || stage->syncs) &&
		    stage_losses(stage, CAUSE_LATE) >
			    NEGLIGIBLE * (double)stage->node->figures.counter &&
		    !stage->holds)
			prediction_refuse(
				prediction,
				"%s skips the frames that are late, and the trace does not show how late they may be. Record it with sync=false on the sink.",
				stage_module(stage));
	}
}

static int model_build(struct model *model, const struct baseline_plan *plan,
		       struct prediction *prediction)
{
	int err;

	model->stages = model_alloc(model, struct model_stage, plan->graph->count);
	if (!model->stages)
		return -ENOMEM;
	model->window_end = plan->window.to;
	err = model_collect_visits(model, plan_take_stages(plan, model, prediction), plan->visits);
	if (err || model->length <= 0)
		return err;
	err = model_find_flow(model) ?: model_find_threads(model) ?: model_find_gaps(model);
	err = err ?: model_find_resources(model, plan->profile->millicores);
	err = err ?: model_find_lockstep(model) ?: model_find_sources(model);
	if (err)
		return err;
	model_follow_frames(model);
	model_check_stalls(model, plan->summary, prediction);
	model_check_stages(model, prediction);
	return 0;
}

/*
 * Replay with no change. If the stages waited longer for a CPU in the recording than in the replay,
 * other threads must have competed with them, so adjust the number of those and replay again.
 */
static int baseline_calibrate(struct baseline *baseline, struct replay_result *result)
{
	struct model *model = &baseline->model;
	int err = replay_run(model, baseline->warm_up, baseline->steps, result);

	for (int round = 0; round < CALIBRATION_ROUNDS && !err && isfinite(model->cores); round++) {
		double missing = model->cpu_wait - result->cpu_wait;

		if (result->cpu_work <= 0 || fabs(missing) < NEGLIGIBLE / 4 * result->cpu_work ||
		    (missing < 0 && model->outside_threads <= 0))
			break;
		/* Outside threads slow nothing down until every core is taken. */
		if (model->outside_threads <= 0)
			model->outside_threads = MAX(model->cores - MAX(result->cpu_work, 1), 0);
		model->outside_threads =
			MAX(model->outside_threads +
				    model->cores * (model->cpu_wait / model->cpu_work -
						    result->cpu_wait / result->cpu_work),
			    0);
		err = replay_run(model, baseline->warm_up, baseline->steps, result);
	}
	baseline->replayed = outcome_figures(&result->outcome);
	baseline->delivered =
		result->outcome.delivered.count * model->length / MAX(result->length, 1);
	return err;
}

static bool baseline_has_latency(const struct baseline *baseline,
				 const struct prediction *prediction)
{
	return is_near(baseline->replayed.latency, prediction->recorded.latency, LATENCY_TOLERANCE);
}

/*
 * A recording that began while the pipeline was running may start with full queues. If the replay's
 * latency is then too low, let it run for @longest first, so that its queues fill too.
 */
static int baseline_replay(struct baseline *baseline, double longest,
			   const struct prediction *prediction)
{
	struct model *model = &baseline->model;
	struct replay_result result;
	int err;

	baseline->warm_up = MIN(model->age, longest);
	err = baseline_calibrate(baseline, &result);
	if (err || !model->started_midstream || baseline->warm_up >= longest ||
	    !(baseline->replayed.latency < prediction->recorded.latency) ||
	    baseline_has_latency(baseline, prediction))
		return err;
	baseline->warm_up = longest;
	return baseline_calibrate(baseline, &result);
}

/*
 * Whether the replay delivers as many frames as the recording did in the same time. A rate counts
 * from the first frame that came out, so a slow start or a burst changes the rate but not this.
 */
static bool baseline_gives_as_many(const struct baseline *baseline, double tolerance)
{
	return is_near(baseline->delivered, baseline->model.recorded.delivered.count, tolerance);
}

/*
 * Refuse unless the replay reproduces the recorded rates. Each sink is compared by itself, so that
 * their errors cannot cancel out. A real lock is not fair, though, so with a lock only the sum is
 * compared.
 */
static void baseline_check(const struct baseline *baseline, struct prediction *prediction)
{
	const struct model_stage *stage, *worst = NULL;
	const struct model *model = &baseline->model;
	double tolerance = RATE_TOLERANCE + 1 / model->recorded.delivered.count;
	double total = 0, error = 0, most = -1;
	bool has_lock = false;

	for_each_model_stage(model, stage) {
		double recorded = stage->recorded.count;
		/* A sink that finishes early has no steady rate, so its count may match instead. */
		double off = fmin(recorded * fabs(counter_rate(stage->replayed) /
							  counter_rate(stage->recorded) -
						  1),
				  fabs(stage->replayed.count - recorded));

		has_lock |= stage->lock && !stage->is_service;
		if (!row_is_sink(stage->rows) || stage->recorded.count < FEWEST_FRAMES ||
		    stage_has(stage, STAGE_PIECES))
			continue;
		total += recorded;
		error += off;
		worst = off > most ? stage : worst;
		most = MAX(most, off);
	}
	if (worst && !has_lock && error > tolerance * total)
		prediction_refuse(
			prediction,
			"Replayed with no change, %s gives %s frames a second, and it gave %s. So something sets its rate that the trace does not show.",
			stage_module(worst), units_number(counter_rate(worst->replayed)).text,
			units_number(counter_rate(worst->recorded)).text);
	else if (!is_near(baseline->replayed.fps, prediction->recorded.fps, tolerance) &&
		 !baseline_gives_as_many(baseline, tolerance))
		prediction_refuse(
			prediction,
			"Replayed with no change, the pipeline gives %s frames a second, and it gave %s. So something sets its rate that the trace does not show.",
			units_number(isnan(baseline->replayed.fps) ? 0 : baseline->replayed.fps)
				.text,
			units_number(prediction->recorded.fps).text);
}

int baseline_make(struct baseline *baseline, const struct baseline_plan *plan,
		  struct prediction *prediction)
{
	struct model *model = &baseline->model;
	int err;

	*baseline = (struct baseline){ .model = { .profile = plan->profile, .graph = plan->graph },
				       .steps = plan->steps };
	prediction->recorded = prediction->predicted = no_figures;
	err = model_build(model, plan, prediction);
	prediction->recorded = outcome_figures(&model->recorded);
	if (model->recorded.delivered.count < FEWEST_FRAMES || isnan(prediction->recorded.fps))
		prediction_refuse(
			prediction,
			"Fewer than %d frames can be followed from their source to their end%s.",
			FEWEST_FRAMES,
			plan->summary->lost_events ? " since events were last lost" : "");
	if (err || *prediction->refusal)
		return err;
	err = baseline_replay(baseline, plan->warm_up * model->length, prediction);
	baseline_check(baseline, prediction);
	return err;
}

/*
 * If the trace lacks the number of cores, set @fps to the rate with the fewest cores that the
 * recording can have had. The prediction is given only if that makes no difference.
 */
static int baseline_check_cores(struct baseline *baseline, double *fps)
{
	struct model *model = &baseline->model;
	struct replay_result result;
	int err;

	*fps = NAN;
	if (isfinite(model->cores) || !model->knows_cpu)
		return 0;
	model->cores = MAX(ceil(model->cpu_used), 1);
	err = replay_run(model, baseline->warm_up, baseline->steps, &result);
	model->cores = INFINITY;
	*fps = counter_rate(result.outcome.delivered);
	return err;
}

/*
 * If other programs take the cores, more workers get more CPU time only where the kernel shares it
 * out by thread. It may as well share it by cgroup or by session, and the trace does not say.
 */
static void model_check_workers(const struct model *model, struct prediction *prediction)
{
	const struct model_stage *stage;

	for_each_model_stage(model, stage)
		if (stage->has_workers && stage->contention > 0 &&
		    model->outside_threads >= model->cores)
			prediction_refuse(
				prediction,
				"Other work kept the cores busy, and the trace does not show whether more workers for %s would get more of them.",
				stage_module(stage));
}

int baseline_predict(struct baseline *baseline, struct prediction *prediction)
{
	struct model *model = &baseline->model;
	struct replay_result result;
	struct output_figures figures;
	double least;
	int err = baseline_check_cores(baseline, &least) ?:
			  replay_run(model, baseline->warm_up, baseline->steps, &result);

	if (err)
		return err;
	figures = outcome_figures(&result.outcome);
	if (isnan(figures.fps))
		prediction_refuse(
			prediction,
			"After the change, too few frames would come out to give a rate, or they would take no time.");
	else if (least < (1 - RATE_TOLERANCE) * figures.fps)
		prediction_refuse(
			prediction,
			"The rate depends on the number of cores, which the trace does not have. Record it again with this version.");
	if (result.late > NEGLIGIBLE * result.outcome.delivered.count)
		prediction_refuse(
			prediction,
			"After the change, frames would come too late for %s, which drops those. The trace does not show how many would be left.",
			stage_module(result.late_sink));
	model_check_workers(model, prediction);
	if (*prediction->refusal)
		return 0;
	replay_find_limit(model, &result, prediction);
	if (!is_near(baseline->replayed.fps, prediction->recorded.fps, RATE_TOLERANCE))
		prediction_remark(
			prediction,
			"The recorded frames came out unevenly, as after a slow start. Replayed with no change, the rate is %s.",
			units_number(baseline->replayed.fps).text);
	if (!baseline_has_latency(baseline, prediction)) {
		prediction_remark(
			prediction,
			"No latency is given: replayed with no change it is %s, and it was %s.",
			units_time(baseline->replayed.latency * NS_PER_MS).text,
			units_time(prediction->recorded.latency * NS_PER_MS).text);
		figures.latency = NAN;
	}
	if (fabs(baseline->replayed.dropped_share - prediction->recorded.dropped_share) >
	    DROPPED_TOLERANCE) {
		prediction_remark(
			prediction,
			"No drops are given: replayed with no change they are %.0f%%, and they were %.0f%%.",
			100 * baseline->replayed.dropped_share,
			100 * prediction->recorded.dropped_share);
		figures.dropped_share = NAN;
	}
	prediction->predicted = figures;
	replay_note_assumptions(model, &result, prediction);
	return 0;
}

void baseline_release(struct baseline *baseline)
{
	free(baseline->model.transitions);
	table_release(&baseline->model.threads);
	allocations_release(&baseline->model.memory);
}
