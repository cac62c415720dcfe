/* SPDX-License-Identifier: MIT */
/* An input of a filter graph, with the latest frames that went in there. */
#ifndef INTERPRET_FFMPEG_INLET_H
#define INTERPRET_FFMPEG_INLET_H

#include "interpret/ffmpeg/lineage.h"

struct inlet_frame {
	uint64_t index;
	uint64_t data, tag;
	int64_t time, pts, best_effort;
	uint32_t thread, packet_size;
	uint64_t taken; /* a bit for each output that has given it out */
	bool named;
	struct origin origin;
};

/* All zeroes is a new one. */
struct inlet {
	struct inlet_frame *frames; /* a ring, which grows to @limit */
	size_t capacity, limit;
	uint64_t count;
	uint64_t oldest; /* the frames before this one have been forgotten */
	int64_t first_pts;
	bool named;
	struct origin latest; /* of the last frame that had one */
};

/* What speaks for one frame, of several that an output may be. Each outweighs all before it. */
enum likeness {
	LIKE_STAMP = 1 << 0,
	LIKE_PTS = 1 << 1,
	LIKE_DUE = 1 << 2, /* the output has not passed it */
	LIKE_SIZE = 1 << 3,
	LIKE_DATA = 1 << 4,
};

/* With @reorders, the graph may hold every frame until the last. */
void inlet_add(struct inlet *inlet, struct lineage *lineage, const struct ffmpeg_call *call,
	       bool reorders);

/*
 * The frame whose properties the output of @call has, or NULL. Those from the index @due on are
 * due, but for any with a bit of @taken.
 */
struct inlet_frame *inlet_find(const struct inlet *inlet, const struct ffmpeg_call *call,
			       uint64_t due, uint64_t taken, unsigned int *likeness);

/* The frame whose PTS is within @margin of @pts, or NULL. */
struct inlet_frame *inlet_find_pts(const struct inlet *inlet, double pts, double margin);

void inlet_free(struct inlet *inlet);

#endif
