// SPDX-License-Identifier: MIT
#include "lineage/graph.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define MAX_INFERRED_EDGES 65536
/*
 * An inferred edge is a coincidence if the stage's main input carries this many times as many
 * frames.
 */
#define MINOR_EDGE_DIVISOR 10
/*
 * Many pipelines may have streams of one name with the same keys, as merged boards do. In one hash
 * chain, their frames would take more than HOP_MAX_STEPS to find. So pipelines are divided into
 * shards. The first few share one, so that a link that names no pipeline usually searches only
 * that.
 */
#define PIPELINES_IN_FIRST_SHARD 8

/* Gives a number from 1, or zero when out of memory. */
static uint32_t number_of(struct table *numbers, uint64_t hash)
{
	uintptr_t number = (uintptr_t)table_get(numbers, hash);

	if (number)
		return number;
	number = numbers->count + 1;
	return table_put(numbers, hash, (void *)number) ? 0 : number;
}

static int vertex_add(struct stage_graph *graph, const struct stage_name *name)
{
	uint64_t hash = hash_text(1, name->pipeline);
	uint32_t ordinal = number_of(&graph->ordinals, hash);
	struct vertex *vertex = ordinal ? calloc(1, sizeof(*vertex)) : NULL;

	if (!vertex)
		return -ENOMEM;
	vertex->id = graph->count;
	vertex->pipeline = number_of(&graph->numbers, hash);
	vertex->module = number_of(&graph->numbers, hash_text(hash, name->module ?: ""));
	vertex->shard = ordinal <= PIPELINES_IN_FIRST_SHARD ? 0 : ordinal % SHARD_COUNT;
	vertex->is_queue = !strcmp(name->process, NAMES_QUEUE_PROCESS);
	graph->vertices[graph->count++] = vertex;
	return vertex->pipeline && vertex->module ? 0 : -ENOMEM;
}

static struct edge *edge_add(struct stage_graph *graph, struct vertex *from, struct vertex *to)
{
	struct edge *edge = malloc(sizeof(*edge));

	if (!edge || table_put(&graph->edges, (uint64_t)from->id << 32 | to->id, edge)) {
		free(edge);
		return NULL;
	}
	*edge = (struct edge){ .from = from, .to = to, .next_input = to->inputs };
	return to->inputs = edge;
}

static int edge_declare(struct stage_graph *graph, struct vertex *from, struct vertex *to)
{
	struct edge *edge = edge_find(graph, from, to) ?: edge_add(graph, from, to);

	if (!edge)
		return -ENOMEM;
	edge->declared = true;
	from->declared_outputs++;
	to->declared_inputs++;
	return 0;
}

int stage_graph_follow(struct stage_graph *graph, const struct names *names)
{
	size_t stale = graph->revision == names->revision ? graph->count : 0;

	if (array_reserve(graph->vertices, graph->capacity, names->stage_count))
		return -ENOMEM;
	for (; stale < names->stage_count; stale++) {
		const struct stage_name *name = &names->stages[stale];
		struct vertex *vertex;

		if (stale == graph->count && vertex_add(graph, name))
			return -ENOMEM;
		vertex = graph->vertices[stale];
		vertex->flags = name->flags;
		vertex->domain = name->domain;
		vertex->origin = name->origin;
		vertex->is_step = name->module && !(name->flags & (STAGE_LOAD | STAGE_NESTED));
	}
	graph->revision = names->revision;
	for (; graph->declared_count < names->edge_count; graph->declared_count++) {
		const struct stage_edge *edge = &names->edges[graph->declared_count];

		if (edge_declare(graph, graph->vertices[edge->from], graph->vertices[edge->to]))
			return -ENOMEM;
	}
	return 0;
}

struct edge *edge_infer(struct stage_graph *graph, struct vertex *from, struct vertex *to)
{
	struct edge *edge = edge_find(graph, from, to);

	if (edge || graph->edges.count - graph->declared_count >= MAX_INFERRED_EDGES)
		return edge;
	return edge_add(graph, from, to);
}

bool edge_is_real(const struct edge *edge)
{
	if (edge->declared)
		return true;
	for (const struct edge *other = edge->to->inputs; other; other = other->next_input)
		if (edge->frames <= other->frames / MINOR_EDGE_DIVISOR)
			return false;
	return true;
}

void stage_graph_release(struct stage_graph *graph)
{
	for (size_t i = 0; i < graph->count; i++)
		free(graph->vertices[i]);
	free(graph->vertices);
	table_free_all(&graph->edges);
	table_release(&graph->numbers);
	table_release(&graph->ordinals);
}
