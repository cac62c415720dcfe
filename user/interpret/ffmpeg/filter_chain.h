/* SPDX-License-Identifier: MIT */
/*
 * The ways from a graph's inputs to one of its outputs, and which frame on them an output is.
 * Filters change the PTS, but copy the time stamp that the decoder estimated, so that is tried
 * first. Those that make a new picture copy nothing, but keep the time.
 */
#ifndef INTERPRET_FFMPEG_FILTER_CHAIN_H
#define INTERPRET_FFMPEG_FILTER_CHAIN_H

#include "interpret/ffmpeg/buffer_source.h"
#include "interpret/ffmpeg/stage_row.h"
#include "interpret/ffmpeg/topology.h"

struct filter_chain {
	struct buffer_source *source; /* NULL if the graph makes these frames itself */
	struct node *mixer;
	unsigned int traits;
	struct resamplers resamplers;
	double source_tick, sink_tick; /* the seconds in a unit of each end's PTS */

	struct stage_row *row; /* NULL until a frame has been matched */
	uint64_t next; /* the first of the source's frames that is not accounted for */
	uint64_t strays; /* outputs since then that matched nothing */
	uint64_t longest_skip; /* the most frames that it has dropped between two outputs */
	bool astray; /* outputs were missed, so what is skipped next may not have been dropped */
};

struct filter_chains {
	/* After these come @side_count more, whose frames are only laid over the others'. */
	struct filter_chain *all;
	size_t count, side_count, capacity;
	struct filter_chain *current; /* that of the last match */
	uint64_t bit; /* this output's, in the frames' @taken */
	struct sink_totals *totals;
};

struct match {
	struct filter_chain *chain; /* NULL if not even that is known */
	struct source_frame *frame; /* of a mix, the new frame that waited longest */
	bool by_time;
	bool repeated; /* all that it is made of has come out before */
};

/* @whole says that the sources have had every frame since the graph's first. */
struct match filter_chains_match(const struct filter_chains *chains, const struct call *call,
				 bool whole);

/*
 * The output of @call has come out through @row as @frame. Link it to the other frames that it is
 * made of, and drop those that it has overtaken for good.
 */
void filter_chains_advance(struct filter_chains *chains, struct match match, struct stage_row *row,
			   struct frame_identity frame, const struct call *call, bool whole);

/* Outputs went by unseen or unrecognised. */
void filter_chains_lose(struct filter_chains *chains);

/* Nothing more will come out: drop the rest. */
void filter_chains_finish(struct filter_chains *chains, const struct call *call);

/*
 * The graph is gone before its end: what is inside stays ongoing. With @shown, one is open already.
 */
void filter_chains_stop(struct filter_chains *chains, const struct call *call, bool shown);

#endif
