/* SPDX-License-Identifier: MIT */
/* Whether the board slowed its processors, for heat or power, while a stage was too slow. */
#ifndef ANALYSIS_THROTTLING_H
#define ANALYSIS_THROTTLING_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Mention any throttling in @summary's bottlenecks. It may also become their cause. */
void throttling_add(const struct profile *profile, const struct graph *graph,
		    struct summary *summary);

#endif
