/* SPDX-License-Identifier: MIT */
/*
 * A hop is one frame's visit to one stage, as stored in the history's ring. Hops are referred to by
 * numbers that count up, so the number of a hop that has been overwritten is recognized as too old.
 * Zero means no hop.
 *
 * A frame is all the hops with one @root. They are in one pipeline, and have one stream and key.
 */
#ifndef LINEAGE_HOP_H
#define LINEAGE_HOP_H

#include "lineage/site.h"

/* The @end of a hop that has not ended yet. */
#define HOP_OPEN INT64_MAX

/* @arg is stored in units of 64 ns, so that over four minutes fit in 32 bits. */
#define HOP_ARG_SHIFT 6

/* Bounds each search among a frame's hops, or among the frames of one hash. */
#define HOP_MAX_STEPS 64

enum hop_flag {
	/* These two pass on to the frame's later hops. */
	HOP_BRANCHED = 1 << 0, /* the frame has been in two stages at once */
	HOP_REPEATING =
		1 << 1, /* it has been in one stage twice, as with crops that share its key */
	HOP_AGAIN = 1 << 2, /* this hop is a repeated visit to its stage */
	HOP_DECLARED = 1 << 3, /* it came along a declared edge */
	HOP_FAILED = 1 << 4, /* it was dropped, withdrawn or lost */
	HOP_DOUBTFUL = 1 << 5, /* it may be another frame's, so routes through it are not timed */
	HOP_COPY = 1 << 6, /* EVENT_REPEATED */
	HOP_OVERLAPPED = 1 << 7, /* other hops began before its end was known */
	HOP_CALLS = 1 << 8, /* it waited for hops that lie within it */
	HOP_CALLED = 1 << 9, /* it lies within a hop that waited for it */
	HOP_FINISHED = 1 << 10, /* its frame has left the pipeline's overall stage */
	HOP_LINKED = 1 << 11, /* it has parents or children: see links.h */
	HOP_UNSETTLED = 1 << 12, /* it has been queued to settle */
	HOP_REJOINED = 1 << 13, /* it has been checked for a return from a batch */
	HOP_UNTIMED = 1 << 14, /* its visit has no latency */
	HOP_SUCCESSOR = 1 << 15, /* it counts among the successors of the hop that it came from */
};

#define HOP_INHERITED (HOP_BRANCHED | HOP_REPEATING)

struct hop {
	int64_t begin, end;
	int64_t key;
	union hop_shape shape;
	uint32_t root; /* the first hop of its frame */
	uint32_t earlier; /* the hop of its frame that was reported before it */
	uint32_t from; /* the hop that the frame came from, which may be a batch's */
	/* Only in a frame's newest hop: links to the next older frame with the same hash. */
	uint32_t chain;
	uint32_t thread; /* that began it */
	uint32_t arg; /* the argument of its end, such as the work, >> HOP_ARG_SHIFT */
	struct site *site;
};

static inline struct hop *hop_slot(const struct history *history, uint32_t number)
{
	return &history->hops[number & history->mask];
}

/* NULL if @number is zero, or if the hop has been overwritten. */
static inline struct hop *hop_at(const struct history *history, uint32_t number)
{
	return number && history->newest - number < history->length ? hop_slot(history, number) :
								      NULL;
}

static inline uint32_t hop_number(const struct history *history, const struct hop *hop)
{
	uint32_t index = hop - history->hops;

	return history->newest - ((history->newest - index) & history->mask);
}

static inline bool hop_is(const struct hop *hop, unsigned int flags)
{
	return hop->shape.flags & flags;
}

static inline uint32_t frame_hash(uint32_t stream, int64_t key)
{
	return hash_u64((uint64_t)key + stream * 0xff51afd7ed558ccdULL);
}

static inline uint32_t *history_chain(const struct history *history, uint32_t shard,
				      uint32_t stream, int64_t key)
{
	/* Each begin comes here, so this is shorter than frame_hash(). The top bits mix best. */
	uint64_t hash =
		((uint64_t)key + (stream + (shard << 24)) * 0x2545f491ULL) * 0x9e3779b97f4a7c15ULL;

	return &history->chains[hash >> (64 - HISTORY_CHAIN_BITS)];
}

/* Each hop of a frame from its @newest, which may be NULL, back in the order of reporting. */
#define for_each_hop(history, hop, newest)                                        \
	for (int steps_ = ((hop) = (newest), 0); (hop) && steps_ < HOP_MAX_STEPS; \
	     steps_++, (hop) = hop_at(history, (hop)->earlier))

/* The newest hop of the frame that @hop belongs to. */
static inline struct hop *frame_newest(const struct history *history, struct hop *hop)
{
	uint32_t number = *history_chain(history, hop->site->shard, hop->site->stream, hop->key);
	struct hop *newest;

	/* The root alone tells frames apart. */
	for (int steps = 0; steps < HOP_MAX_STEPS && (newest = hop_at(history, number)); steps++) {
		if (newest->root == hop->root)
			return newest;
		number = newest->chain;
	}
	return hop;
}

#endif
