// SPDX-License-Identifier: MIT
#include "analysis/pace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/scope.h"
#include "analysis/stage_divisions.h"
#include "analysis/wait_graph.h"

#define MOST 0.5
#define FEWEST_FRAMES 5

int clock_waits_find(struct clock_waits *waits, const struct profile *profile,
		     const struct graph *graph)
{
	*waits = (struct clock_waits){ .divisions = calloc(graph->count + 1,
							   sizeof(*waits->divisions)) };
	return waits->divisions ? divisions_find(profile, graph, profile->window, waits->divisions,
						 &waits->covered) :
				  -ENOMEM;
}

void clock_waits_release(struct clock_waits *waits)
{
	free(waits->divisions);
}

/* Whether @node waits for the clock for over @share of its time. */
static bool clock_takes(const struct clock_waits *waits, const struct node *node, double share)
{
	const struct division *division = &waits->divisions[node->id];
	double span = (double)(node->times.last_end - node->times.first_begin), known = 0;

	if (node->figures.completed < FEWEST_FRAMES || node_is_source(node) ||
	    node->stage->is_queue)
		return false;
	for (int part = 0; part < PART_UNKNOWN; part++)
		known += division->parts[part];
	for (int part = PART_OWN_COUNT; part < PART_COUNT; part++)
		known += division->parts[part];
	if (known > 0)
		return division->parts[PART_CLOCK] > share * MIN(span, waits->covered);
	/*
	 * Its waits were not recorded. Then recognize a sink that holds one frame at a time, for
	 * most of the time, without working on it.
	 */
	return node->name->flags & STAGE_OWN_TIME && !(node->name->flags & STAGE_ASYNC) &&
	       !node->next_count && node->times.latency_sum - node->times.busy > MOST * span &&
	       node->times.latency_sum <= span;
}

bool clock_holds(const struct clock_waits *waits, const struct node *node)
{
	return clock_takes(waits, node, MOST);
}

const struct node *pipeline_buffer(const struct graph *graph, const struct node *stage)
{
	const struct node *longest = NULL;

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (node->stage->facts.buffers &&
		    !strcmp(node->name->pipeline, stage->name->pipeline) &&
		    (!longest || node->stage->facts.delay > longest->stage->facts.delay))
			longest = node;
	return longest;
}

static bool has_only_files(const struct graph *graph, const uint8_t *scope)
{
	bool any = false;

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		if (!(scope[node->id] & SCOPE_BEFORE) || !node_is_source(node))
			continue;
		if (node->stage->facts.liveness != LIVENESS_NOT_LIVE)
			return false;
		any = true;
	}
	return any;
}

static int pace_report(const struct profile *profile, const struct graph *graph,
		       struct summary *summary, const struct node *node)
{
	uint8_t *scope = scope_of_stage(graph, node->id);
	bool paced = scope && has_only_files(graph, scope);
	struct finding *finding =
		paced ? finding_add(summary, FINDING_PACED, "clock", profile->names, node->id) :
			NULL;
	int err = !scope || (paced && !finding) ? -ENOMEM : 0;

	free(scope);
	if (!finding)
		return err;
	finding->from = node->times.first_begin;
	finding->to = node->times.last_end;
	finding->stream = stream_to_blame(profile, graph, node, NULL);
	finding_say(
		finding,
		"Nothing is slow. %s holds each frame until its timestamp is due, and so sets the rate of %.3g a second.",
		node->name->module, node->figures.fps);
	finding_advise(finding, "To go as fast as possible, set sync=false on it.");
	return 0;
}

int pace_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	struct clock_waits waits;
	bool any = false;
	uint8_t *scope;
	int err;

	for (size_t i = 0; i < graph->count; i++)
		any |= graph->nodes[i].stage->facts.liveness == LIVENESS_NOT_LIVE;
	if (!any)
		return 0;
	scope = scope_of_findings(graph, summary);
	err = clock_waits_find(&waits, profile, graph) ?: scope ? 0 : -ENOMEM;
	/*
	 * The other stages on the sink's thread may take most of its time, so even a small wait for
	 * the clock shows that the clock sets the rate.
	 */
	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count && !err;
	     node++)
		if (node->stage->is_step && !scope[node->id] && clock_takes(&waits, node, NO_SLACK))
			err = pace_report(profile, graph, summary, node);
	clock_waits_release(&waits);
	free(scope);
	return err;
}
