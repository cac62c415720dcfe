/* SPDX-License-Identifier: MIT */
/* How the time of each stage divides, over a window of the graph of waits. */
#ifndef ANALYSIS_STAGE_DIVISIONS_H
#define ANALYSIS_STAGE_DIVISIONS_H

#include "analysis/division.h"

/*
 * Add each stage's time in @window to @divisions, which has one for each of @graph's nodes. Gives
 * in @covered how much of the window the trace has waits or CPU times for. Gives 0 or -ENOMEM.
 */
int divisions_find(const struct profile *profile, const struct graph *graph, struct window window,
		   struct division *divisions, double *covered);

#endif
