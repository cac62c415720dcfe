// SPDX-License-Identifier: MIT
#include "analysis/waste.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/scope.h"
#include "analysis/wait_graph.h"
#include "base/units.h"

#define MOST 0.5
#define FEWEST_FRAMES 10
/* Each suspect costs a walk of the graph, so only this many are examined. */
#define MAX_SUSPECTS 256

struct waste {
	const struct node *node;
	const char *cause;
	double frames, share; /* the wasted frames, and their fraction of all the stage's frames */
	uint8_t side; /* enum scope_mark: where the work on them is done */
};

static double losses_on_purpose(const struct loss *losses)
{
	return (double)(losses[CAUSE_PROGRAM].frames + losses[CAUSE_RATE].frames);
}

static uint64_t node_frames(const struct node *node)
{
	return node->figures.counter + node->stage->facts.seek_skips;
}

static struct waste waste_at(const struct node *node)
{
	const struct figures *figures = &node->figures;
	double all = (double)MAX(node_frames(node), 1);
	double sought = (double)(node->stage->facts.seek_frames + node->stage->facts.seek_skips);
	double discarded = losses_on_purpose(figures->losses);

	if (sought > MOST * all)
		return (struct waste){ node, "seeks", sought, MIN(sought / all, 1),
				       SCOPE_BEFORE | SCOPE_AFTER };
	if ((double)figures->repeated > discarded)
		return (struct waste){ node, "repeats", (double)figures->repeated,
				       (double)figures->repeated / all, SCOPE_AFTER };
	return (struct waste){ node, "discarded", discarded, discarded / all, SCOPE_BEFORE };
}

static bool is_around(const struct finding *finding, enum finding_kind kind, const uint8_t *scope,
		      uint8_t side)
{
	return finding->kind == kind && finding->place.stage != FINDING_NO_STAGE &&
	       scope[finding->place.stage] & side;
}

static bool is_at_source(const struct finding *finding)
{
	return !strcmp(finding->cause ?: "", "source") || !strcmp(finding->cause ?: "", "starved");
}

/*
 * The part of @worker's frames that is wasted. A mixer discards the frames of its fast inputs while
 * it waits for a slow one, whose work is all used.
 */
static double waste_share(const struct waste *waste, const struct node *worker)
{
	const struct table *stream_rows = &waste->node->stage->stream_rows;
	const struct stream_row *stream_row;
	double discarded = 0;

	if (waste->side != SCOPE_BEFORE || stream_rows->count < 2 || worker == waste->node)
		return waste->share;
	table_for_each(&worker->stage->stream_rows, stream_row) {
		const struct stream_row *there = table_get(stream_rows, stream_row->stream);

		if (there)
			discarded += losses_on_purpose(there->tally.losses);
	}
	return MIN(discarded / (double)MAX(worker->figures.completed, 1), 1);
}

static bool waste_explains(const struct graph *graph, const struct waste *waste,
			   const struct finding *finding, const uint8_t *scope)
{
	return is_around(finding, FINDING_BOTTLENECK, scope, waste->side) &&
	       waste_share(waste, &graph->nodes[finding->place.stage]) > MOST;
}

/*
 * The part of all the work on these frames' way that goes to the wasted ones, or zero if it is no
 * fault.
 */
static double waste_weigh(const struct graph *graph, const struct summary *summary,
			  const struct waste *waste, const uint8_t *scope)
{
	bool limits = false, is_live = false;
	double wasted = 0, all = 0;

	for (const struct finding *finding = summary->findings;
	     finding < summary->findings + summary->finding_count; finding++) {
		/* Copies fill in for a source that falls short, which has its own finding. */
		if (is_at_source(finding) && is_around(finding, finding->kind, scope, SCOPE_BEFORE))
			return 0;
		limits |= waste_explains(graph, waste, finding, scope);
	}
	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		if (!scope[node->id] || !node->stage->is_step || node->stage->is_queue)
			continue;
		is_live |= node_is_source(node) && node->stage->facts.liveness != LIVENESS_NOT_LIVE;
		/* A live source is busy waiting for its frames. */
		if (node_is_source(node) && node_is_live(node))
			continue;
		all += node->times.busy;
		if (scope[node->id] & waste->side)
			wasted += waste_share(waste, node) * node->times.busy;
	}
	/* A live pipeline with time to spare loses nothing by thinning its frames late. */
	if (waste->side == SCOPE_BEFORE && is_live && !limits)
		return 0;
	return all > 0 ? wasted / all : 0;
}

static void waste_say(struct finding *finding, const struct waste *waste, const struct node *node)
{
	const char *name = node->name->module;

	finding_say(finding, "%s of the %s frames at %s ",
		    units_count((uint64_t)waste->frames).text,
		    units_count(MAX(node_frames(node), (uint64_t)waste->frames)).text, name);
	if (waste->side == SCOPE_AFTER) {
		finding_say(finding, "are copies that it made of earlier ones");
		finding_advise(
			finding,
			"Look for a gap or a jump in the timestamps that reach %s, or stop it from filling gaps (drop-only or max-duplication-time on videorate, -fps_mode passthrough in FFmpeg).",
			name);
	} else if (waste->side == SCOPE_BEFORE) {
		finding_say(finding, "are discarded there");
		finding_advise(
			finding,
			"Discard them sooner, or never make them: seek in the input (-ss before -i in FFmpeg), or lower the rate before the costly stages.");
	} else {
		finding_say(finding,
			    "are decoded only to get from a key frame to the target of a seek");
		finding_advise(
			finding,
			"Read the frames in order and skip those that are not wanted, seek to key frames only, or encode with more of them.");
	}
	finding_say(finding, ". They take %.0f%% of the work.", 100 * finding->weight);
}

static int waste_report(const struct profile *profile, const struct graph *graph,
			struct summary *summary, const struct node *node, const struct waste *waste)
{
	uint8_t *scope = scope_of_stage(graph, node->id);
	double weight = scope ? waste_weigh(graph, summary, waste, scope) : 0;
	struct finding *finding = weight > MOST ? finding_add(summary, FINDING_WASTE, waste->cause,
							      profile->names, node->id) :
						  NULL;
	int err = !scope || (weight > MOST && !finding) ? -ENOMEM : 0;

	for (struct finding *other = summary->findings; scope && finding && other < finding;
	     other++)
		other->explained |= waste_explains(graph, waste, other, scope);
	free(scope);
	if (!finding)
		return err;
	finding->from = node->times.first_begin;
	finding->to = node->times.last_end;
	finding->weight = weight;
	finding->stream = stream_to_blame(profile, graph, node, NULL);
	waste_say(finding, waste, node);
	return 0;
}

int waste_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	int suspects = 0, err = 0;

	for (const struct node *node = graph->nodes;
	     node < graph->nodes + graph->count && suspects < MAX_SUSPECTS && !err; node++) {
		struct waste waste = waste_at(node);

		if (!node->stage->is_step || waste.share <= MOST || waste.frames < FEWEST_FRAMES)
			continue;
		suspects++;
		err = waste_report(profile, graph, summary, node, &waste);
	}
	return err;
}
