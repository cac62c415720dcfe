// SPDX-License-Identifier: MIT
#include "analysis/what_if/flow.h"

#include <errno.h>

#include "base/quantile.h"

/* What holds of more than this part of a stage's visits is its habit, and no accident. */
#define HABIT 0.25
#define MAX_NESTING 16
/* Keys are taken for timestamps in ns if they advance by between these parts of the time. */
#define SLOWEST_TIMESTAMPS 0.01
#define FASTEST_TIMESTAMPS 1000
#define SHORTEST_FRAME (100 * NS_PER_US)

/* One thread's latest visits to one stage. */
struct run {
	struct sample *leader;
	double first_end, last_end;
};

struct habits {
	double visits, groups, overlaps, handed_on;
	double transitions, crossings, linked;
	double inside, between; /* the time that frames waited in it, and after it */
	/* Of the frames that come to it several at a time. */
	double joined, gathered, repeats, lanes, inputs;
	double fewest, most; /* that any one lane gave */
	struct ticks joins;
	bool follows_mixer; /* the stage before it has said that it is one */
};

static struct habits *habits_of(struct habits *all, const struct model_lane *lane)
{
	return &all[lane->stage->node->id];
}

/* A source that reports its own time gives all of a batch one begin. */
static bool run_takes(const struct run *run, const struct sample *sample)
{
	const struct model_stage *stage = sample->lane->stage;

	return sample->begin == run->leader->begin ||
	       (!stage->own_time && !stage_is_queue(stage) && sample->begin < run->first_end);
}

static void run_add(struct run *run, struct sample *sample, struct habits *habits)
{
	double end = sample_completed(sample) ? sample->end : sample->begin;

	habits->visits++;
	if (run->leader && run_takes(run, sample)) {
		sample->leader = run->leader;
		run->first_end = MIN(run->first_end, end);
		run->last_end = MAX(run->last_end, end);
		return;
	}
	habits->groups++;
	habits->overlaps += run->leader && sample->begin < run->last_end;
	*run = (struct run){ sample, end, end };
}

static int samples_group(struct model *model, struct habits *habits)
{
	struct table runs = { 0 };
	struct sample *sample;
	int err = 0;

	for_each_sample(model, sample)
	{
		uint64_t key = (uint64_t)sample->thread << 32 | sample->lane->stage->node->id;
		struct run *run = table_get(&runs, key);

		if (!run) {
			run = model_alloc(model, struct run, 1);
			err = run ? table_put(&runs, key, run) : -ENOMEM;
		}
		if (err)
			break;
		run_add(run, sample, habits_of(habits, sample->lane));
		/* The profile has a thread's share only of the visits that it also ended. */
		habits_of(habits, sample->lane)->handed_on +=
			sample_completed(sample) && sample->thread == sample->hop->thread &&
			!table_get(&model->profile->load.shares, key);
	}
	table_release(&runs);
	return err;
}

static struct model_exit *exit_for(struct model *model, struct model_lane *from,
				   struct model_lane *to, bool is_call)
{
	struct model_exit **place = &from->exits, *exit;

	for (exit = from->exits; exit; exit = exit->next) {
		if (exit->to == to && exit->is_call == is_call)
			return exit;
		if (exit->is_call || !is_call)
			place = &exit->next;
	}
	exit = model_alloc(model, struct model_exit, 1);
	if (exit) {
		*exit = (struct model_exit){ .to = to, .next = *place, .is_call = is_call };
		*place = exit;
	}
	return exit;
}

static int transition_count(struct model *model, struct transition *transition,
			    struct habits *habits)
{
	const struct sample *from = transition->from, *to = transition->to;
	bool is_call = hop_is(to->hop, HOP_CALLED);
	struct model_exit *exit = exit_for(model, from->lane, to->lane, is_call);

	if (!exit)
		return -ENOMEM;
	transition->exit = exit;
	exit->count++;
	exit->crossings += from->thread != to->thread;
	if (!exit->first || from->begin < exit->first->begin)
		exit->first = from;
	if (!exit->last || from->begin > exit->last->begin)
		exit->last = from;
	to->lane->is_called |= is_call;
	if (is_call || !sample_completed(from))
		return 0;
	habits->transitions++;
	habits->crossings += from->thread != to->thread;
	habits->linked += !to->hop->from;
	habits->inside += from->end - from->begin - from->work;
	habits->between += MAX(to->begin - from->end, 0);
	return 0;
}

