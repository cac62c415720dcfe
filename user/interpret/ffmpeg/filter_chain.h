/* SPDX-License-Identifier: MIT */
/*
 * Matches each frame that leaves a filter graph to the frame that went in. A chain is the path from
 * one of the graph's inputs to one of its outputs.
 *
 * Filters change the PTS but copy best_effort_timestamp, so that is tried first. A filter that
 * makes a new picture copies nothing, so its output is matched by its time in seconds.
 */
#ifndef INTERPRET_FFMPEG_FILTER_CHAIN_H
#define INTERPRET_FFMPEG_FILTER_CHAIN_H

#include "interpret/ffmpeg/buffer_source.h"
#include "interpret/ffmpeg/stage_row.h"
#include "interpret/ffmpeg/topology.h"

struct filter_chain {
	struct buffer_source *source; /* NULL if the graph makes these frames itself */
	struct filter_node *mixer;
	unsigned int traits;
	struct resamplers resamplers;
	double source_tick, sink_tick; /* the seconds in a unit of each end's PTS */

	struct stage_row *row; /* NULL until a frame has been matched */
	uint64_t next; /* the index of the source's first frame that is not accounted for */
	uint64_t unmatched; /* outputs that matched no frame since @next last moved */
	uint64_t longest_skip; /* the most frames that it has dropped between two outputs */
	bool missed_outputs; /* we missed some outputs, so the next skipped frames may not be drops
			      */
};

struct filter_chains {
	/*
	 * The first @count chains supply the output's frames. They are followed by @side_count
	 * chains whose frames are only drawn over those, such as the second input of overlay.
	 */
	struct filter_chain *all;
	size_t count, side_count, capacity;
	struct filter_chain *current; /* that of the last match */
	uint64_t bit; /* this output's bit in the frames' @taken */
	struct sink_totals *totals;
};

struct match {
	struct filter_chain *chain; /* NULL if it is not known which chain the output came by */
	/* The input frame, or NULL; for a mix, the new one that waited longest. */
	struct source_frame *frame;
	bool by_time;
	bool repeated; /* every frame that it is made of has come out before */
};

/*
 * Match the output of @call. @saw_all says that we have seen every frame that went into the graph.
 */
struct match filter_chains_match(const struct filter_chains *chains, const struct call *call,
				 bool saw_all);

/*
 * The output of @call has been reported in @row as @frame. Link it to the other frames that it is
 * made of, and report as drops the earlier frames that can no longer come out.
 */
void filter_chains_advance(struct filter_chains *chains, struct match match, struct stage_row *row,
			   struct frame_identity frame, const struct call *call, bool saw_all);

/* Some outputs were not seen or not recognised. */
void filter_chains_lose(struct filter_chains *chains);

/* Nothing more will come out, so report the remaining frames as drops. */
void filter_chains_finish(struct filter_chains *chains, const struct call *call);

/*
 * The graph is freed before its end, so report the frames inside as ongoing. @shown says that one
 * of them is already open as a call's placeholder.
 */
void filter_chains_stop(struct filter_chains *chains, const struct call *call, bool shown);

#endif
