/* SPDX-License-Identifier: MIT */
/* The stages of a profile with their figures, linked as frames flow. Built for each summary. */
#ifndef PROFILE_GRAPH_H
#define PROFILE_GRAPH_H

#include "profile/stream_row.h"

struct node {
	const struct stage *stage;
	const struct stage_name *name;
	uint32_t id;
	struct figures figures;
	struct stage_times times;
	struct role role; /* only in graph_summarize() */

	struct node **next; /* where its frames go */
	size_t next_count, next_capacity;
	bool is_fed; /* by another stage */
	bool continues; /* another pipeline feeds it */
	double spilled; /* the part of its frames that a queue in front of it dropped */
	size_t unplaced_before;
	size_t rank; /* in flow order, from one */
	size_t module_rank; /* the lowest among its module's stages */
};

struct graph {
	struct node *nodes; /* by stage id */
	struct node **order; /* by pipeline, then module, then stage, the last two in flow order */
	size_t count;
};

/* Whether frames pass through the stage, and go no further. */
static inline bool node_is_final(const struct node *node)
{
	return node->stage->is_step && !node->next_count;
}

int graph_build(struct graph *graph, const struct profile *profile);
void graph_release(struct graph *graph);

/* How many nodes in the order, from @first on, belong to its pipeline. */
size_t graph_pipeline_length(const struct graph *graph, size_t first);

#endif
