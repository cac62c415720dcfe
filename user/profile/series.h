/* SPDX-License-Identifier: MIT */
/*
 * Each stage's frames over time, from which a diff tells noise from change. The buckets double in
 * width as the trace goes on, so their number is fixed.
 */
#ifndef PROFILE_SERIES_H
#define PROFILE_SERIES_H

#include "profile/histogram.h"
#include "profile/profile.h"

#define SERIES_BUCKETS 256

struct bucket {
	uint32_t completed, timed, dropped;
	float maximum;
	double sum; /* of latencies in ns */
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

/* NULL if nothing happened in @stage. */
const struct stage_series *series_of(const struct series *series, uint32_t stage);

void series_release(struct series *series);

#endif
