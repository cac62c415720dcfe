/* SPDX-License-Identifier: MIT */
/* The verdict: the module whose speeding up would raise a pipeline's throughput. */
#ifndef ANALYSIS_BOTTLENECK_H
#define ANALYSIS_BOTTLENECK_H

#include "profile/graph.h"

/* Fill in the bottleneck and the reason of each pipeline that has one. Gives 0 or -ENOMEM. */
int bottleneck_judge(const struct profile *profile, const struct graph *graph,
		     struct summary *summary);

#endif
