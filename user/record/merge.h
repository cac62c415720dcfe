/* SPDX-License-Identifier: MIT */
/*
 * Puts the events of all sources in time order. Those of equal time keep the order in which they
 * were written. An event that arrives after later ones have been passed on goes out with the next
 * flush.
 */
#ifndef RECORD_MERGE_H
#define RECORD_MERGE_H

#include "model/stream_set.h"

/* An event whose time was still in the future when the merge first saw it. */
struct future_event {
	int64_t due; /* the time at which the merge first saw it */
	size_t place; /* its position in the order of writing */
	struct event event;
};

/* A zeroed struct is an empty merge. */
struct merge {
	/* In the order of writing, including some that were already passed on. */
	struct event *events;
	size_t count, capacity;
	size_t held; /* how many are still waiting, apart from @future */
	struct merge_run *runs; /* a heap, followed by the runs added since the last flush */
	size_t heap_count, run_count, run_capacity;
	struct future_event *future; /* in the order in which they will be passed on */
	size_t future_count, future_capacity;
};

/* An event_sink.write. */
int merge_write(void *merge, const struct event *events, size_t count);

/*
 * Pass on the events up to time @limit. An event with a time after @now, which a program can give
 * to a span, is held only as long as if its time were @now.
 */
int merge_flush(struct merge *merge, int64_t now, int64_t limit, const struct event_sink *sink);

static inline size_t merge_held(const struct merge *merge)
{
	return merge->held + merge->future_count;
}

void merge_mark_streams(const struct merge *merge, struct stream_set *used);

void merge_release(struct merge *merge);

#endif
