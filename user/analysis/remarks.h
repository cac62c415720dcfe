/* SPDX-License-Identifier: MIT */
/*
 * Remarks that findings of any kind may get: the bin that the stage is in, the filters that it
 * holds, and what to record next.
 */
#ifndef ANALYSIS_REMARKS_H
#define ANALYSIS_REMARKS_H

#include "analysis/finding.h"
#include "profile/graph.h"

/*
 * Add the remarks to each finding. One that has no advice yet lacks evidence, so it gets advice on
 * what to record next.
 */
void remarks_add(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
