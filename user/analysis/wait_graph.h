/* SPDX-License-Identifier: MIT */
/*
 * The graph of waits in one slice of time. Its nodes are the threads, and an edge says that one
 * waited for another. This follows wPerf (Zhou and others, OSDI 2018).
 *
 * A thread has slack if it waits for a clock or for input from outside, or for a thread that has
 * slack. Among those that have none, the chains of waits end in a knot: threads that wait for one
 * another or for nobody. Only their work sets the rate.
 */
#ifndef ANALYSIS_WAIT_GRAPH_H
#define ANALYSIS_WAIT_GRAPH_H

#include "analysis/division.h"

/* A wait for less than this fraction of a thread's time is noise, and does not count as slack. */
#define NO_SLACK 0.03
/* Times that come from different clocks, or from around different calls, may be this part apart. */
#define UNACCOUNTED 0.15
/*
 * Threads that work for less than this fraction of the time are not the bottleneck: something else
 * is holding them up.
 */
#define BUSY_ENOUGH (1 - 2 * UNACCOUNTED)
/*
 * The cap on the fraction of frames that count as skipped for being late. Beyond it, too few frames
 * remain to estimate the work that all of them would take.
 */
#define MAX_SHED 0.75

/* One thread's time in one stage, or in NO_STAGE. */
struct place {
	uint32_t stage;
	struct division division;
	double work; /* the work that its waits do not account for */
	double seen; /* the time of the samples that found the thread here */
};

struct wait_edge {
	uint32_t stage; /* where it waited */
	uint32_t waker;
	struct thread_node *to; /* NULL if that thread did nothing in this slice */
	uint8_t reason;
	uint8_t part; /* enum part; the chains follow only PART_STAGE */
	double time;
};

struct thread_node {
	uint32_t id;
	struct place *places;
	struct wait_edge *edges;
	size_t place_count, edge_count;
	struct division total;
	/* The time that the frames which were skipped for being late would have taken. */
	double spared;
	bool has_stages;
	bool watched; /* all its waits are known */
	bool saturated; /* it has no slack */
	struct thread_node *knot; /* the first thread of the knot that it is in, or NULL */
	size_t reach, mark;
};

struct wait_graph {
	const struct profile *profile;
	const struct graph *stages;
	struct table workers; /* the threads that have had stages */
	struct table usual_wakers; /* by thread, stage and reason */

	const struct slice *slice;
	double length;
	struct thread_node *threads; /* by id */
	size_t count;
	/* By stage. @shed is the part of its frames that were skipped before it, for being late. */
	double *frames, *drops, *shed;

	struct place *places;
	struct wait_edge *edges;
	struct thread_node **stack;
	size_t marks;
};

/* These give 0 or -ENOMEM. wait_graph_close() follows in any case. */
int wait_graph_open(struct wait_graph *graph, const struct profile *profile,
		    const struct graph *stages);
/* Build the graph for @slice, in place of the previous slice's. */
int wait_graph_load(struct wait_graph *graph, const struct slice *slice);
void wait_graph_close(struct wait_graph *graph);

/* How many of the profile's slices are complete. */
size_t wait_graph_slices(const struct wait_graph *graph);

/* NULL if it did nothing in this slice. */
struct thread_node *wait_graph_thread(const struct wait_graph *graph, uint32_t id);

/* The stage in which @thread has the most time of its own, or NULL if it is in no stage. */
const struct place *thread_busiest_place(const struct thread_node *thread);

/* Its longest wait for another stage's thread, or NULL. */
const struct wait_edge *thread_longest_edge(const struct thread_node *thread);

/* Whether frames enter the pipeline at @node. */
static inline bool node_is_source(const struct node *node)
{
	return node->stage->is_step && !node->is_fed && !node->stage->facts.fed;
}

/*
 * A source that only hands on what another pipeline's stage gives it, as OpenCV's capture does with
 * FFmpeg's decoder. The wait for input is then that pipeline's, and so is the liveness.
 */
static inline bool source_is_relay(const struct profile *profile, const struct node *node)
{
	return !node->stage->facts.liveness &&
	       profile->lineage.graph.vertices[node->id]->declared_inputs;
}

/* A source that gives frames as they come, and not as fast as they are taken. */
static inline bool node_is_live(const struct node *node)
{
	if (node->stage->facts.liveness)
		return node->stage->facts.liveness == LIVENESS_LIVE;
	return node->name->flags & STAGE_UNLINKED;
}

/*
 * The name of the stream of @stream_row, or with none that of @node's only stream row. NULL if
 * there is none, or if its pipeline has no other stream to tell it from.
 */
const char *stream_to_blame(const struct profile *profile, const struct graph *graph,
			    const struct node *node, const struct stream_row *stream_row);

#endif
