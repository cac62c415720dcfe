/* SPDX-License-Identifier: MIT */
/*
 * The stages whose symptoms the findings so far explain. Frames pile up and spill in front of what
 * is slow or has stopped, and come late or not at all behind it.
 */
#ifndef ANALYSIS_SCOPE_H
#define ANALYSIS_SCOPE_H

#include "analysis/finding.h"
#include "profile/graph.h"

enum scope_mark {
	SCOPE_BEFORE = 1 << 0, /* its frames go to one of the marked stages, or it is one */
	SCOPE_AFTER = 1 << 1, /* its frames come from one, or it is one */
};

/*
 * Returns an array of enum scope_mark by stage id, with the stages before and after @stage marked.
 * The caller frees it. NULL when out of memory.
 */
uint8_t *scope_of_stage(const struct graph *graph, uint32_t stage);

/* The same around every finding in @summary that slows or stops the frames. */
uint8_t *scope_of_findings(const struct graph *graph, const struct summary *summary);

#endif
