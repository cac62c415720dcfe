/* SPDX-License-Identifier: MIT */
/*
 * Puts the events of all sources in time order. Those of equal time keep the order in which they
 * were written. One that comes after later ones have left goes out with the next release.
 */
#ifndef RECORD_MERGE_H
#define RECORD_MERGE_H

#include "model/stream_set.h"

/* An event whose time had not come when it was written. */
struct merge_claim {
	int64_t due; /* the present of that moment */
	struct event event;
};

/* All zeroes is an empty merge. */
struct merge {
	/* [first, sorted) is in order, and [sorted, count) is yet to be sorted. */
	struct event *events, *spare;
	size_t first, sorted, count;
	size_t capacity, spare_capacity;
	struct merge_claim *claims; /* in order */
	size_t claim_count, claim_capacity;
};

/* An event_sink.write. */
int merge_write(void *merge, const struct event *events, size_t count);

/*
 * Pass on the events up to time @limit. Those that claim to lie after @now, as a span may, wait
 * only as long as an event of this moment does.
 */
int merge_flush(struct merge *merge, int64_t now, int64_t limit, const struct event_sink *sink);

static inline size_t merge_held(const struct merge *merge)
{
	return merge->count - merge->first + merge->claim_count;
}

void merge_mark_streams(const struct merge *merge, struct stream_set *used);

void merge_release(struct merge *merge);

#endif
