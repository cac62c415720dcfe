/* SPDX-License-Identifier: MIT */
/*
 * The buffers that one process's stages gave out lately. A stage hands its buffer to the next by
 * reference, so the address of the data tells which frame the next stage was given.
 */
#ifndef INTERPRET_FFMPEG_HANDOFF_H
#define INTERPRET_FFMPEG_HANDOFF_H

#include <stddef.h>

#include "interpret/ffmpeg/call.h"

#define HANDOFF_BUCKETS 256

/* Identifies a frame. It stays the same from stage to stage. */
struct frame_identity {
	int64_t key;
	uint32_t stream;
	uint16_t opening;
};

/* What is known of a packet or frame that a stage gives out. */
struct origin {
	struct frame_identity frame;
	uint32_t stage; /* the stage that gave it out */
	int64_t since; /* when it entered the pipeline, or zero if that is not known */
	bool nameless; /* its stream is not known yet, and the other members are not valid */
	bool encoded;
	bool overall; /* it has come from its stream's first encoder */
	/* It lies before a seek's target, and is decoded only for a later frame. */
	bool before_target;
};

/*
 * The running totals of one output of a filter graph. They are reference-counted, since an encoder
 * may need them after the graph is freed.
 */
struct sink_totals {
	unsigned int references;
	unsigned int encoders; /* how many encoders may have been fed by it */
	uint64_t pictures; /* not counting copies */
	uint64_t drops;
	uint8_t drop_cause; /* the cause of the latest drop */
	bool saw_all; /* the totals start with its first picture */
	bool hides_drops;
	bool ended;
};

struct handoff {
	uint64_t data;
	int64_t stamp; /* a frame's best effort time stamp, or a packet's size */
	uint64_t previous; /* one more than the index of the one before it in its bucket */
	bool is_frame;
	struct origin origin;
	/*
	 * These are set only for the output of a graph: the picture's number at @sink, from 1, and
	 * the sink's drops up to that picture.
	 */
	struct sink_totals *sink;
	uint64_t picture, drops;
};

/* All zeroes is an empty set. */
struct handoffs {
	struct handoff *ring;
	size_t capacity;
	uint64_t count;
	uint64_t buckets[HANDOFF_BUCKETS];
};

/* Remember what @call gave out. NULL when out of memory. */
struct handoff *handoffs_add(struct handoffs *handoffs, const struct call *call,
			     struct origin origin, struct sink_totals *sink);

/*
 * Iterate over the handoffs of the buffer that @call was given, latest first. Pass NULL as @later
 * at first, and then the previous result. There are several if stages passed the buffer on
 * unchanged.
 */
const struct handoff *handoffs_next(const struct handoffs *handoffs, const struct call *call,
				    const struct handoff *later);

/* The origin of what @call was given, or NULL. It is valid until the next is added. */
const struct origin *handoffs_find(const struct handoffs *handoffs, const struct call *call);

void handoffs_release(struct handoffs *handoffs);

/* Give up a reference. */
void sink_totals_put(struct sink_totals *totals);

static inline bool frame_identity_equal(struct frame_identity a, struct frame_identity b)
{
	return a.key == b.key && a.stream == b.stream && a.opening == b.opening;
}

#endif
