/* SPDX-License-Identifier: MIT */
/*
 * The bottleneck of a pipeline whose waits are not known, from how busy its stages are: that of a
 * device, of another program's trace, of a process without hooks, or of a very short run.
 */
#ifndef ANALYSIS_SATURATION_H
#define ANALYSIS_SATURATION_H

#include "profile/graph.h"

/* If a stage's waits are known for at least this long, the graph of waits has already judged it. */
#define JUDGED (4 * SLICE_LENGTH)

/*
 * Add a finding for each pipeline that has one, and none from its waits. @watched has for each
 * stage the time for which those are known. Gives 0 or -ENOMEM.
 */
int saturation_judge(const struct profile *profile, const struct graph *graph,
		     const double *watched, struct summary *summary);

#endif
