// SPDX-License-Identifier: MIT
#include "analysis/what_if/flow.h"

#include <errno.h>

#include "base/quantile.h"

/* Something that holds for more than this fraction of a stage's visits is taken to be the rule. */
#define USUAL 0.25
#define MAX_NESTING 16
/* Keys count as timestamps in ns if their speed, relative to the clock, lies between these. */
#define SLOWEST_TIMESTAMPS 0.01
#define FASTEST_TIMESTAMPS 1000
#define SHORTEST_FRAME (100 * NS_PER_US)

/* One thread's latest visits to one stage, which may form a batch. */
struct run {
	struct model_visit *batch_first;
	double first_end, last_end;
};

struct flow_counts {
	double visits, groups, overlaps, handed_on;
	double transitions, crossings, linked;
	double inside, between; /* the time that frames waited in it, and before the next stage */
	/* The rest describe frames that come to the stage several at a time. */
	double joined, gathered, repeats, rows, inputs;
	double fewest, most; /* the frames that came from any one input row */
	struct rate_counter joins;
	bool follows_mixer; /* the stage before it has said that it is one */
};

static struct flow_counts *counts_of(struct flow_counts *all, const struct model_row *row)
{
	return &all[row->stage->node->id];
}

/*
 * Whether @visit belongs to the batch of @run. Visits do if they overlap, except in a stage that
 * reports its own time, which gives all the frames of a batch the same begin.
 */
static bool run_takes(const struct run *run, const struct model_visit *visit)
{
	const struct model_stage *stage = visit->row->stage;

	return visit->begin == run->batch_first->begin ||
	       (!stage->own_time && !stage_is_queue(stage) && visit->begin < run->first_end);
}

static void run_add(struct run *run, struct model_visit *visit, struct flow_counts *counts)
{
	double end = visit_completed(visit) ? visit->end : visit->begin;

	counts->visits++;
	if (run->batch_first && run_takes(run, visit)) {
		visit->batch_first = run->batch_first;
		run->first_end = MIN(run->first_end, end);
		run->last_end = MAX(run->last_end, end);
		return;
	}
	counts->groups++;
	counts->overlaps += run->batch_first && visit->begin < run->last_end;
	*run = (struct run){ visit, end, end };
}

static int visits_group(struct model *model, struct flow_counts *counts)
{
	struct table runs = { 0 };
	struct model_visit *visit;
	int err = 0;

	for_each_visit(model, visit) {
		uint64_t key = (uint64_t)visit->thread << 32 | visit->row->stage->node->id;
		struct run *run = table_get(&runs, key);

		if (!run) {
			run = model_alloc(model, struct run, 1);
			err = run ? table_put(&runs, key, run) : -ENOMEM;
		}
		if (err)
			break;
		run_add(run, visit, counts_of(counts, visit->row));
		/*
		 * The profile lists a thread for a stage only if that thread also ended visits
		 * there. So if it is not listed, another thread took the frame out.
		 */
		counts_of(counts, visit->row)->handed_on +=
			visit_completed(visit) && visit->thread == visit->hop->thread &&
			!table_get(&model->profile->load.shares, key);
	}
	table_release(&runs);
	return err;
}

static struct model_exit *exit_for(struct model *model, struct model_row *from,
				   struct model_row *to, bool is_call)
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
			    struct flow_counts *counts)
{
	const struct model_visit *from = transition->from, *to = transition->to;
	bool is_call = hop_is(to->hop, HOP_CALLED);
	struct model_exit *exit = exit_for(model, from->row, to->row, is_call);

	if (!exit)
		return -ENOMEM;
	transition->exit = exit;
	exit->count++;
	exit->crossings += from->thread != to->thread;
	if (!exit->first || from->begin < exit->first->begin)
		exit->first = from;
	if (!exit->last || from->begin > exit->last->begin)
		exit->last = from;
	to->row->is_called |= is_call;
	if (is_call || !visit_completed(from))
		return 0;
	counts->transitions++;
	counts->crossings += from->thread != to->thread;
	counts->linked += !to->hop->from;
	counts->inside += from->end - from->begin - from->work;
	counts->between += MAX(to->begin - from->end, 0);
	return 0;
}

static void stage_classify(struct model_stage *stage, const struct flow_counts *counts)
{
	bool crosses = counts->crossings > USUAL * counts->transitions;

	stage->overlaps = counts->overlaps > USUAL * counts->groups;
	stage->batches = counts->visits > (1 + USUAL) * counts->groups &&
			 (!stage->overlaps || stage->own_time || stage_is_queue(stage));
	if (stage_is_queue(stage))
		stage->holds = true;
	else if (stage->rows->is_called)
		stage->holds = false;
	else if (stage->own_time)
		stage->holds = crosses && !stage->rows->is_source &&
			       (stage_has(stage, STAGE_ASYNC) || counts->inside > counts->between);
	else
		stage->holds = stage->overlaps || counts->handed_on > counts->visits / 2;
}

