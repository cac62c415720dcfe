// SPDX-License-Identifier: MIT
#include "analysis/dead_end.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/scope.h"
#include "analysis/wait_graph.h"

/* Each dead end costs two walks of the graph, so only this many are examined. */
#define MAX_DEAD_ENDS 256

/*
 * Whether the sources in front of @end feed nothing but dead ends. It is usual to leave one of a
 * camera's streams unlinked, such as its sound. Gives 0, 1 or -ENOMEM.
 */
static int is_only_way(const struct graph *graph, const struct node *end,
		       const struct node **source)
{
	uint8_t *scope = scope_of_stage(graph, end->id);
	int only = scope ? 1 : -ENOMEM;

	*source = end;
	for (size_t i = graph->count; scope && i--;)
		if (scope[graph->order[i]->id] & SCOPE_BEFORE && node_is_source(graph->order[i]))
			*source = graph->order[i];
	free(scope);
	scope = only > 0 ? scope_of_stage(graph, (*source)->id) : NULL;
	if (!scope)
		return -ENOMEM;
	for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++)
		if (scope[node->id] & SCOPE_AFTER && node_is_final(node) &&
		    (!node->stage->facts.dead_end || node->id < end->id))
			only = 0;
	free(scope);
	return only;
}

static int dead_end_report(const struct profile *profile, const struct graph *graph,
			   struct summary *summary, const struct node *end,
			   const struct node *source)
{
	const char *name = end->name->bin ?: end->name->module;
	const struct node *place = !strcmp(name, source->name->module) ? source : end;
	struct finding *finding =
		finding_add(summary, FINDING_DROPS, "program", profile->names, place->id);

	if (!finding)
		return -ENOMEM;
	finding->from = end->times.first_begin;
	finding->to = end->times.last_end;
	finding->weight = 1;
	finding->names_bin = true;
	finding->stream = stream_to_blame(profile, graph, source, NULL);
	finding_say(finding,
		    "No frame of %s reaches a sink: the output of %s is linked to nothing.",
		    source->name->module, name);
	finding_advise(
		finding,
		"Link it. A pad that appears at run time is linked in a pad-added handler, which fails if the caps do not fit: check its result.");
	return 0;
}

int dead_ends_find(const struct profile *profile, const struct graph *graph,
		   struct summary *summary)
{
	int count = 0, err = 0;

	for (const struct node *node = graph->nodes;
	     node < graph->nodes + graph->count && count < MAX_DEAD_ENDS && !err; node++) {
		const struct node *source;

		if (!node->stage->facts.dead_end || !node_is_final(node))
			continue;
		count++;
		err = is_only_way(graph, node, &source);
		if (err > 0)
			err = dead_end_report(profile, graph, summary, node, source);
	}
	return err;
}
