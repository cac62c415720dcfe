/* SPDX-License-Identifier: MIT */
/* Findings about where and why frames were lost. */
#ifndef ANALYSIS_DROPS_H
#define ANALYSIS_DROPS_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add those that the findings in @summary do not explain. Gives 0 or -ENOMEM. */
int drops_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
