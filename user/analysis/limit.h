/* SPDX-License-Identifier: MIT */
/*
 * What limits a pipeline's rate: the findings of the kind bottleneck, and streams that hold others
 * up.
 */
#ifndef ANALYSIS_LIMIT_H
#define ANALYSIS_LIMIT_H

#include "analysis/finding.h"
#include "analysis/wait_graph.h"

/* A source that reaches this fraction of its declared rate is keeping up: the rest is jitter. */
#define FULL_RATE 0.9

/* Add these findings to @summary, which has its stalls already. Returns 0 or -ENOMEM. */
int limits_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
