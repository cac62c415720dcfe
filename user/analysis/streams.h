/* SPDX-License-Identifier: MIT */
/* Findings about streams that fare worse than their peers, or that slow the others down. */
#ifndef ANALYSIS_STREAMS_H
#define ANALYSIS_STREAMS_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add those that the findings in @summary do not explain. Gives 0 or -ENOMEM. */
int streams_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