/*
 * Give every visit of a batch the work of the whole batch. A source's batch is split into single
 * frames instead, and the replay forms it again if the next stage gathers them.
 */
static void batches_sum(struct model *model)
{
	struct model_visit *visit;

	for_each_visit(model, visit) {
		struct model_visit *batch_first = visit->batch_first;

		if (!visit->row->stage->batches)
			batch_first = visit->batch_first = visit;
		batch_first->ready = MAX(batch_first->ready, visit->ready);
		/* Parts of one parent, such as sound that is cut up, count as a single input. */
		if (visit->row->is_source)
			batch_first->inputs++;
		else if (visit == batch_first || visit->parent != batch_first->parent)
			batch_first->inputs += visit->parents;
		if (batch_first != visit)
			batch_first->work = visit->row->stage->own_time ?
						    batch_first->work + visit->work :
						    MAX(batch_first->work, visit->work);
	}
	for (size_t i = model->visit_count; i--;) {
		visit = &model->visits[i];
		visit->work = visit->batch_first->work /
			      (visit->row->is_source ? visit->batch_first->inputs : 1);
		if (visit->row->is_source)
			visit->batch_first = visit;
	}
	for (struct model_row *row = model->rows; row; row = row->next)
		row->stage->batches &= !row->is_source;
}

/* Where a stage calls another and waits for it, take the callee's time out of the caller's work. */
static void calls_deduct(struct model *model)
{
	struct model_visit *visit;

	for_each_visit(model, visit)
		visit->finish = visit->end - visit->begin;
	for_each_visit(model, visit) {
		struct model_visit *caller = visit->parent;

		if (!hop_is(visit->hop, HOP_CALLED) || !visit_completed(visit))
			continue;
		for (int i = 0; caller && caller->end < visit->end && i < MAX_NESTING; i++)
			caller = caller->parent;
		if (!caller || !visit_completed(caller))
			continue;
		caller->finish -= visit->end - visit->begin;
		if (caller->row->stage->own_time)
			caller->work = MAX(caller->work - (visit->end - visit->begin), 0);
		else
			caller->work = MAX(MIN(caller->work, caller->finish), 0);
	}
}

/*
 * Only the visits between the first and the last that took @exit count. A later frame may still be
 * on its way, and where an earlier one went may not be in the model.
 */
static void exit_find_ratio(struct model_exit *exit, const struct model_row *row)
{
	double visits = 0, all = 0;

	for (size_t i = 0; i < row->count; i++) {
		const struct model_visit *visit = row->visits[i];

		all += visit_completed(visit);
		visits += !visit_failed(visit) && visit->begin >= exit->first->begin &&
			  visit->begin < exit->last->begin;
	}
	if (exit->count_before_last >= FEWEST && visits > 0)
		exit->ratio = (double)exit->count_before_last / visits;
	else
		exit->ratio = (double)exit->count / MAX(all, 1);
	/* Workers finish out of order, so a few of the last are always missing. */
	if (fabs(exit->ratio - 1) * visits < FEWEST && fabs(exit->ratio - 1) < USUAL)
		exit->ratio = 1;
	exit->crosses = !exit->is_call && (double)exit->crossings > USUAL * (double)exit->count;
}

static double row_frame_time(const struct model_row *row, double *steps)
{
	const struct model_visit *first = row->visits[0], *last = row->visits[row->count - 1];
	double speed =
		((double)last->hop->key - (double)first->hop->key) / (last->begin - first->begin);
	size_t count = 0;

	if (!stage_has(row->stage, STAGE_TRACKED) ||
	    !(speed > SLOWEST_TIMESTAMPS && speed < FASTEST_TIMESTAMPS))
		return 0;
	for (size_t i = 1; i < row->count; i++) {
		double step =
			(double)row->visits[i]->hop->key - (double)row->visits[i - 1]->hop->key;

		if (step >= SHORTEST_FRAME)
			steps[count++] = step;
	}
	return values_quantile(steps, count, USUAL);
}

