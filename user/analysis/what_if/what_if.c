// SPDX-License-Identifier: MIT
#include "analysis/what_if/what_if.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analysis/finding.h"
#include "analysis/wait_graph.h"
#include "analysis/what_if/baseline.h"
#include "analysis/what_if/changes.h"
#include "analysis/what_if/limit.h"
#include "base/text.h"
#include "base/units.h"

/*
 * Every report predicts the gain of its bottlenecks, so that must be cheap: they share this many
 * visits. A report with --what-if uses all the visits that are remembered.
 */
#define GAIN_VISITS 8192U
#define FEWEST_GAIN_VISITS 2048U
#define STEPS_FOR_VISIT 32
/*
 * In lengths of the recording. A latency is right only once the queues have filled, but a rate
 * hardly depends on that.
 */
#define WARM_UP 3
#define GAIN_WARM_UP 0.5
/* If a finding holds for this fraction of its stage's time, the whole recording is replayed. */
#define THROUGHOUT 0.75
/* Room for the rest of the message, after a list of stages. */
#define LIST_END 64

/* The stages, in sets that exchange frames or share a thread. */
struct stage_sets {
	const struct graph *graph;
	uint32_t *peers; /* by stage id: its parent in a union-find forest */
	bool *chosen_sets, *chosen;
};

static uint32_t set_of(const struct stage_sets *sets, uint32_t stage)
{
	while (sets->peers[stage] != stage)
		stage = sets->peers[stage] = sets->peers[sets->peers[stage]];
	return stage;
}

static void sets_unite(const struct stage_sets *sets, uint32_t one, uint32_t other)
{
	sets->peers[set_of(sets, one)] = set_of(sets, other);
}

static int sets_find(struct stage_sets *sets, const struct profile *profile,
		     const struct graph *graph)
{
	const struct worker *worker;

	*sets = (struct stage_sets){ graph, calloc(graph->count + 1, sizeof(*sets->peers)),
				     calloc(2 * graph->count + 1, sizeof(bool)) };
	if (!sets->peers || !sets->chosen_sets)
		return -ENOMEM;
	sets->chosen = sets->chosen_sets + graph->count;
	for (size_t i = 0; i < graph->count; i++)
		sets->peers[i] = i;
	for (size_t i = 0; i < profile->lineage.graph.count; i++)
		for (const struct edge *edge = profile->lineage.graph.vertices[i]->inputs; edge;
		     edge = edge->next_input)
			sets_unite(sets, edge->from->id, i);
	table_for_each(&profile->load.workers, worker)
		for (const struct share *share = worker->shares; share; share = share->next)
			sets_unite(sets, share->stage->id, worker->shares->stage->id);
	return 0;
}

static void sets_choose_pipeline(const struct stage_sets *sets, const char *pipeline)
{
	for (size_t i = 0; i < sets->graph->count; i++)
		if (!strcmp(sets->graph->nodes[i].name->pipeline, pipeline))
			sets->chosen_sets[set_of(sets, i)] = true;
}

/* Returns for each stage whether its set was chosen, and forgets the choice. */
static const bool *sets_take_choice(const struct stage_sets *sets)
{
	for (size_t i = 0; i < sets->graph->count; i++)
		sets->chosen[i] = sets->chosen_sets[set_of(sets, i)];
	memset(sets->chosen_sets, 0, sets->graph->count * sizeof(bool));
	return sets->chosen;
}

static bool finding_has_cause(const struct finding *finding, const char *cause)
{
	return finding->cause && !strcmp(finding->cause, cause);
}

static bool finding_blames(const struct finding *finding, const struct model_stage *stage)
{
	bool is_shared = finding_has_cause(finding, "shared");

	for (size_t i = 0; is_shared && i < finding->chain_length; i++)
		if (finding->chain[i].stage == stage->node->id)
			return true;
	return finding->place.stage == stage->node->id;
}

/*
 * Make the best possible fix: the stage takes no time, or a source gives the rate that it declares.
 */
static void finding_fix(const struct finding *finding, struct model *model)
{
	struct model_stage *stage;

	for_each_model_stage(model, stage) {
		double declared = stage_facts(stage)->declared_fps;

		if (!finding_blames(finding, stage))
			continue;
		stage->fixed = 0;
		for (struct model_row *row = stage->rows; row; row = row->next_of_stage) {
			if (row->is_source && declared > 0 &&
			    finding_has_cause(finding, "source")) {
				row->pace = PACE_STEADY;
				row->period = NS_PER_S / declared;
			}
		}
	}
}

