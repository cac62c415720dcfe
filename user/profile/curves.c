// SPDX-License-Identifier: MIT
#include "profile/curves.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/flow_state.h"

/* 16 MiB. With more curves, each has fewer buckets. */
#define MAX_BUCKETS_IN_ALL (512 * 1024)
#define MIN_BUCKETS 32
/* Only a trace of nested spans can have more stages than this. */
#define MAX_CURVES (NAMES_MAX_STAGES + MAX_STREAM_CURVES)
#define MAX_STREAM_CURVES 2048
#define MAX_STREAM_ROWS 65536
#define MAX_GAPS 256
/* For a trace of unknown length. Doubled nine times, it is a second. */
#define FIRST_WIDTH (NS_PER_S / 512)

/*
 * The smallest width of the series 1, 2, 5, 10... that is at least @ns. Above 10 s, the series
 * continues with round times: 15 s, 30 s, 1 min and so on.
 */
static int64_t round_width(int64_t ns)
{
	static const int seconds[] = { 15, 30, 60, 120, 300, 600, 1800, 3600 };
	int64_t width = 1;

	while (width < ns && width < 10 * NS_PER_S)
		width = 2 * width >= ns ? 2 * width : 5 * width >= ns ? 5 * width : 10 * width;
	for (size_t i = 0; width < ns; i++)
		width = i < ARRAY_SIZE(seconds) ? seconds[i] * NS_PER_S : 2 * width;
	return width;
}

void curves_init(struct curves *curves, struct window window, struct window extent, size_t buckets)
{
	int64_t length = extent.to - extent.from;

	*curves =
		(struct curves){ .window = window,
				 .origin = extent.from,
				 .width = length > 0 ? round_width(length / (int64_t)buckets + 1) :
						       FIRST_WIDTH,
				 .length = buckets };
}

struct curve_bucket curve_bucket_join(struct curve_bucket a, struct curve_bucket b)
{
	bool b_is_greater = !a.timed || (b.timed && b.maximum > a.maximum);

	return (struct curve_bucket){ .flow = a.flow + b.flow,
				      .sum = a.sum + b.sum,
				      .timed = a.timed + b.timed,
				      .dropped = a.dropped + b.dropped,
				      .maximum = b_is_greater ? b.maximum : a.maximum };
}

static void curves_widen(struct curves *curves)
{
	for (struct curve *curve = curves->list; curve; curve = curve->next)
		for (size_t i = 0; i < curves->length; i++)
			curve->buckets[i] = i < curves->length / 2 ?
						    curve_bucket_join(curve->buckets[2 * i],
								      curve->buckets[2 * i + 1]) :
						    (struct curve_bucket){ 0 };
	curves->width *= 2;
	curves->recent = (struct window){ 0 };
	curves->used = (curves->used + 1) / 2;
}

/* Extend the curves back to @time. A program may report a span that began before the recording. */
static void curves_reach_back(struct curves *curves, int64_t time)
{
	size_t count;

	while ((curves->origin - time) / curves->width >= (int64_t)(curves->length - curves->used))
		curves_widen(curves);
	count = (curves->origin - time) / curves->width + 1;
	for (struct curve *curve = curves->list; curve; curve = curve->next) {
		memmove(curve->buckets + count, curve->buckets,
			curves->used * sizeof(struct curve_bucket));
		memset(curve->buckets, 0, count * sizeof(struct curve_bucket));
	}
	curves->origin -= (int64_t)count * curves->width;
	curves->used += count;
	curves->recent = (struct window){ 0 };
}

/* Returns the index of the bucket for @time, and extends the curves to reach it if needed. */
static size_t curves_reach(struct curves *curves, int64_t time)
{
	int64_t index;

	if (unlikely(time < curves->origin))
		curves_reach_back(curves, time);
	while (unlikely((index = (time - curves->origin - 1) / curves->width) >=
			(int64_t)curves->length))
		curves_widen(curves);
	index = MAX(index, 0);
	curves->used = MAX(curves->used, (size_t)index + 1);
	curves->recent_index = index;
	curves->recent.from = MAX(curves->origin + index * curves->width, curves->window.from);
	curves->recent.to = MIN(curves->origin + (index + 1) * curves->width, curves->window.to);
	return index;
}

static void curves_shorten(struct curves *curves)
{
	curves_widen(curves);
	curves->length /= 2;
	for (struct curve *curve = curves->list; curve; curve = curve->next)
		curve->buckets =
			realloc(curve->buckets, curves->length * sizeof(struct curve_bucket)) ?:
				curve->buckets;
}

