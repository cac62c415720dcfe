// SPDX-License-Identifier: MIT
#include "profile/edges.h"

#include "base/array.h"
#include "profile/graph.h"

int edges_find(struct edges *edges, const struct profile *profile)
{
	struct graph graph;
	int err = graph_build(&graph, profile);

	for (size_t i = 0; i < graph.count && !err; i++) {
		const struct node *node = &graph.nodes[i];

		err = array_reserve(edges->list, edges->capacity, edges->count + node->next_count);
		for (size_t j = 0; j < node->next_count && !err; j++)
			edges->list[edges->count++] = (struct stage_edge){ i, node->next[j]->id };
	}
	graph_release(&graph);
	return err;
}