static void finding_say_gain(struct finding *finding, const struct prediction *prediction)
{
	if (*prediction->refusal) {
		finding_say(
			finding,
			" What fixing it would gain is not known: 'report --what-if' says why.");
		return;
	}
	finding->gain.fps = MAX(prediction->predicted.fps, prediction->recorded.fps);
	finding->gain.bottleneck = prediction->bottleneck;
	if (finding->gain.fps < (1 + NO_SLACK) * prediction->recorded.fps) {
		finding_say(
			finding,
			" Fixing it would leave the output at about %s frames a second, since the limit is then %s.",
			units_number(finding->gain.fps).text, prediction->limit);
		return;
	}
	finding_say(
		finding,
		" Fixing it can raise the output from %s to at most %s frames a second, and then the limit is %s.",
		units_number(prediction->recorded.fps).text, units_number(finding->gain.fps).text,
		prediction->limit);
}

static int finding_add_gain(struct finding *finding, struct baseline_plan plan,
			    const struct stage_sets *sets)
{
	const struct stage_times *times = &plan.graph->nodes[finding->place.stage].times;
	struct prediction prediction = { 0 };
	struct baseline baseline;
	int err;

	/* A lock may tie it to stages with which it has nothing else in common. */
	if (finding_has_cause(finding, "shared") || finding_has_cause(finding, "lock") ||
	    finding_has_cause(finding, "gil"))
		sets_choose_pipeline(sets, finding->place.pipeline);
	sets->chosen_sets[set_of(sets, finding->place.stage)] = true;
	plan.stages = sets_take_choice(sets);
	if (finding->to > finding->from &&
	    (double)finding->to - (double)finding->from <
		    THROUGHOUT * ((double)times->last_end - (double)times->first_begin))
		plan.window = (struct window){ MAX(finding->from, plan.window.from),
					       MIN(finding->to, plan.window.to) };
	err = baseline_make(&baseline, &plan, &prediction);
	if (!err && !*prediction.refusal) {
		finding_fix(finding, &baseline.model);
		err = baseline_predict(&baseline, &prediction);
	}
	baseline_release(&baseline);
	finding_say_gain(finding, &prediction);
	return err;
}

static bool finding_has_gain(const struct finding *finding)
{
	return finding->kind == FINDING_BOTTLENECK && finding->place.stage != FINDING_NO_STAGE;
}

static size_t bottleneck_count(const struct summary *summary)
{
	size_t count = 0;

	for (size_t i = 0; i < summary->finding_count; i++)
		count += finding_has_gain(&summary->findings[i]);
	return count;
}

static int gains_add(struct baseline_plan plan, const struct stage_sets *sets,
		     struct summary *summary)
{
	int err = 0;

	plan.warm_up = GAIN_WARM_UP;
	plan.visits = MAX(GAIN_VISITS / MAX(bottleneck_count(summary), 1), FEWEST_GAIN_VISITS);
	plan.steps = STEPS_FOR_VISIT * plan.visits;
	for (size_t i = 0; i < summary->finding_count && !err; i++)
		if (finding_has_gain(&summary->findings[i]))
			err = finding_add_gain(&summary->findings[i], plan, sets);
	return err;
}

static bool node_is_listed(const struct node *node)
{
	return node->name->module && !node->stage->is_queue && figures_are_used(&node->figures);
}

static int stages_list(const struct graph *graph, const char *wanted, struct error *error)
{
	const char *last = NULL;
	size_t left_out = 0;

	error_set(error, -ENOENT, "--what-if: the trace has no stage '%.64s'. ", wanted);
	for (size_t i = 0; i < graph->count; i++) {
		const char *module = graph->order[i]->name->module;

		if (!node_is_listed(graph->order[i]) || (last && !strcmp(last, module)))
			continue;
		if (strlen(error->text) + strlen(module) + LIST_END < sizeof(error->text))
			text_append(error->text, sizeof(error->text), "%s%s",
				    last ? ", " : "It has ", module);
		else
			left_out++;
		last = module;
	}
	if (left_out)
		text_append(error->text, sizeof(error->text),
			    " and %zu more, which 'report --all' lists", left_out);
	if (!last)
		text_append(error->text, sizeof(error->text), "It has none with frames");
	return -ENOENT;
}

