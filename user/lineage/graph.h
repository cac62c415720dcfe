/* SPDX-License-Identifier: MIT */
/*
 * The graph: the stages, and the edges along which frames go from one to another. An edge is
 * declared by a source that knows its topology, or else inferred from the frames that take it.
 */
#ifndef LINEAGE_GRAPH_H
#define LINEAGE_GRAPH_H

#include "base/table.h"
#include "model/names.h"

#define SHARD_COUNT 64

struct site;

/* A stage. */
struct vertex {
	uint32_t id;
	uint32_t flags; /* enum stage_flag */
	uint32_t pipeline, module; /* numbers that the stages of one pipeline or module share */
	uint8_t domain, origin;
	uint8_t shard; /* of its pipeline: each shard has hash chains of its own */
	bool is_queue;
	bool is_step; /* a module's stage in the running pipeline: not overall, and not loading */
	uint32_t rank; /* from 1, in the order in which the stages saw their first frames */
	uint32_t declared_inputs, declared_outputs;
	struct edge *inputs;
	struct site *sites;
	/*
	 * The stage that last waited for this one from another thread, and the sum of such waits in
	 * ns.
	 */
	const struct vertex *caller;
	double awaited;
};

struct edge {
	struct vertex *from, *to;
	struct edge *next_input; /* of @to */
	bool declared;
	uint64_t frames; /* that are known to have taken it */
};

/* All zeroes is an empty one. */
struct stage_graph {
	struct vertex **vertices; /* by stage id */
	size_t count, capacity;
	struct table edges;
	struct table numbers; /* of the pipelines and modules, by a hash of their names */
	struct table ordinals; /* likewise, but counting only the pipelines */
	size_t declared_count;
	uint32_t revision; /* of the names, when the vertices last copied their flags */
	uint32_t ranked;
};

/* Catch up with the stages and edges of the names. Gives 0 or -ENOMEM. */
int stage_graph_follow(struct stage_graph *graph, const struct names *names);

/* NULL if there is none. */
static inline struct edge *edge_find(const struct stage_graph *graph, const struct vertex *from,
				     const struct vertex *to)
{
	return table_get(&graph->edges, (uint64_t)from->id << 32 | to->id);
}

static inline bool edge_is_declared(const struct stage_graph *graph, const struct vertex *from,
				    const struct vertex *to)
{
	const struct edge *edge =
		from->declared_outputs && to->declared_inputs ? edge_find(graph, from, to) : NULL;

	return edge && edge->declared;
}

/* The edge, which is added if it is new. NULL if there is no room for another inferred one. */
struct edge *edge_infer(struct stage_graph *graph, struct vertex *from, struct vertex *to);

/*
 * Whether an edge is really part of the pipeline. A declared edge always is. An inferred one is not
 * if it carried far fewer frames than another input of the same stage. Such an edge is a
 * coincidence, as when one branch now and then ends just before a parallel branch begins.
 */
bool edge_is_real(const struct edge *edge);

void stage_graph_release(struct stage_graph *graph);

#endif
