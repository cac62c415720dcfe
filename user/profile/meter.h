/* SPDX-License-Identifier: MIT */
/* A running profile as a monitoring system wants it: counters that never go down, and buckets. */
#ifndef PROFILE_METER_H
#define PROFILE_METER_H

#include "profile/peek.h"

#define METER_BUCKETS 24
/* Stands for all the streams past the limit. */
#define METER_OTHER_STREAMS UINT32_MAX

/* In ns. Each bucket holds what is above the bound before, up to its own. */
extern const int64_t meter_bounds[METER_BUCKETS];

struct meter_row {
	struct row_counts counts;
	struct row_counts fresh;
	uint64_t buckets[METER_BUCKETS + 1]; /* the last has no bound */
	double latency_sum;
};

struct meter_stage {
	bool has_rows;
	double busy;
	/* Of a gauge. */
	int64_t value, sampled_at, interval;
};

/* All zeroes but the first two is a new one. */
struct meter {
	const struct names *names;
	uint32_t stream_limit; /* the first so many streams have rows of their own */
	struct table rows;
	struct meter_stage *stages; /* by id */
	size_t stage_count, stage_capacity;
	bool failed; /* it ran out of memory */
};

/* Show it the events, then the fates that the profile gives their frames. */
void meter_write(struct meter *meter, const struct event *events, size_t count);
void meter_see(struct meter *meter, const struct visit *frame);

/* Bring the counts and the busy times up to date. */
void meter_refresh(struct meter *meter, const struct profile *profile);

/* False once its samples have stopped coming. */
bool meter_gauge_is_current(const struct meter_stage *gauge, int64_t now);

void meter_release(struct meter *meter);

#endif
