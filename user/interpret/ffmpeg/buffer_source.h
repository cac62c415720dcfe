/* SPDX-License-Identifier: MIT */
/*
 * An input of a filter graph (a "buffer" filter). It remembers the latest frames that went in, so
 * that the graph's outputs can be matched to them.
 */
#ifndef INTERPRET_FFMPEG_BUFFER_SOURCE_H
#define INTERPRET_FFMPEG_BUFFER_SOURCE_H

#include "interpret/ffmpeg/context.h"

struct source_frame {
	uint64_t index;
	struct ffmpeg_item item;
	int64_t time;
	uint64_t taken; /* a bit for each output of the graph that has given this frame out */
	uint32_t thread;
	bool named;
	struct origin origin;
};

/* All zeroes is a new one. */
struct buffer_source {
	struct source_frame *frames; /* a ring, which grows to @limit */
	size_t capacity, limit;
	uint64_t count;
	uint64_t oldest; /* the frames before this one have been forgotten */
	int64_t first_pts;
	bool named;
	struct origin latest; /* the origin of the latest frame that had one */
};

/*
 * The kinds of evidence that an output is a certain input frame. Each bit outweighs all the lower
 * ones together, so sets of them can be compared as numbers.
 */
enum likeness {
	LIKE_STAMP = 1 << 0,
	LIKE_PTS = 1 << 1,
	LIKE_DUE = 1 << 2, /* the output has not given out this frame or a later one yet */
	LIKE_SIZE = 1 << 3,
	LIKE_DATA = 1 << 4,
};

/*
 * Remember the frame of @call. With @reorders, more frames are kept, since a filter such as reverse
 * holds them all until the last. Returns 0 or -ENOMEM.
 */
int buffer_source_add(struct buffer_source *source, const struct call *call,
		      const struct origin *from, bool reorders);

/* The graph has refused the latest frame. */
void buffer_source_take_back(struct buffer_source *source);

/* The frame with this index, or NULL if it has been forgotten. */
static inline struct source_frame *buffer_source_frame(const struct buffer_source *source,
						       uint64_t index)
{
	return index >= source->oldest && index < source->count ?
		       &source->frames[index % source->limit] :
		       NULL;
}

/*
 * Find the frame that best matches @output, or NULL, and store the evidence in *@likeness. A frame
 * gets LIKE_DUE if its index is @due or more and it has none of the bits in @taken.
 */
struct source_frame *buffer_source_find(const struct buffer_source *source,
					const struct ffmpeg_item *output, uint64_t due,
					uint64_t taken, unsigned int *likeness);

/* The latest frame whose PTS is from @least to @most, or NULL. */
struct source_frame *buffer_source_find_pts(const struct buffer_source *source, double least,
					    double most);

void buffer_source_free(struct buffer_source *source);

#endif