static void stage_classify(struct model_stage *stage, const struct habits *habits)
{
	bool crosses = habits->crossings > HABIT * habits->transitions;

	stage->overlaps = habits->overlaps > HABIT * habits->groups;
	stage->batches = habits->visits > (1 + HABIT) * habits->groups &&
			 (!stage->overlaps || stage->own_time || stage_is_queue(stage));
	if (stage_is_queue(stage))
		stage->holds = true;
	else if (stage->lanes->is_called)
		stage->holds = false;
	else if (stage->own_time)
		stage->holds = crosses && !stage->lanes->is_source &&
			       (stage_has(stage, STAGE_ASYNC) || habits->inside > habits->between);
	else
		stage->holds = stage->overlaps || habits->handed_on > habits->visits / 2;
}

/* A source's batch comes about in the replay only where the next stage gathers it. */
static void batches_sum(struct model *model)
{
	struct sample *sample;

	for_each_sample(model, sample)
	{
		struct sample *leader = sample->leader;

		if (!sample->lane->stage->batches)
			leader = sample->leader = sample;
		leader->ready = MAX(leader->ready, sample->ready);
		/* The parts of one frame, as of sound that is cut up, wait for no others. */
		if (sample->lane->is_source)
			leader->inputs++;
		else if (sample == leader || sample->parent != leader->parent)
			leader->inputs += sample->parents;
		if (leader != sample)
			leader->work = sample->lane->stage->own_time ?
					       leader->work + sample->work :
					       MAX(leader->work, sample->work);
	}
	for (size_t i = model->sample_count; i--;) {
		sample = &model->samples[i];
		sample->work = sample->leader->work /
			       (sample->lane->is_source ? sample->leader->inputs : 1);
		if (sample->lane->is_source)
			sample->leader = sample;
	}
	for (struct model_lane *lane = model->lanes; lane; lane = lane->next)
		lane->stage->batches &= !lane->is_source;
}

/* A stage that waits for another has that time taken out of its own, unless its source did that. */
static void calls_deduct(struct model *model)
{
	struct sample *sample;

	for_each_sample(model, sample) sample->finish = sample->end - sample->begin;
	for_each_sample(model, sample)
	{
		struct sample *caller = sample->parent;

		if (!hop_is(sample->hop, HOP_CALLED) || !sample_completed(sample))
			continue;
		for (int i = 0; caller && caller->end < sample->end && i < MAX_NESTING; i++)
			caller = caller->parent;
		if (!caller || !sample_completed(caller))
			continue;
		caller->finish -= sample->end - sample->begin;
		if (caller->lane->stage->own_time)
			caller->work = MAX(caller->work - (sample->end - sample->begin), 0);
		else
			caller->work = MAX(MIN(caller->work, caller->finish), 0);
	}
}

/*
 * Visits after the last that went this way may yet do so, and those before the first are too old.
 */
static void exit_find_ratio(struct model_exit *exit, const struct model_lane *lane)
{
	double visits = 0, all = 0;

	for (size_t i = 0; i < lane->count; i++) {
		const struct sample *sample = lane->samples[i];

		all += sample_completed(sample);
		visits += !sample_failed(sample) && sample->begin >= exit->first->begin &&
			  sample->begin < exit->last->begin;
	}
	if (exit->count_before_last >= FEWEST && visits > 0)
		exit->ratio = (double)exit->count_before_last / visits;
	else
		exit->ratio = (double)exit->count / MAX(all, 1);
	/* Workers finish out of order, so a few of the last are always missing. */
	if (fabs(exit->ratio - 1) * visits < FEWEST && fabs(exit->ratio - 1) < HABIT)
		exit->ratio = 1;
	exit->crosses = !exit->is_call && (double)exit->crossings > HABIT * (double)exit->count;
}

static double lane_frame_time(const struct model_lane *lane, double *steps)
{
	const struct sample *first = lane->samples[0], *last = lane->samples[lane->count - 1];
	double speed =
		((double)last->hop->key - (double)first->hop->key) / (last->begin - first->begin);
	size_t count = 0;

	if (!stage_has(lane->stage, STAGE_TRACKED) ||
	    !(speed > SLOWEST_TIMESTAMPS && speed < FASTEST_TIMESTAMPS))
		return 0;
	for (size_t i = 1; i < lane->count; i++) {
		double step =
			(double)lane->samples[i]->hop->key - (double)lane->samples[i - 1]->hop->key;

		if (step >= SHORTEST_FRAME)
			steps[count++] = step;
	}
	return values_quantile(steps, count, HABIT);
}

