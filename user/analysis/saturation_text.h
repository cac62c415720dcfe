/* SPDX-License-Identifier: MIT */
/* The evidence that saturation.c collects against one stage, and how it is put into words. */
#ifndef ANALYSIS_SATURATION_TEXT_H
#define ANALYSIS_SATURATION_TEXT_H

#include "analysis/finding.h"
#include "analysis/wait_graph.h"

/*
 * The fractions of the time that count as "always" and "nearly always". They follow the thresholds
 * in wait_graph.h, so that both analyses agree.
 */
#define ALWAYS (1 - NO_SLACK)
#define NEARLY_ALWAYS (1 - UNACCOUNTED)

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_SERIAL, /* takes one frame at a time, and always has one */
	EVIDENCE_FULL, /* takes several, and starts a waiting one whenever one ends */
	EVIDENCE_THREAD, /* the largest part of a saturated thread */
	EVIDENCE_POOL, /* the largest part of a saturated pool of threads */
	EVIDENCE_SECTION, /* the largest part of a saturated chain that threads take turns in */
	EVIDENCE_CALLED, /* a saturated stage waits for it during most of its time */
};

struct suspect {
	double life; /* the ns from its pipeline's first frame to its last */
	double shed; /* the part of its frames that were skipped, up to here, for being late */
	/* Sums over the threads that work for the stage. */
	unsigned int threads;
	double threads_busy, own_time, leading_time;

	enum evidence evidence;
	double load; /* the utilization of the saturated stage, thread, pool or chain */
	double part; /* of the time, taken by this stage's module */
	const struct share *share; /* with EVIDENCE_THREAD from just one thread */
	const struct node *caller; /* with EVIDENCE_CALLED */
	size_t visit;
};

static inline double node_span(const struct node *node)
{
	return (double)(node->times.last_end - node->times.first_begin);
}

static inline double node_backlog(const struct node *node)
{
	return node_span(node) > 0 ? node->stage->inflow.backlog / node_span(node) : 0;
}

/* Give @finding the evidence against @node, and the stream to blame. */
void suspect_explain(struct finding *finding, const struct suspect *suspect,
		     const struct node *node, const struct profile *profile,
		     const struct graph *graph);

#endif
