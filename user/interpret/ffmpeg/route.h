/* SPDX-License-Identifier: MIT */
/*
 * The ways from a graph's inputs to one of its outputs, and which frame on them an output is.
 * Filters change the PTS, but copy the time stamp that the decoder estimated, so that is tried
 * first. Those that make a new picture copy nothing, but keep the time.
 */
#ifndef INTERPRET_FFMPEG_ROUTE_H
#define INTERPRET_FFMPEG_ROUTE_H

#include "interpret/ffmpeg/inlet.h"
#include "interpret/ffmpeg/topology.h"

struct route {
	struct inlet *inlet; /* NULL if the graph makes these frames itself */
	struct node *mixer;
	unsigned int traits;
	double ticks; /* units of the inlet's PTS in one of the output's */

	struct station *station; /* NULL until a frame has been matched */
	uint64_t next; /* the first of the inlet's frames that is not accounted for */
	uint64_t strays; /* outputs since then that matched nothing */
	bool astray; /* outputs were missed, so what is skipped next may not have been dropped */
};

struct routes {
	struct route *all;
	size_t count, capacity;
	struct route *current; /* that of the last match */
	uint64_t bit; /* this output's, in the frames' @taken */
};

struct match {
	struct route *route; /* NULL if not even that is known */
	struct inlet_frame *frame;
	bool by_time;
};

/* @whole says that the inlets have had every frame since the graph's first. */
struct match routes_match(const struct routes *routes, const struct ffmpeg_call *call, bool whole);

/* An output has come out through @station: drop the frames that it has overtaken for good. */
void routes_advance(struct routes *routes, struct match match, struct station *station,
		    struct lineage *lineage, const struct ffmpeg_call *call);

/* Outputs went by unseen or unrecognised. */
void routes_lose(struct routes *routes);

/* Nothing more will come out: drop the rest. */
void routes_finish(struct routes *routes, struct lineage *lineage, const struct ffmpeg_call *call);

#endif
