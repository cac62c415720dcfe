/* SPDX-License-Identifier: MIT */
/* Sources none of whose frames can reach a sink, since an output on their way is not linked. */
#ifndef ANALYSIS_DEAD_END_H
#define ANALYSIS_DEAD_END_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add a finding of the kind drops for each. Gives 0 or -ENOMEM. */
int dead_ends_find(const struct profile *profile, const struct graph *graph,
		   struct summary *summary);

#endif
