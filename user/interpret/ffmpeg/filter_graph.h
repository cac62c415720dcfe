/* SPDX-License-Identifier: MIT */
/*
 * One of FFmpeg's filter graphs. Each of its outputs is a stage. We cannot tell in advance at which
 * output a frame will come out, so its begin is reported together with its end.
 */
#ifndef INTERPRET_FFMPEG_FILTER_GRAPH_H
#define INTERPRET_FFMPEG_FILTER_GRAPH_H

#include "interpret/ffmpeg/stage_row.h"
#include "interpret/ffmpeg/topology.h"

/*
 * A struct with only @context set stands for a graph that was running before the recording began.
 */
struct filter_graph {
	struct context *context;
	struct topology topology;
	struct table sources, sinks; /* by address */
	struct stage_row *row; /* that of its latest output */
	/* The input that got a frame in the call that is under way. */
	struct buffer_source *offered;
	int64_t work; /* time in its calls that no frame has been charged for */
	/* The row in which a placeholder already stands for one of the frames inside. */
	const struct stage_row *shown_row;
	bool ended; /* no filter has anything more to do */
	bool saw_all; /* every call since it was configured has been seen */
};

void filter_graph_enter(struct filter_graph *graph, const struct call *call);
void filter_graph_return(struct filter_graph *graph, const struct call *call);

/*
 * The row in which to show a call that has not returned, and whose output is therefore not known
 * yet. May be NULL.
 */
struct stage_row *filter_graph_main_row(struct filter_graph *graph, const struct call *call);

/* Records were lost. */
void filter_graph_lose(struct filter_graph *graph);

/* The graph is gone. The frames that were still inside are reported as ongoing. */
void filter_graph_release(struct filter_graph *graph, const struct call *call);

#endif
