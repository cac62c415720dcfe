/* SPDX-License-Identifier: MIT */
/*
 * A filter graph. Each of its outputs is a stage, and since nothing tells beforehand where a frame
 * will come out, its begin is reported with its end.
 */
#ifndef INTERPRET_FFMPEG_FILTER_GRAPH_H
#define INTERPRET_FFMPEG_FILTER_GRAPH_H

#include "interpret/ffmpeg/stage_row.h"
#include "interpret/ffmpeg/topology.h"

/* With only its context set, it is one that was already at work when the recording began. */
struct filter_graph {
	struct context *context;
	struct topology topology;
	struct table sources, sinks; /* by address */
	struct stage_row *row; /* that of its latest output */
	struct buffer_source *offered; /* has the frame of a call that has not returned */
	int64_t work; /* time in its calls that no frame has been charged for */
	const struct stage_row *shown_row; /* where one of the frames inside is open already */
	bool ended; /* no filter has anything more to do */
	bool whole; /* every call since it was configured has been seen */
};

void filter_graph_enter(struct filter_graph *graph, const struct call *call);
void filter_graph_return(struct filter_graph *graph, const struct call *call);

/* The row for a call that has not returned, so that its output is not known. May be NULL. */
struct stage_row *filter_graph_main_row(struct filter_graph *graph, const struct call *call);

/* Records were lost. */
void filter_graph_lose(struct filter_graph *graph);

/* What is still inside stays ongoing. */
void filter_graph_release(struct filter_graph *graph, const struct call *call);

#endif
