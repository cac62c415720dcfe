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

/* A frame has the same in every stage. */
struct frame_identity {
	int64_t key;
	uint32_t stream;
	uint16_t opening;
};

/* What is known of a packet or frame that a stage gives out. */
struct origin {
	struct frame_identity frame;
	uint32_t stage; /* that stage */
	int64_t since; /* when it entered the pipeline, or zero if that is not known */
	bool nameless; /* its stage has yet to learn its stream, and all else is void */
	bool encoded;
	bool overall; /* it has come from its stream's first encoder */
	bool before_target; /* of a seek: it is decoded only because a later frame needs it */
};

/* The running totals of one output of a filter graph, which an encoder may need after its end. */
struct sink_totals {
	unsigned int references;
	unsigned int encoders; /* that may have been fed by it */
	uint64_t pictures; /* not counting copies */
	uint64_t drops;
	uint8_t drop_cause; /* of the latest */
	bool whole; /* the totals start with its first picture */
	bool hides_drops;
	bool ended;
};

struct handoff {
	uint64_t data;
	int64_t stamp; /* a frame's best effort time stamp, or a packet's size */
	uint64_t previous; /* one more than the index of the one before it in its bucket */
	bool is_frame;
	struct origin origin;
	/* Only from a graph: which picture of @sink it is, from 1, and the drops up to it. */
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
 * The handoffs of the buffer that @call was given, latest first: the one before @later, which
 * starts as NULL. There are several if stages passed it on as it is.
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
