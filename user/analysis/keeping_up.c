// SPDX-License-Identifier: MIT
#include "analysis/keeping_up.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/scope.h"
#include "analysis/wait_graph.h"

/* A count over a stretch of time may be off by one frame at each end. */
#define EDGE_FRAMES 2
/* The rest of its time may be a disturbance, such as the one that left the backlog. */
#define STEADY (2.0 / 3)

struct flow {
	double seconds, given, passed, dropped;
};

/* The rate that the sources in @scope declare in all, or zero unless each is live and declares one.
 */
static double sources_rate(const struct graph *graph, const uint8_t *scope)
{
	double rate = 0;

	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
		if (!(scope[node->id] & SCOPE_BEFORE) || !node_is_source(node))
			continue;
		if (!node_is_live(node) || !(node->stage->facts.declared_fps > 0))
			return 0;
		rate += node->stage->facts.declared_fps * (double)node->stage->lanes.count;
	}
	return rate;
}

static struct flow slice_flow(const struct slice *slice, const struct graph *graph,
			      const uint8_t *scope, uint32_t stage)
{
	struct flow flow = { .seconds = (double)(slice->to - slice->from) / NS_PER_S };

	for (const struct activity *item = slice->items; item < slice->items + slice->count;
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

static bool flow_is_even(struct flow flow)
{
	return flow.dropped <= 0 && fabs(flow.passed - flow.given) <= EDGE_FRAMES;
}

int stage_keeps_up(const struct profile *profile, const struct graph *graph, uint32_t stage,
		   struct window window)
{
	const struct activity_log *log = &profile->activity;
	uint8_t *scope = scope_of_stage(graph, stage);
	struct flow even = { 0 };
	double rate;

	if (!scope)
		return -ENOMEM;
	rate = sources_rate(graph, scope);
	for (const struct slice *slice = log->slices;
	     rate > 0 && slice < log->slices + log->count && slice->to <= window.to; slice++) {
		struct flow flow = slice_flow(slice, graph, scope, stage);

		if (slice->from < window.from || !flow_is_even(flow))
			continue;
		even.seconds += flow.seconds;
		even.given += flow.given;
		even.passed += flow.passed;
	}
	free(scope);
	return even.seconds * NS_PER_S >= STEADY * (double)(window.to - window.from) &&
	       flow_is_even(even) && even.given >= rate * even.seconds - EDGE_FRAMES;
}
