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
 * The stage of @member's pipeline that is set to hold frames longest, or NULL. That sets the
 * pipeline's latency, which all its sinks wait out.
 */
const struct node *pipeline_buffer(const struct graph *graph, const struct node *member);

/* Add the findings of the kind paced. Gives 0 or -ENOMEM. */
int pace_find(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