static void row_find_behaviour(struct model_row *row, double *scratch)
{
	const struct model_stage *stage = row->stage;
	const struct model_visit *first = row->visits[0], *last = row->visits[row->count - 1];
	double completed = 0, failed = 0, copies = 0, length = last->begin - first->begin;
	size_t count = 0;

	/*
	 * Frames that failed after the last completed one were cut off by the end, and not dropped.
	 */
	for (size_t i = row->count; i--;) {
		completed += visit_completed(row->visits[i]);
		failed += completed > 0 && visit_failed(row->visits[i]);
		copies += hop_is(row->visits[i]->hop, HOP_COPY) && !row->visits[i]->parent;
	}
	if (row->is_source || stage->holds || copies >= completed)
		copies = 0;
	row->kept = completed > 0 ? (completed - copies) / (completed - copies + failed) :
				    !visit_failed(first);
	row->copies = copies > 0 ? copies / (completed - copies) : 0;
	row->frame_time = row_frame_time(row, scratch);
	for (struct model_exit *exit = row->exits; exit; exit = exit->next)
		exit_find_ratio(exit, row);
	if (row->frame_time > 0)
		length = (double)last->hop->key - (double)first->hop->key;
	if (!stage->holds && stage_losses(stage, CAUSE_RATE) + copies >= FEWEST && length > 0)
		row->rate = completed / length;
	if (stage->holds || !stage->overlaps || stage->batches)
		return;
	for (size_t i = 0, later = 0; i < row->count; i++) {
		if (!visit_completed(row->visits[i]))
			continue;
		later = MAX(later, i + 1);
		while (later < row->count && row->visits[later]->begin < row->visits[i]->end)
			later++;
		scratch[count++] = (double)(later - i - 1);
	}
	row->depth = (unsigned int)values_quantile(scratch, count, 0.5);
}

static void stages_find_mixers(struct model *model, struct flow_counts *counts)
{
	const struct transition *transition;
	struct model_stage *stage;
	struct model_visit *visit;

	for_each_transition(model, transition)
		counts_of(counts, transition->to->row)->follows_mixer |=
			stage_facts(transition->from->row->stage)->mixes &&
			transition->from->row->stage->holds &&
			transition->from->row->stage->rows->next_of_stage;
	for_each_visit(model, visit) {
		counts_of(counts, visit->row)->inputs += visit->parents > 0;
		counts_of(counts, visit->row)->joined += visit->parents > 1;
		counts_of(counts, visit->row)->gathered += visit->inputs > 1;
	}
	for_each_model_stage(model, stage) {
		struct flow_counts *own = counts_of(counts, stage->rows);

		stage->join.kind =
			own->follows_mixer || 2 * own->joined > own->inputs   ? JOIN_MIX :
			stage->batches && own->gathered > USUAL * own->groups ? JOIN_BATCH :
										JOIN_NONE;
		own->inputs = 0;
	}
}

static void transition_count_join(const struct transition *transition, struct flow_counts *all)
{
	struct model_row *from = transition->from->row, *to = transition->to->row;
	const struct model_visit *group = transition->to->batch_first;
	struct flow_counts *counts = counts_of(all, to);
	struct join_rule *rule = &to->stage->join;

	if (transition->exit->is_call || !rule->kind ||
	    (rule->kind == JOIN_BATCH && from->stage->batches))
		return;
	counts->fewest = MIN(counts->fewest ?: INFINITY, (double)transition->exit->count);
	counts->most = MAX(counts->most, (double)transition->exit->count);
	if (rule->kind == JOIN_MIX && from->kept < 1 && from->stage->holds) {
		rule->discards = true;
		from->kept = 1;
	}
	counts->rows += !transition->exit->joins;
	transition->exit->joins = true;
	transition->exit->ratio = 1;
	counts->repeats += from->last_joined == group;
	from->last_joined = group;
	rule->size = MAX(rule->size, group->inputs);
}

