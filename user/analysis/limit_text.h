/* SPDX-License-Identifier: MIT */
/* The finding for a stretch of time in which one thing was the limit. */
#ifndef ANALYSIS_LIMIT_TEXT_H
#define ANALYSIS_LIMIT_TEXT_H

#include "analysis/finding.h"
#include "analysis/wait_graph.h"

#define EPISODE_STAGES 16
/* A limit that lasts less than this is treated as a hiccup, and not as what sets the rate. */
#define SHORTEST_EPISODE (3 * SLICE_LENGTH)
/*
 * If the wait for a CPU or a lock takes this fraction of a stage's own time, that wait is named as
 * the cause, even if another part of the time is larger.
 */
#define STARVED (1.0 / 3)

enum limit_kind {
	LIMIT_KNOT, /* threads that never wait for input */
	LIMIT_SOURCE, /* a live source gives less than it declares */
	LIMIT_PARTNER, /* frames are dropped while their thread waits for another source's */
};

/* A stretch of time in which one thing was the limit. */
struct episode {
	enum limit_kind kind;
	uint32_t key; /* the knot's first thread, zero for several; or the stage that it is about */
	int64_t from, to;
	double time; /* the total length of its slices, over which the sums below are taken */
	uint32_t threads;
	struct blame {
		uint32_t stage;
		struct division division;
		double frames;
	} blames[EPISODE_STAGES];
	size_t blame_count;
	struct division helper; /* of the thread without a stage that it waited for */
	bool is_shared; /* the stages of @chain take turns at that helper, or at a lock */
	uint32_t cameras; /* the threads of different streams that take turns at its culprit */
	/*
	 * @demand is the time for which all traced threads ran or waited for a CPU. @workers is the
	 * greatest number of busy threads that belong to no stage.
	 */
	double demand;
	uint32_t workers;
	/* The stage that holds the lock or the buffers, or the queue that drops; or NO_STAGE. */
	uint32_t partner;
	double drops;
	double spared; /* as in struct thread_node */
	uint32_t chain[FINDING_MAX_CHAIN];
	size_t chain_length;
};

/* The stage with the most time of its own, or NO_STAGE if that is outside any. */
const struct blame *episode_culprit(const struct episode *episode);

/* Add its finding. Gives 0 or -ENOMEM. */
int episode_report(const struct episode *episode, const struct profile *profile,
		   const struct graph *graph, struct summary *summary);

/* Give a bottleneck its cause, a sentence and the advice, by how its stage's time divides. */
void cause_explain(struct finding *finding, const struct division *division);

/* The same for one at @node, whose figures may know more than @division. */
void bottleneck_explain(struct finding *finding, const struct division *division,
			const struct node *node);

#endif
