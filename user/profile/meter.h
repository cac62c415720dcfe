/* SPDX-License-Identifier: MIT */
/*
 * A running profile in the form that the metrics need: counters that never go down, and latency
 * histograms with fixed buckets.
 */
#ifndef PROFILE_METER_H
#define PROFILE_METER_H

#include "model/stream_life.h"
#include "profile/peek.h"

#define METER_BUCKETS 24
#define METER_MAX_LABELS 512
#define METER_MAX_NOTED 64
/* Stands for all the streams that have no label. */
#define METER_OTHER_STREAMS UINT32_MAX

/* In ns. Each bucket holds what is above the bound before, up to its own. */
extern const int64_t meter_bounds[METER_BUCKETS];

struct meter_row {
	struct row_counts counts; /* as they were last shown */
	struct row_counts fresh; /* as they are now; a total may have fallen, even below zero */
	struct meter_row *next; /* of its label */
	uint64_t buckets[METER_BUCKETS + 1]; /* the last has no bound */
	double latency_sum;
};

struct meter_stage {
	bool has_rows;
	double busy;
	/* Of a gauge. */
	int64_t value, sampled_at, interval;
};

/* A stream that has series of its own. */
struct meter_label {
	uint32_t stream;
	uint64_t close_number; /* zero while it is open */
	bool shown, has_grown; /* @has_grown: a counter rose between two refreshes */
	struct meter_row *rows;
};

struct meter_stream {
	struct stream_life life;
	uint16_t label; /* its index plus one, or zero */
};

struct meter_latency {
	int64_t latency;
	uint32_t stage, stream;
};

/* To initialize, set @names and @stream_limit and zero the rest. */
struct meter {
	const struct names *names;
	uint32_t stream_limit; /* at most METER_MAX_LABELS */
	struct table rows;
	struct table gathered; /* what each row of the profile has added to them so far */
	struct meter_label labels[METER_MAX_LABELS];
	size_t label_count, closed_labels;
	uint64_t closes;
	struct meter_stream *streams; /* by id */
	size_t stream_capacity;
	struct meter_stage *stages; /* by id */
	size_t stage_count, stage_capacity;
	struct meter_latency noted[METER_MAX_NOTED]; /* not yet in their rows */
	size_t noted_count;
	bool failed; /* it ran out of memory */
};

/*
 * Call meter_write() with each batch of events before @profile takes it, and meter_see() with each
 * visit that the profile then reports.
 */
void meter_write(struct meter *meter, const struct profile *profile, const struct event *events,
		 size_t count);
void meter_see(struct meter *meter, const struct visit *frame);

/* Bring the counts, the histograms and the busy times up to date. */
void meter_refresh(struct meter *meter, const struct profile *profile);

/* Whether @stream has series of its own. */
static inline bool meter_has_label(const struct meter *meter, uint32_t stream)
{
	return stream < meter->stream_capacity && meter->streams[stream].label;
}

/* Returns false once the gauge's samples have stopped coming. */
bool meter_gauge_is_current(const struct meter_stage *gauge, int64_t now);

void meter_mark_streams(const struct meter *meter, struct stream_set *used);

void meter_release(struct meter *meter);

#endif
