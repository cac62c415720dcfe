/* SPDX-License-Identifier: MIT */
/* What the board did to its processors, for heat or power, while a stage was too slow. */
#ifndef ANALYSIS_THROTTLING_H
#define ANALYSIS_THROTTLING_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add that to the bottlenecks in @summary, whose cause it may become. */
void throttling_add(const struct profile *profile, const struct graph *graph,
		    struct summary *summary);

#endif
