/* SPDX-License-Identifier: MIT */
/* The findings of the kind stall: an output gave nothing, and where the chain of waits ended. */
#ifndef ANALYSIS_STALL_H
#define ANALYSIS_STALL_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add these findings to @summary. Returns 0 or -ENOMEM. */
int stalls_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
