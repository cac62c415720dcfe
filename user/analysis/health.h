/* SPDX-License-Identifier: MIT */
/* The finding of a trace in which nothing is wrong, or nothing can be told. */
#ifndef ANALYSIS_HEALTH_H
#define ANALYSIS_HEALTH_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* If @summary has no finding, add one of the kind healthy or unknown. Returns 0 or -ENOMEM. */
int health_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