/* NULL when out of memory. */
static struct curve *curve_add(struct curves *curves)
{
	struct curve *curve = calloc(1, sizeof(*curve));

	if (curves->curve_count * curves->length >= MAX_BUCKETS_IN_ALL &&
	    curves->length > MIN_BUCKETS)
		curves_shorten(curves);
	if (curve)
		curve->buckets = calloc(curves->length, sizeof(struct curve_bucket));
	if (!curve || !curve->buckets) {
		free(curve);
		curves->status = -ENOMEM;
		return NULL;
	}
	curve->next = curves->list;
	curves->list = curve;
	curves->curve_count++;
	return curve;
}

static struct stage_curves *stage_get(struct curves *curves, uint32_t id)
{
	struct stage_curves *stage;

	curves->status =
		curves->status ?: array_reserve(curves->stages, curves->capacity, (size_t)id + 1);
	if (curves->status)
		return NULL;
	stage = &curves->stages[id];
	if (!stage->curve && curves->curve_count < MAX_CURVES)
		stage->curve = curve_add(curves);
	return stage->curve ? stage : NULL;
}

static struct curve *stream_curve_add(struct curves *curves)
{
	if (curves->stream_curve_count == MAX_STREAM_CURVES) {
		curves->uncharted_streams++;
		return NULL;
	}
	curves->stream_curve_count++;
	return curve_add(curves);
}

static uint64_t stream_row_key(uint32_t stage, uint32_t stream)
{
	return (uint64_t)stage << 32 | stream;
}

/*
 * While a stage has one stream, the stage's curve is also that stream's. When a second comes, the
 * first gets a copy of the curve so far.
 */
static struct curve_row *stream_row_add(struct curves *curves, struct stage_curves *stage,
					const struct visit *frame)
{
	struct curve_row *stream_row = calloc(1, sizeof(*stream_row)), *other = stage->stream_rows;

	if (!stream_row || table_put(&curves->stream_rows,
				     stream_row_key(frame->stage, frame->stream), stream_row)) {
		free(stream_row);
		curves->status = -ENOMEM;
		return NULL;
	}
	if (other && !other->next) {
		other->curve = stream_curve_add(curves);
		if (other->curve)
			memcpy(other->curve->buckets, stage->curve->buckets,
			       curves->length * sizeof(struct curve_bucket));
	}
	*stream_row = (struct curve_row){ .stream = frame->stream,
					  .curve = other ? stream_curve_add(curves) : NULL,
					  .next = other };
	stage->stream_rows = stream_row;
	return stream_row;
}

/* An amount that is to be added evenly over the buckets from @from to @to. */
struct spread {
	struct curve *curves[2]; /* the second may be NULL */
	int64_t from, to;
	double flow;
	const int64_t *value; /* of a gauge, or NULL */
};

static void spread_into(const struct spread *spread, size_t index, double flow)
{
	struct curve_bucket *bucket = &spread->curves[0]->buckets[index];

	if (spread->curves[1])
		spread->curves[1]->buckets[index].flow += flow;
	if (spread->value)
		*bucket = curve_bucket_join(
			*bucket, (struct curve_bucket){ flow, flow * (double)*spread->value, 1, 0,
							(float)*spread->value });
	else
		bucket->flow += flow;
}

/* Whatever falls outside the window, or before the recording, is left out. */
static void curves_spread(struct curves *curves, const struct spread *spread)
{
	int64_t from = MAX(spread->from, curves->window.from),
		to = MIN(spread->to, curves->window.to);
	double density;
	size_t index;

	if (to <= curves->window.from || from > to || (from == to && spread->from != spread->to))
		return;
	index = curves_reach(curves, to);
	if (from == to) {
		spread_into(spread, index, spread->flow);
		return;
	}
	density = spread->flow / (double)(spread->to - spread->from);
	for (from = MAX(from, curves->origin); to > from; index--) {
		int64_t start = MAX(from, curves->origin + (int64_t)index * curves->width);

		spread_into(spread, index, density * (double)(to - start));
		to = start;
	}
}

static int64_t stream_row_period(const struct curve_row *stream_row)
{
	return stream_row->intervals ?
		       (int64_t)(stream_row->interval_time / stream_row->intervals) :
		       0;
}

/*
 * Count a frame that ended at @end, spread over the time since the previous one. After a silence,
 * it is spread only over the usual frame period, so that the silence shows as a rate of zero.
 */
