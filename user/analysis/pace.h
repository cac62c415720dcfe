/* SPDX-License-Identifier: MIT */
/* Stages that hold their frames for the clock, and pipelines that are slowed by nothing else. */
#ifndef ANALYSIS_PACE_H
#define ANALYSIS_PACE_H

#include "analysis/division.h"
#include "analysis/finding.h"

struct clock_waits {
	struct division *divisions; /* by stage */
	double covered;
};

/* Gives 0 or -ENOMEM. clock_waits_release() follows in any case. */
int clock_waits_find(struct clock_waits *waits, const struct profile *profile,
		     const struct graph *graph);
void clock_waits_release(struct clock_waits *waits);

/* Whether @node waits for the clock for most of the time. */
bool clock_holds(const struct clock_waits *waits, const struct node *node);

/*
 * In the pipeline that @stage belongs to, find the stage that is configured to buffer frames
 * longest, or NULL if none buffers. Its delay sets the pipeline's latency, which every sink waits
 * out.
 */
const struct node *pipeline_buffer(const struct graph *graph, const struct node *stage);

/* Add the findings of the kind paced. Gives 0 or -ENOMEM. */
int pace_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
