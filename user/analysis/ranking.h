/* SPDX-License-Identifier: MIT */
/* The order of the findings: the root cause of the greatest harm first. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Remove the findings that another finding explains. */
void findings_prune(struct summary *summary);

/* Sort the findings, keep the first FINDINGS_MAX, and set each one's @like. */
void findings_rank(const struct profile *profile, const struct graph *graph,
		   struct summary *summary);

#endif