static void stream_row_add_end(struct curves *curves, struct curve *curve,
			       struct curve_row *stream_row, int64_t end)
{
	int64_t length = MAX(end - stream_row->last, 0);

	if (!stream_row->has_ended) {
		stream_row->has_ended = true;
		stream_row->first = stream_row->last = end;
		return;
	}
	if (length >= SHORTEST_SILENCE && stream_row->interval_time > 0 &&
	    length / FEWEST_PERIODS >= stream_row_period(stream_row)) {
		length = stream_row_period(stream_row);
	} else {
		stream_row->intervals++;
		stream_row->interval_time += (double)length;
	}
	stream_row->last = MAX(stream_row->last, end);
	if (unlikely(end - length <= curves->recent.from || end > curves->recent.to)) {
		curves_spread(curves, &(struct spread){
					      { curve, stream_row->curve }, end - length, end, 1 });
		return;
	}
	curve->buckets[curves->recent_index].flow++;
	if (stream_row->curve)
		stream_row->curve->buckets[curves->recent_index].flow++;
}

static void bucket_count(struct curve_bucket *bucket, const struct visit *frame)
{
	float latency = (float)(frame->end - frame->begin);

	if (frame->fate == FRAME_DROPPED) {
		bucket->dropped++;
		return;
	}
	bucket->maximum = bucket->timed++ ? MAX(bucket->maximum, latency) : latency;
	bucket->sum += (double)(frame->end - frame->begin);
}

void curves_see(struct curves *curves, const struct visit *frame)
{
	bool completed = frame->fate == FRAME_COMPLETED;
	struct stage_curves *stage;
	struct curve_row *stream_row;
	size_t index;

	if (!completed && frame->fate != FRAME_DROPPED)
		return;
	stage = curves_of(curves, frame->stage) ? &curves->stages[frame->stage] :
						  stage_get(curves, frame->stage);
	if (!stage)
		return;
	stream_row = stage->stream_rows;
	if (stream_row && stream_row->stream != frame->stream)
		stream_row = table_get(&curves->stream_rows,
				       stream_row_key(frame->stage, frame->stream));
	if (!stream_row && curves->stream_rows.count < MAX_STREAM_ROWS)
		stream_row = stream_row_add(curves, stage, frame);
	if (completed && stream_row)
		stream_row_add_end(curves, stage->curve, stream_row, frame->end);
	else if (completed)
		curves_spread(curves,
			      &(struct spread){ { stage->curve }, frame->end, frame->end, 1 });
	if (!window_holds(curves->window, frame->end) || (completed && !frame->timed))
		return;
	index = window_holds(curves->recent, frame->end) ? curves->recent_index :
							   curves_reach(curves, frame->end);
	bucket_count(&stage->curve->buckets[index], frame);
	if (stream_row && stream_row->curve)
		bucket_count(&stream_row->curve->buckets[index], frame);
	if (!completed)
		return;
	if (stream_row && frame->end - frame->begin >= stream_row->slowest) {
		stream_row->slowest = frame->end - frame->begin;
		stream_row->slowest_end = frame->end;
	}
	if (histogram_queue_add(&curves->latencies, &stage->latencies, frame->end - frame->begin))
		curves->status = -ENOMEM;
}

/*
 * A gauge keeps each sample's value until the next sample. One that has no next, because it is the
 * last or came out of order, counts for a nanosecond.
 */
static void take_sample(struct curves *curves, const struct event *sample)
{
	bool is_first = !curves_of(curves, sample->stage);
	struct stage_curves *stage = stage_get(curves, sample->stage);

	if (!stage)
		return;
	if (!is_first && sample->time > stage->sampled_at)
		curves_spread(curves, &(struct spread){ { stage->curve },
							stage->sampled_at,
							sample->time,
							(double)(sample->time - stage->sampled_at),
							&stage->value });
	if (is_first || sample->time >= stage->sampled_at) {
		stage->is_gauge = true;
		stage->sampled_at = sample->time;
		stage->value = sample->value;
	} else {
		curves_spread(
			curves,
			&(struct spread){
				{ stage->curve }, sample->time, sample->time, 1, &sample->value });
	}
}

static int by_kind_and_time(const void *left, const void *right)
{
	const struct tracer_gap *a = left, *b = right;

	return COMPARE(a->kind, b->kind) ?: COMPARE(a->from, b->from);
}