static void lane_find_habits(struct model_lane *lane, double *scratch)
{
	const struct model_stage *stage = lane->stage;
	const struct sample *first = lane->samples[0], *last = lane->samples[lane->count - 1];
	double completed = 0, failed = 0, copies = 0, length = last->begin - first->begin;
	size_t count = 0;

	/* Those that failed after the last to complete were only inside when it was closed. */
	for (size_t i = lane->count; i--;) {
		completed += sample_completed(lane->samples[i]);
		failed += completed > 0 && sample_failed(lane->samples[i]);
		copies += hop_is(lane->samples[i]->hop, HOP_COPY) && !lane->samples[i]->parent;
	}
	if (lane->is_source || stage->holds || copies >= completed)
		copies = 0;
	lane->kept = completed > 0 ? (completed - copies) / (completed - copies + failed) :
				     !sample_failed(first);
	lane->copies = copies > 0 ? copies / (completed - copies) : 0;
	lane->frame_time = lane_frame_time(lane, scratch);
	for (struct model_exit *exit = lane->exits; exit; exit = exit->next)
		exit_find_ratio(exit, lane);
	if (lane->frame_time > 0)
		length = (double)last->hop->key - (double)first->hop->key;
	if (!stage->holds && stage_losses(stage, CAUSE_RATE) + copies >= FEWEST && length > 0)
		lane->rate = completed / length;
	if (stage->holds || !stage->overlaps || stage->batches)
		return;
	for (size_t i = 0, later = 0; i < lane->count; i++) {
		if (!sample_completed(lane->samples[i]))
			continue;
		later = MAX(later, i + 1);
		while (later < lane->count && lane->samples[later]->begin < lane->samples[i]->end)
			later++;
		scratch[count++] = (double)(later - i - 1);
	}
	lane->depth = (unsigned int)values_quantile(scratch, count, 0.5);
}

static void stages_find_mixers(struct model *model, struct habits *habits)
{
	const struct transition *transition;
	struct model_stage *stage;
	struct sample *sample;

	for_each_transition(model, transition) habits_of(habits, transition->to->lane)
		->follows_mixer |= stage_facts(transition->from->lane->stage)->mixes &&
				   transition->from->lane->stage->holds &&
				   transition->from->lane->stage->lanes->next_of_stage;
	for_each_sample(model, sample)
	{
		habits_of(habits, sample->lane)->inputs += sample->parents > 0;
		habits_of(habits, sample->lane)->joined += sample->parents > 1;
		habits_of(habits, sample->lane)->gathered += sample->inputs > 1;
	}
	for_each_model_stage(model, stage)
	{
		struct habits *own = habits_of(habits, stage->lanes);

		stage->join.kind =
			own->follows_mixer || 2 * own->joined > own->inputs   ? JOIN_MIX :
			stage->batches && own->gathered > HABIT * own->groups ? JOIN_BATCH :
										JOIN_NONE;
		own->inputs = 0;
	}
}

static void transition_count_join(const struct transition *transition, struct habits *all)
{
	struct model_lane *from = transition->from->lane, *to = transition->to->lane;
	const struct sample *group = transition->to->leader;
	struct habits *habits = habits_of(all, to);
	struct join_rule *rule = &to->stage->join;

	if (transition->exit->is_call || !rule->kind ||
	    (rule->kind == JOIN_BATCH && from->stage->batches))
		return;
	habits->fewest = MIN(habits->fewest ?: INFINITY, (double)transition->exit->count);
	habits->most = MAX(habits->most, (double)transition->exit->count);
	if (rule->kind == JOIN_MIX && from->kept < 1 && from->stage->holds) {
		rule->discards = true;
		from->kept = 1;
	}
	habits->lanes += !transition->exit->joins;
	transition->exit->joins = true;
	transition->exit->ratio = 1;
	habits->repeats += from->last_group == group;
	from->last_group = group;
	rule->size = MAX(rule->size, group->inputs);
}

