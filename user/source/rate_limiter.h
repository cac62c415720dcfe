/* SPDX-License-Identifier: MIT */
/*
 * Decides when probes fire so often that they harm the program, and how long they then stay
 * detached.
 */
#ifndef SOURCE_RATE_LIMITER_H
#define SOURCE_RATE_LIMITER_H

#include <stdbool.h>

#include "base/table.h"

/* The end of the note that says that probes were paused. */
#define RATE_LIMITER_ADVICE                                                                     \
	"fired more than %s times a second and were removed, to save CPU time; they come back " \
	"after a pause, which grows while that goes on (see --probe-rate)"

/* The limits are in hits a second, or zero for no limit. The other members start as zero. */
struct rate_limiter {
	int64_t limit, thread_limit;

	int64_t counted_from;
	uint64_t hits, most_of_a_thread;
	struct table threads; /* each thread's count of hits, stored in place of a pointer */
	int64_t pause, resume_at; /* the length and the end of the latest pause */
};

/* @thread may be zero. */
void rate_limiter_count(struct rate_limiter *limiter, uint32_t thread, uint64_t hits);

/* Whether the probes must be detached now. They may be attached again at @limiter->resume_at. */
bool rate_limiter_stops(struct rate_limiter *limiter, int64_t now);

/* Begin a new count. Call it when the probes have been attached. */
void rate_limiter_start(struct rate_limiter *limiter, int64_t now);

void rate_limiter_release(struct rate_limiter *limiter);

#endif
