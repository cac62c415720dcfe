// SPDX-License-Identifier: MIT
#include "analysis/scope.h"

#include <stdlib.h>
#include <string.h>

/*
 * Spread SCOPE_AFTER downstream and SCOPE_BEFORE upstream, until nothing changes. Each pass goes
 * through the stages in flow order and then back, so one pass usually does all the work.
 */
static void scope_spread(const struct graph *graph, uint8_t *marks)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < 2 * graph->count; i++) {
			const struct node *node =
				graph->order[i < graph->count ? i : 2 * graph->count - 1 - i];

			for (size_t j = 0; j < node->next_count; j++) {
				uint8_t *from = &marks[node->id], *to = &marks[node->next[j]->id];

				changed |=
					*from & ~*to & SCOPE_AFTER || *to & ~*from & SCOPE_BEFORE;
				*to |= *from & SCOPE_AFTER;
				*from |= *to & SCOPE_BEFORE;
			}
		}
	}
}

uint8_t *scope_of_stage(const struct graph *graph, uint32_t stage)
{
	uint8_t *marks = calloc(graph->count + 1, sizeof(*marks));

	if (marks) {
		marks[stage] = SCOPE_BEFORE | SCOPE_AFTER;
		scope_spread(graph, marks);
	}
	return marks;
}

static bool holds_frames_up(const struct finding *finding)
{
	return finding->kind == FINDING_STALL || finding->kind == FINDING_BOTTLENECK ||
	       finding->kind == FINDING_WASTE ||
	       (finding->kind == FINDING_STREAM && !strcmp(finding->cause, "holds_up"));
}

/* The graph's edges stay within a pipeline, but a path shows what feeds that from another. */
static void scope_follow_paths(const struct summary *summary, uint8_t *marks)
{
	for (const struct path_summary *path = summary->paths;
	     path < summary->paths + summary->path_count; path++) {
		uint8_t before = 0;

		for (size_t i = path->part_count; i--;) {
			uint8_t *mark = &marks[path_part_stage(&path->parts[i])->stage];

			before |= *mark & SCOPE_BEFORE;
			*mark |= before;
		}
	}
}

uint8_t *scope_of_findings(const struct graph *graph, const struct summary *summary)
{
	uint8_t *marks = calloc(graph->count + 1, sizeof(*marks));

	for (size_t i = 0; marks && i < summary->finding_count; i++) {
		const struct finding *finding = &summary->findings[i];

		if (!holds_frames_up(finding) || finding->place.stage == FINDING_NO_STAGE)
			continue;
		marks[finding->place.stage] = SCOPE_BEFORE | SCOPE_AFTER;
		for (size_t j = 0; j < finding->chain_length; j++)
			marks[finding->chain[j].stage] = SCOPE_BEFORE | SCOPE_AFTER;
	}
	if (marks) {
		scope_spread(graph, marks);
		scope_follow_paths(summary, marks);
		scope_spread(graph, marks);
	}
	return marks;
}