static void joins_find(struct model *model, struct flow_counts *all)
{
	const struct transition *transition;
	struct model_stage *stage;
	struct model_visit *visit;

	stages_find_mixers(model, all);
	for_each_transition(model, transition)
		transition_count_join(transition, all);
	for_each_visit(model, visit) {
		struct flow_counts *counts = counts_of(all, visit->row);

		if (visit->batch_first != visit || !visit->inputs)
			continue;
		counter_add(&counts->joins, visit->begin);
		counts->inputs += visit->inputs;
	}
	for_each_model_stage(model, stage) {
		const struct flow_counts *counts = counts_of(all, stage->rows);
		struct join_rule *rule = &stage->join;
		double groups = counts->joins.count;

		/*
		 * A muxer passes on one frame at a time, and its other inputs wait for their turn.
		 */
		stage->interleaves = stage->holds && stage->own_time && !stage_is_queue(stage) &&
				     stage->rows->next_of_stage &&
				     2 * counts->linked > counts->transitions;
		if (!rule->size)
			continue;
		rule->each = counts->follows_mixer ||
			     (counts->repeats < USUAL * groups && 2 * rule->size > counts->rows);
		if (rule->each && counts->fewest + FEWEST < (1 - USUAL / 2) * counts->most &&
		    counter_rate(counts->joins) > 0)
			rule->period = MIN(NS_PER_S / counter_rate(counts->joins),
					   stage->rows->frame_time ?: INFINITY);
		/* The replay cannot reproduce batches whose size varies for an unknown reason. */
		stage->join_varies = !rule->each && !stage->own_time &&
				     counts->inputs < (1 - USUAL / 2) * rule->size * groups;
		rule->size = MAX(lround(counts->inputs / groups), 1);
	}
	/*
	 * A mixer may give several outputs for one set of inputs, as when it cuts sound into parts.
	 */
	for_each_transition(model, transition) {
		const struct model_row *to = transition->to->row;
		const struct join_rule *rule = &to->stage->join;

		if (transition->exit->joins && transition->from->row->stage->holds &&
		    rule->kind == JOIN_MIX && rule->each && rule->period <= 0)
			transition->exit->ratio =
				MAX(counts_of(all, to)->joins.count / counts_of(all, to)->most, 1);
	}
}

/*
 * Mark the rows that carry pieces (packets or chunks of bytes) from a source, so that those are not
 * counted as frames. If no stage handles whole frames, no row is marked, and the pieces count.
 */
static void pieces_find(struct model *model)
{
	const struct transition *transition;
	struct model_row *row;
	bool has_frames = false;

	for (row = model->rows; row; row = row->next)
		has_frames |= !stage_has(row->stage, STAGE_PIECES);
	for (row = model->rows; row; row = row->next)
		row->has_pieces =
			has_frames && row->is_source && stage_has(row->stage, STAGE_PIECES);
	for_each_transition(model, transition) {
		row = transition->to->row;
		row->has_pieces |=
			transition->from->row->has_pieces && stage_has(row->stage, STAGE_PIECES);
	}
}

/* Whether the OVERALL row of the pipeline has completed frames of the stream of @row. */
static bool overall_has(const struct model *model, const struct model_row *row)
{
	const struct site *site = model->profile->lineage.streams[row->site->stream].sites;

	for (; site; site = site->next_of_stream)
		if (!model->graph->nodes[site->stage].name->module &&
		    site->vertex->pipeline == row->site->vertex->pipeline &&
		    stream_row_of(site)->tally.fates[FRAME_COMPLETED])
			return true;
	return false;
}

/*
 * Mark the rows whose frames the prediction counts. They are those that OVERALL counts, which with
 * a mixer may be either its inputs or its output.
 */
static void counted_frames_find(struct model *model)
{
	const struct transition *transition;
	struct model_row *row;
	bool counts_mix = false, counts_inputs = false;

	for (row = model->rows; row; row = row->next)
		row->starts_frames = row->is_source && !row->has_pieces;
	for_each_transition(model, transition)
		transition->to->row->starts_frames |=
			transition->from->row->has_pieces && !transition->to->row->has_pieces;
	for (row = model->rows; row; row = row->next) {
		counts_inputs |= row->starts_frames && overall_has(model, row);
		counts_mix |= row->stage->join.kind == JOIN_MIX && overall_has(model, row);
	}
	for (row = model->rows; row && (counts_mix || counts_inputs); row = row->next)
		row->starts_frames =
			(counts_inputs ? row->starts_frames : row->stage->join.kind == JOIN_MIX) &&
			overall_has(model, row);
}

int model_find_flow(struct model *model)
{
	struct flow_counts *counts = model_alloc(model, struct flow_counts, model->graph->count);
	double *scratch = model_alloc(model, double, model->visit_count);
	int err = counts && scratch ? visits_group(model, counts) : -ENOMEM;
	struct transition *transition;
	struct model_stage *stage;

	for_each_transition(model, transition)
		err = err   ?:
			      transition_count(model, transition,
					       counts_of(counts, transition->from->row));
	if (err)
		return err;
	for_each_transition(model, transition)
		transition->exit->count_before_last +=
			transition->from->begin < transition->exit->last->begin;
	for_each_model_stage(model, stage)
		stage_classify(stage, counts_of(counts, stage->rows));
	calls_deduct(model);
	batches_sum(model);
	for (struct model_row *row = model->rows; row; row = row->next)
		row_find_behaviour(row, scratch);
	joins_find(model, counts);
	pieces_find(model);
	counted_frames_find(model);
	return 0;
}
