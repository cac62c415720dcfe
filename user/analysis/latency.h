/* SPDX-License-Identifier: MIT */
/* Findings about where the frames of a slow path wait. */
#ifndef ANALYSIS_LATENCY_H
#define ANALYSIS_LATENCY_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add those that the findings in @summary do not explain. Gives 0 or -ENOMEM. */
int latency_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

/* Whether the path is slow enough to deserve a finding, judged on enough timed frames. */
bool path_is_slow(const struct path_summary *path);

#endif
