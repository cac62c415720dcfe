/* SPDX-License-Identifier: MIT */
/*
 * Frames and gauges over time, for charts: a curve for each stage, each of its streams and each
 * gauge. All curves have the same buckets, which widen as the trace goes on or curves are added, so
 * that memory is bounded.
 */
#ifndef PROFILE_CURVES_H
#define PROFILE_CURVES_H

#include "profile/histogram.h"
#include "profile/profile.h"

#define CURVES_MAX_BUCKETS 512

struct curve_bucket {
	/*
	 * Frames, each spread over the time since the one before it, so that a steady rate gives
	 * equal buckets however few frames they hold. Of a gauge, the ns in which it had a value.
	 */
	double flow;
	double sum; /* of the latencies in ns, or of a gauge's value over those ns */
	uint32_t timed, dropped; /* for a gauge, @timed only says that it had a value */
	float maximum;
};

struct curve {
	struct curve_bucket *buckets;
	struct curve *next;
};

/* One stream in one stage. */
struct curve_row {
	uint32_t stream;
	struct curve *curve; /* NULL for a stage's only stream, and past the limit on curves */
	struct curve_row *next; /* of its stage */
	int64_t first, last; /* when its first and its last frame ended */
	/* The number and total length of the intervals between frames, without silences. */
	double intervals, interval_time;
	bool has_ended;
	int64_t slowest, slowest_end; /* the greatest latency, and when that frame ended */
};

struct stage_curves {
	struct curve *curve; /* NULL if nothing happened */
	struct curve_row *stream_rows;
	struct histogram latencies;
	bool is_gauge;
	int64_t sampled_at, value; /* a gauge's latest */
};

enum tracer_gap_kind {
	TRACER_GAP_LOST, /* events of frames were lost */
	TRACER_GAP_UNSEEN, /* probes were out, or a process went unrecorded */
	TRACER_GAP_PAUSE, /* nothing at all was kept */
	TRACER_GAP_WAITS, /* only records of threads were lost */
};

struct tracer_gap {
	int64_t from, to;
	enum tracer_gap_kind kind;
	uint64_t lost;
};

struct curves {
	struct window window;
	int64_t origin, width; /* bucket N holds what ends after origin + N * width */
	size_t length, used; /* the buckets that each curve has, and those that may hold anything */
	struct window recent; /* the bucket that was last looked for, within the window; or empty */
	size_t recent_index;
	struct stage_curves *stages; /* by id */
	size_t capacity;
	struct histogram_queue latencies; /* empty once they are finished */
	struct table stream_rows;
	struct curve *list;
	size_t curve_count, stream_curve_count;
	size_t uncharted_streams; /* past the limit on their curves */
	struct tracer_gap *gaps;
	size_t gap_count, gap_capacity;
	int64_t gap_tolerance; /* gaps of one kind that are closer than this are one */
	int status; /* 0 or -ENOMEM */
};

/*
 * @extent is what the report is expected to cover, and is empty if the end is not known yet.
 * @buckets is a power of two, up to CURVES_MAX_BUCKETS.
 */
void curves_init(struct curves *curves, struct window window, struct window extent, size_t buckets);

void curves_see(struct curves *curves, const struct visit *frame);

/* Take the gauges' values and the gaps from among @events. */
void curves_take(struct curves *curves, const struct event *events, size_t count);

/* After the last visit: @extent is what the report does cover. */
void curves_finish(struct curves *curves, struct window extent);

/* NULL if nothing happened in @stage. */
const struct stage_curves *curves_of(const struct curves *curves, uint32_t stage);

/* The curve of one stream in a stage, or NULL. */
const struct curve *curves_find(const struct curves *curves, uint32_t stage, uint32_t stream);

struct curve_bucket curve_bucket_join(struct curve_bucket a, struct curve_bucket b);

void curves_release(struct curves *curves);

#endif
