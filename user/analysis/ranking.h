/* SPDX-License-Identifier: MIT */
/* The order of the findings: the root cause of the greatest harm first. */
#ifndef ANALYSIS_RANKING_H
#define ANALYSIS_RANKING_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Take out those that another explains. */
void findings_prune(struct summary *summary);

/* Sort them, keep the first FINDINGS_MAX, and say which are alike. */
void findings_rank(const struct profile *profile, const struct graph *graph,
		   struct summary *summary);

#endif