static const struct node *change_first_node(const struct graph *graph,
					    const struct what_if_change *change)
{
	for (size_t i = 0; i < graph->count; i++)
		if (what_if_change_matches(change, graph->order[i]->name))
			return graph->order[i];
	return NULL;
}

/* Each name of a list such as "detect,track" must be known, or its part of the change is lost. */
static int change_check_names(const struct graph *graph, const struct what_if_change *change,
			      struct error *error)
{
	const struct node *node = change_first_node(graph, change);
	struct what_if_change part = *change;

	if (node && (strchr(node->name->module, ',') || strchr(node->name->process, ',')))
		return 0;
	for (const char *name = change->stage, *end; *name; name = end + !!*end) {
		end = strchrnul(name, ',');
		snprintf(part.stage, sizeof(part.stage), "%.*s", (int)(end - name), name);
		if (!change_first_node(graph, &part))
			return stages_list(graph, part.stage, error);
	}
	return 0;
}

static int request_choose_stages(const struct what_if_request *request,
				 const struct stage_sets *sets, struct prediction *prediction,
				 struct error *error)
{
	const struct graph *graph = sets->graph;

	for (const struct what_if_change *change = request->changes;
	     change < request->changes + request->count; change++) {
		const char *pipeline = NULL;
		int err = change_check_names(graph, change, error);

		if (err)
			return err;
		for (size_t i = 0; i < graph->count; i++) {
			const struct stage_name *name = graph->order[i]->name;

			if (!what_if_change_matches(change, name) ||
			    (pipeline && !strcmp(pipeline, name->pipeline)))
				continue;
			pipeline = name->pipeline;
			sets_choose_pipeline(sets, pipeline);
			if (name->flags & STAGE_NESTED)
				prediction_refuse(
					prediction,
					"These are nested spans, and not a pipeline's stages: no frame goes from one to the next.");
		}
	}
	return 0;
}

/* Refuse if a live source of unknown pace would have to give more than it did in the recording. */
static void prediction_check_sources(struct prediction *prediction, const struct model *model)
{
	const struct model_stage *source = replay_outruns_source(model);

	if (*prediction->refusal || !source || !node_is_live(source->node))
		return;
	*prediction =
		(struct prediction){ prediction->request, prediction->recorded, { NAN, NAN, NAN } };
	prediction_refuse(
		prediction,
		"%s is live and was held up throughout, so the trace does not show its own rate.",
		stage_module(source));
}

static int request_answer(const struct what_if_input *input, struct baseline_plan plan,
			  const struct stage_sets *sets, struct prediction *prediction,
			  struct error *error)
{
	struct baseline baseline;
	int err;

	*prediction = (struct prediction){ input->request, { NAN, NAN, NAN }, { NAN, NAN, NAN } };
	if (input->is_partial) {
		prediction_refuse(
			prediction,
			"The filter hides part of the load. Leave out --module, --stream and --device.");
		return 0;
	}
	err = request_choose_stages(input->request, sets, prediction, error);
	if (err || *prediction->refusal)
		return err;
	plan.stages = sets_take_choice(sets);
	plan.visits = HISTORY_WHOLE;
	plan.warm_up = WARM_UP;
	plan.steps = STEPS_FOR_VISIT * plan.visits;
	err = baseline_make(&baseline, &plan, prediction);
	if (!err && !*prediction->refusal)
		err = model_apply_changes(&baseline.model, input->request, prediction);
	if (!err && !*prediction->refusal)
		err = baseline_predict(&baseline, prediction);
	prediction_check_sources(prediction, &baseline.model);
	baseline_release(&baseline);
	return err;
}

int what_if_answer(const struct what_if_input *input, struct summary *summary, struct error *error)
{
	struct graph graph;
	struct baseline_plan plan = { input->profile, &graph, summary,
				      .window = input->profile->window };
	struct stage_sets sets = { 0 };
	int err;

	if (!input->request && (input->is_partial || !bottleneck_count(summary)))
		return 0;
	err = graph_build(&graph, input->profile) ?: sets_find(&sets, input->profile, &graph);
	if (!err && !input->is_partial)
		err = gains_add(plan, &sets, summary);
	if (!err && input->request) {
		summary->what_if = malloc(sizeof(*summary->what_if));
		err = summary->what_if ?
			      request_answer(input, plan, &sets, summary->what_if, error) :
			      -ENOMEM;
	}
	free(sets.peers);
	free(sets.chosen_sets);
	graph_release(&graph);
	return err == -ENOMEM ? error_no_memory(error) : err;
}
