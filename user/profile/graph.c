// SPDX-License-Identifier: MIT
#include "profile/graph.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "profile/nested_spans.h"

/* Most of a large graph's names are equal, which strcmp() finds far sooner. */
static int compare_names(const char *a, const char *b)
{
	return strcmp(a, b) != 0 ? strverscmp(a, b) : 0;
}

static int compare_pipelines(const struct node *a, const struct node *b)
{
	return compare_names(a->name->pipeline, b->name->pipeline);
}

static int compare_modules(const struct node *a, const struct node *b)
{
	int order = compare_pipelines(a, b) ?: COMPARE(!a->name->module, !b->name->module);

	return order ?: compare_names(a->name->module ?: "", b->name->module ?: "");
}

/*
 * The order of stages that the edges do not decide. Stages with STAGE_TRACKED have all their edges
 * declared, and sort by name, so that the order does not depend on which source started first. For
 * the other stages, the time of the first frame is the only clue.
 */
static int by_default(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	bool a_tracked = a->name->flags & STAGE_TRACKED, b_tracked = b->name->flags & STAGE_TRACKED;
	int order = COMPARE(a->stage->first_time, b->stage->first_time);

	if (a_tracked || b_tracked)
		order = COMPARE(b_tracked, a_tracked)		    ?:
				COMPARE(a->continues, b->continues) ?:
								      compare_modules(a, b);
	return order ?: COMPARE(a->id, b->id);
}

/*
 * The order of one stage's successors. Those without STAGE_TRACKED come first: the stage calls them
 * while it works, and only then hands the frame on to a tracked one.
 */
static int by_turn(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return COMPARE(a->name->flags & STAGE_TRACKED, b->name->flags & STAGE_TRACKED) ?:
		       by_default(left, right);
}

static int by_module(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	return compare_modules(a, b) ?: COMPARE(a->rank, b->rank);
}

static int by_flow(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
	int order = compare_pipelines(a, b) ?: COMPARE(a->module_rank, b->module_rank);

	return order ?: COMPARE(a->rank, b->rank);
}

static int graph_link(struct graph *graph, uint32_t from_id, uint32_t to_id)
{
	struct node *from = &graph->nodes[from_id], *to = &graph->nodes[to_id];

	if (compare_pipelines(from, to)) {
		to->continues = true;
		return 0;
	}
	if (array_reserve(from->next, from->next_capacity, from->next_count + 1))
		return -ENOMEM;
	from->next[from->next_count++] = to;
	to->unplaced_before++;
	to->is_fed = true;
	if (from->stage->is_queue && from->figures.dropped)
		to->spilled =
			MAX(to->spilled, (double)from->figures.dropped / from->figures.counter);
	return 0;
}

static int graph_link_inferred(struct graph *graph, const struct vertex *vertex)
{
	int err = 0;

	for (const struct edge *edge = vertex->inputs; edge && !err; edge = edge->next_input)
		if (!edge->declared && edge_is_real(edge))
			err = graph_link(graph, edge->from->id, vertex->id);
	return err;
}

/*
 * Rank @start, and then each stage whose predecessors all have a rank. This goes depth first, so
 * that each chain of stages stays together.
 */
static void graph_place(struct node *start, struct node **stack, size_t *rank)
{
	size_t depth = 0;

	stack[depth++] = start;
	while (depth) {
		struct node *node = stack[--depth];

		node->rank = ++*rank;
		if (node->next_count > 1)
			qsort(node->next, node->next_count, sizeof(*node->next), by_turn);
		for (size_t i = node->next_count; i--;)
			if (!--node->next[i]->unplaced_before && !node->next[i]->rank)
				stack[depth++] = node->next[i];
	}
}

static int graph_sort(struct graph *graph)
{
	struct node **order = graph->order, **stack = calloc(graph->count, sizeof(*stack));
	size_t rank = 0;

	if (!stack)
		return -ENOMEM;
	qsort(order, graph->count, sizeof(*order), by_default);
	for (size_t i = 0; i < graph->count; i++)
		if (!order[i]->rank && !order[i]->unplaced_before &&
		    (order[i]->next_count || order[i]->stage->first_time != INT64_MAX))
			graph_place(order[i], stack, &rank);
	/*
	 * Loops, such as reused keys make, are cut at their earliest stage. Unused stages go last.
	 */
	for (size_t i = 0; i < graph->count; i++)
		if (!order[i]->rank)
			graph_place(order[i], stack, &rank);
	free(stack);

	qsort(order, graph->count, sizeof(*order), by_module);
	for (size_t i = 0; i < graph->count; i++)
		order[i]->module_rank = i && !compare_modules(order[i - 1], order[i]) ?
						order[i - 1]->module_rank :
						order[i]->rank;
	qsort(order, graph->count, sizeof(*order), by_flow);
	return 0;
}

int graph_build(struct graph *graph, const struct profile *profile)
{
	static const struct stage unused = { .first_time = INT64_MAX };
	const struct names *names = profile->names;
	int err = 0;

	*graph = (struct graph){ 0 };
	graph->nodes = calloc(names->stage_count + 1, sizeof(*graph->nodes));
	graph->order = calloc(names->stage_count + 1, sizeof(*graph->order));
	if (!graph->nodes || !graph->order)
		return -ENOMEM;
	if (!names->stage_count)
		return 0;
	graph->count = names->stage_count;

	for (size_t i = 0; i < graph->count && !err; i++) {
		struct node *node = &graph->nodes[i];

		graph->order[i] = node;
		node->id = i;
		node->name = &names->stages[i];
		node->stage = i < profile->stage_count ? profile->stages[i] : &unused;
		if (node->stage == &profile->nested_stage)
			err = nested_spans_figures(profile->nested, i, &node->figures);
		else
			err = stage_figures(profile, node->stage, &node->figures, &node->times);
	}
	for (size_t i = 0; i < names->edge_count && !err; i++)
		err = graph_link(graph, names->edges[i].from, names->edges[i].to);
	for (size_t i = 0; i < profile->stage_count && !err; i++)
		if (!(profile->stages[i]->flags & STAGE_TRACKED))
			err = graph_link_inferred(graph, profile->lineage.graph.vertices[i]);
	return err ?: graph_sort(graph);
}

size_t graph_pipeline_length(const struct graph *graph, size_t first)
{
	size_t past = first + 1;

	while (past < graph->count && !compare_pipelines(graph->order[first], graph->order[past]))
		past++;
	return past - first;
}

void graph_release(struct graph *graph)
{
	for (size_t i = 0; i < graph->count; i++)
		free(graph->nodes[i].next);
	free(graph->nodes);
	free(graph->order);
}
