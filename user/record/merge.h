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
	size_t place; /* among those of that moment, in the order of writing */
	struct event event;
};

/* All zeroes is an empty merge. */
struct merge {
	struct event *events; /* in the order of writing, with those that have left among them */
	size_t count, capacity;
	size_t held; /* those that have not left, and are no claims */
	struct merge_run *runs; /* a heap, and behind it those that are new since the last flush */
	size_t heap_count, run_count, run_capacity;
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
	return merge->held + merge->claim_count;
}

void merge_mark_streams(const struct merge *merge, struct stream_set *used);

void merge_release(struct merge *merge);

#endif