static void joins_find(struct model *model, struct habits *all)
{
	const struct transition *transition;
	struct model_stage *stage;
	struct sample *sample;

	stages_find_mixers(model, all);
	for_each_transition(model, transition) transition_count_join(transition, all);
	for_each_sample(model, sample)
	{
		struct habits *habits = habits_of(all, sample->lane);

		if (sample->leader != sample || !sample->inputs)
			continue;
		ticks_add(&habits->joins, sample->begin);
		habits->inputs += sample->inputs;
	}
	for_each_model_stage(model, stage)
	{
		const struct habits *habits = habits_of(all, stage->lanes);
		struct join_rule *rule = &stage->join;
		double groups = habits->joins.count;

		/*
		 * A muxer passes on one frame at a time, and its other inputs wait for their turn.
		 */
		stage->interleaves = stage->holds && stage->own_time && !stage_is_queue(stage) &&
				     stage->lanes->next_of_stage &&
				     2 * habits->linked > habits->transitions;
		if (!rule->size)
			continue;
		rule->each = habits->follows_mixer ||
			     (habits->repeats < HABIT * groups && 2 * rule->size > habits->lanes);
		if (rule->each && habits->fewest + FEWEST < (1 - HABIT / 2) * habits->most &&
		    ticks_rate(habits->joins) > 0)
			rule->period = MIN(NS_PER_S / ticks_rate(habits->joins),
					   stage->lanes->frame_time ?: INFINITY);
		/* The replay would have to know what decides their size. */
		stage->join_varies = !rule->each && !stage->own_time &&
				     habits->inputs < (1 - HABIT / 2) * rule->size * groups;
		rule->size = MAX(lround(habits->inputs / groups), 1);
	}
	/*
	 * A stage that waits for all its inputs may still give out what it took in several parts.
	 */
	for_each_transition(model, transition)
	{
		const struct model_lane *to = transition->to->lane;
		const struct join_rule *rule = &to->stage->join;

		if (transition->exit->joins && transition->from->lane->stage->holds &&
		    rule->kind == JOIN_MIX && rule->each && rule->period <= 0)
			transition->exit->ratio =
				MAX(habits_of(all, to)->joins.count / habits_of(all, to)->most, 1);
	}
}

/*
 * Mark the lanes that carry pieces (packets or chunks of bytes) from a source, so that those are
 * not counted as frames. If no stage handles whole frames, none is marked, and the pieces count.
 */
static void pieces_find(struct model *model)
{
	const struct transition *transition;
	struct model_lane *lane;
	bool has_frames = false;

	for (lane = model->lanes; lane; lane = lane->next)
		has_frames |= !stage_has(lane->stage, STAGE_PIECES);
	for (lane = model->lanes; lane; lane = lane->next)
		lane->has_pieces =
			has_frames && lane->is_source && stage_has(lane->stage, STAGE_PIECES);
	for_each_transition(model, transition)
	{
		lane = transition->to->lane;
		lane->has_pieces |=
			transition->from->lane->has_pieces && stage_has(lane->stage, STAGE_PIECES);
	}
}

/* Whether the row for the whole of @lane's pipeline has its stream. */
static bool overall_has(const struct model *model, const struct model_lane *lane)
{
	const struct site *site = model->profile->lineage.streams[lane->site->stream].sites;

	for (; site; site = site->next_of_stream)
		if (!model->graph->nodes[site->stage].name->module &&
		    site->vertex->pipeline == lane->site->vertex->pipeline &&
		    stream_row_of(site)->tally.fates[FRAME_COMPLETED])
			return true;
	return false;
}

/* It counts the same frames as that row, which after a mixer may be the inputs or the mix. */
static void counted_frames_find(struct model *model)
{
	const struct transition *transition;
	struct model_lane *lane;
	bool counts_mix = false, counts_inputs = false;

	for (lane = model->lanes; lane; lane = lane->next)
		lane->starts_frames = lane->is_source && !lane->has_pieces;
	for_each_transition(model, transition) transition->to->lane->starts_frames |=
		transition->from->lane->has_pieces && !transition->to->lane->has_pieces;
	for (lane = model->lanes; lane; lane = lane->next) {
		counts_inputs |= lane->starts_frames && overall_has(model, lane);
		counts_mix |= lane->stage->join.kind == JOIN_MIX && overall_has(model, lane);
	}
	for (lane = model->lanes; lane && (counts_mix || counts_inputs); lane = lane->next)
		lane->starts_frames = (counts_inputs ? lane->starts_frames :
						       lane->stage->join.kind == JOIN_MIX) &&
				      overall_has(model, lane);
}

int model_find_flow(struct model *model)
{
	struct habits *habits = model_alloc(model, struct habits, model->graph->count);
	double *scratch = model_alloc(model, double, model->sample_count);
	int err = habits && scratch ? samples_group(model, habits) : -ENOMEM;
	struct transition *transition;
	struct model_stage *stage;

	for_each_transition(model, transition) err =
		err   ?:
			transition_count(model, transition,
					 habits_of(habits, transition->from->lane));
	if (err)
		return err;
	for_each_transition(model, transition) transition->exit->count_before_last +=
		transition->from->begin < transition->exit->last->begin;
	for_each_model_stage(model, stage) stage_classify(stage, habits_of(habits, stage->lanes));
	calls_deduct(model);
	batches_sum(model);
	for (struct model_lane *lane = model->lanes; lane; lane = lane->next)
		lane_find_habits(lane, scratch);
	joins_find(model, habits);
	pieces_find(model);
	counted_frames_find(model);
	return 0;
}
