/* SPDX-License-Identifier: MIT */
/* Findings about work on frames that are copies, or are never used. */
#ifndef ANALYSIS_WASTE_H
#define ANALYSIS_WASTE_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add these findings, and mark the bottlenecks that they explain. Returns 0 or -ENOMEM. */
int waste_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
