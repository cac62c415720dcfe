// SPDX-License-Identifier: MIT
#include "analysis/keeping_up.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/limit_text.h"
#include "analysis/scope.h"
#include "analysis/wait_graph.h"

/* A count over a stretch of time may be off by one frame at each end. */
#define EDGE_FRAMES 2

struct flow {
	double seconds, given, passed, dropped;
};

/*
 * The rate that the sources of @stage declare in all, or zero unless each is live and declares one.
 * A network camera's is known only at its decoder. It is zero too if @stage makes several frames of
 * one.
 */
static double sources_rate(const struct graph *graph, const uint8_t *scope,
			   const struct node *stage)
{
	double rate = 0, decoded = 0, frames = 0;
	size_t sources = 0, silent = 0;

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		if (!(scope[node->id] & SCOPE_BEFORE))
			continue;
		if (!node_is_source(node)) {
			decoded = MAX(decoded, node->stage->facts.declared_fps);
			continue;
		}
		if (!node_is_live(node))
			return 0;
		sources++;
		silent += !(node->stage->facts.declared_fps > 0);
		rate += node->stage->facts.declared_fps * (double)node->stage->stream_rows.count;
		frames += (double)node->figures.completed;
	}
	if ((double)stage->figures.completed > frames + EDGE_FRAMES)
		return 0;
	return !silent ? rate : sources == 1 ? decoded : 0;
}

static struct flow slice_flow(const struct slice *slice, const struct graph *graph,
			      const uint8_t *scope, uint32_t stage)
{
	struct flow flow = { .seconds = (double)(slice->to - slice->from) / NS_PER_S };

	for (const struct activity *item = slice->items; item && item < slice->items + slice->count;
	     item++) {
		if (item->stage == NO_STAGE || !(scope[item->stage] & SCOPE_BEFORE))
			continue;
		if (item->kind == ACTIVITY_DROPS)
			flow.dropped += item->amount;
		else if (item->kind == ACTIVITY_FRAMES && item->stage == stage)
			flow.passed += item->amount;
		else if (item->kind == ACTIVITY_FRAMES &&
			 node_is_source(&graph->nodes[item->stage]))
			flow.given += item->amount;
	}
	return flow;
}

static bool flow_keeps_up(struct flow flow)
{
	return flow.dropped <= 0 && flow.passed >= flow.given - EDGE_FRAMES;
}

int stage_keeps_up(const struct profile *profile, const struct graph *graph, uint32_t stage,
		   struct window window)
{
	const struct activity_log *log = &profile->activity;
	double length = (double)(window.to - window.from), rate, behind;
	uint8_t *scope = scope_of_stage(graph, stage);
	struct flow good = { 0 };

	if (!scope)
		return -ENOMEM;
	rate = sources_rate(graph, scope, &graph->nodes[stage]);
	for (const struct slice *slice = log->slices;
	     rate > 0 && slice < log->slices + log->count && slice->to <= window.to; slice++) {
		struct flow flow = slice_flow(slice, graph, scope, stage);

		if (slice->from < window.from || !flow_keeps_up(flow))
			continue;
		good.seconds += flow.seconds;
		good.given += flow.given;
		good.passed += flow.passed;
	}
	free(scope);
	behind = length - good.seconds * NS_PER_S;
	return behind < MIN(SHORTEST_EPISODE, length / 2) && flow_keeps_up(good) &&
	       good.given >= rate * good.seconds - EDGE_FRAMES;
}
