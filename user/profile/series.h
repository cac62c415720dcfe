/* SPDX-License-Identifier: MIT */
/*
 * Each stage's frames, and each gauge's values, over time. The buckets double in width as the trace
 * goes on, so their number is fixed.
 */
#ifndef PROFILE_SERIES_H
#define PROFILE_SERIES_H

#include "profile/histogram.h"
#include "profile/profile.h"

#define SERIES_BUCKETS 256

struct bucket {
	uint32_t completed, timed, dropped; /* a gauge's samples count as timed */
	float maximum;
	double sum; /* of latencies in ns, or of values */
	int64_t last; /* the latest end */
};

struct stage_series {
	struct bucket *buckets; /* NULL if nothing happened */
	struct histogram latencies;
};

/* All zeroes but the first two is a new one. */
struct series {
	struct window window;
	int64_t start;

	int shift; /* a bucket is 2 to this power wide, in ns */
	struct stage_series *stages; /* by id */
	size_t capacity;
	int status; /* 0 or -ENOMEM */
};

/* A visit_observer.see. */
void series_see(void *series, const struct visit *frame);

/* Take the gauges' values from among @events. */
void series_sample(struct series *series, const struct event *events, size_t count);

/* Widen the buckets until they reach @time. */
void series_reach(struct series *series, int64_t time);

/* NULL if nothing happened in @stage. */
const struct stage_series *series_of(const struct series *series, uint32_t stage);

void series_release(struct series *series);

#endif