static void gaps_join(struct curves *curves)
{
	struct tracer_gap *kept = curves->gaps;

	if (!curves->gap_count)
		return;
	qsort(curves->gaps, curves->gap_count, sizeof(*kept), by_kind_and_time);
	for (const struct tracer_gap *gap = kept + 1; gap < curves->gaps + curves->gap_count;
	     gap++) {
		if (gap->kind != kept->kind || gap->from - kept->to > curves->gap_tolerance) {
			*++kept = *gap;
			continue;
		}
		kept->to = MAX(kept->to, gap->to);
		kept->lost += gap->lost;
	}
	curves->gap_count = kept + 1 - curves->gaps;
}

static enum tracer_gap_kind gap_kind(const struct event *gap)
{
	if (gap->pause)
		return TRACER_GAP_PAUSE;
	if (gap->domain >= DOMAIN_SCHEDULER && gap->domain != DOMAIN_UNSEEN)
		return TRACER_GAP_WAITS;
	return gap->lost ? TRACER_GAP_LOST : TRACER_GAP_UNSEEN;
}

static void take_gap(struct curves *curves, const struct event *gap)
{
	int64_t until = MAX(gap->time, gap->until);

	if (gap->time > curves->window.to || until <= curves->window.from)
		return;
	if (curves->gap_count == MAX_GAPS)
		for (gaps_join(curves); curves->gap_count > MAX_GAPS / 2; gaps_join(curves))
			curves->gap_tolerance = 2 * curves->gap_tolerance ?: NS_PER_US;
	curves->status =
		curves->status ?:
			array_reserve(curves->gaps, curves->gap_capacity, curves->gap_count + 1);
	if (!curves->status)
		curves->gaps[curves->gap_count++] =
			(struct tracer_gap){ gap->time, until, gap_kind(gap), gap->lost };
}

void curves_take(struct curves *curves, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		if (event->kind == EVENT_GAUGE)
			take_sample(curves, event);
		else if (event->kind == EVENT_GAP)
			take_gap(curves, event);
	}
}

/*
 * Fill in both ends of a stream's curve. The first frame could not be spread when it came, since
 * the period was not known yet. And the frame that was due when the trace ended counts in part, or
 * the last bucket would show a dip.
 */
static void stream_row_finish(struct curves *curves, struct curve *curve,
			      const struct curve_row *stream_row, int64_t end)
{
	int64_t period = stream_row_period(stream_row), rest = end - stream_row->last;

	if (!stream_row->has_ended)
		return;
	curves_spread(curves, &(struct spread){ { curve, stream_row->curve },
						time_shift(stream_row->first, -period),
						stream_row->first,
						1 });
	if (rest > 0 && rest <= period)
		curves_spread(curves, &(struct spread){ { curve, stream_row->curve },
							stream_row->last,
							end,
							(double)rest / (double)period });
}

void curves_finish(struct curves *curves, struct window extent)
{
	histogram_queue_flush(&curves->latencies);
	curves_reach(curves, extent.from);
	curves_reach(curves, extent.to);
	for (size_t id = 0; id < curves->capacity; id++) {
		struct stage_curves *stage = &curves->stages[id];

		for (const struct curve_row *stream_row = stage->stream_rows; stream_row;
		     stream_row = stream_row->next)
			stream_row_finish(curves, stage->curve, stream_row, extent.to);
		if (stage->is_gauge)
			curves_spread(curves, &(struct spread){ { stage->curve },
								stage->sampled_at,
								stage->sampled_at,
								1,
								&stage->value });
	}
	gaps_join(curves);
}

const struct stage_curves *curves_of(const struct curves *curves, uint32_t stage)
{
	return stage < curves->capacity && curves->stages[stage].curve ? &curves->stages[stage] :
									 NULL;
}

const struct curve *curves_find(const struct curves *curves, uint32_t stage, uint32_t stream)
{
	const struct curve_row *stream_row =
		table_get(&curves->stream_rows, stream_row_key(stage, stream));

	if (stream_row && !curves->stages[stage].stream_rows->next)
		return curves->stages[stage].curve;
	return stream_row ? stream_row->curve : NULL;
}

void curves_release(struct curves *curves)
{
	for (struct curve *curve = curves->list, *next; curve; curve = next) {
		next = curve->next;
		free(curve->buckets);
		free(curve);
	}
	for (size_t i = 0; i < curves->capacity; i++)
		histogram_release(&curves->stages[i].latencies);
	table_free_all(&curves->stream_rows);
	free(curves->stages);
	free(curves->gaps);
}
