// SPDX-License-Identifier: MIT
/* What the charts are drawn from. All curves have one interval, which is as short as fits. */
#include <math.h>

#include "formats/report/page_parts.h"

#define MARK_BYTES (40 << 10)
#define CURVE_BYTES (400 << 10)
/* More would only slow the page down. */
#define MAX_CURVE_BYTES (900 << 10)
/* Rather than have fewer intervals, it leaves curves out. */
#define FEWEST_INTERVALS 48

/* The curves' buckets from @first on, with @joined of them in each of @count intervals. */
struct intervals {
	size_t first, joined, count;
	int64_t origin, width;
};

static struct intervals intervals_of(const struct page *page, size_t joined)
{
	const struct report *report = page->report;
	const struct curves *curves = report->curves;
	struct intervals intervals = { .joined = joined, .width = curves->width * (int64_t)joined };

	intervals.first = (report->from - page_time(page, curves->origin)) / curves->width;
	intervals.origin =
		page_time(page, curves->origin) + (int64_t)intervals.first * curves->width;
	intervals.count =
		MAX(report->from + report->duration - intervals.origin - 1, 0) / intervals.width +
		1;
	return intervals;
}

/* To the three digits that people are shown, as a whole number that is small and keeps the order.
 */
static int64_t rounded(double value)
{
	double size = fabs(value), exponent = floor(log10(size));
	int64_t code;

	if (!(size >= 0.001))
		return 0;
	code = (int64_t)(900 * (exponent + 3) + rint(size / pow(10, exponent - 2)) - 99);
	return value < 0 ? -code : code;
}

static struct curve_bucket interval_bucket(const struct curves *curves, const struct curve *curve,
					   const struct intervals *intervals, size_t index)
{
	size_t first = intervals->first + index * intervals->joined;
	struct curve_bucket bucket = { 0 };

	for (size_t i = first; i < MIN(first + intervals->joined, curves->length); i++)
		bucket = curve_bucket_join(bucket, curve->buckets[i]);
	return bucket;
}

/* In seconds. The first and the last may be short. */
static double interval_length(const struct report *report, const struct intervals *intervals,
			      size_t index)
{
	int64_t from = intervals->origin + (int64_t)index * intervals->width;

	return (double)MAX(MIN(from + intervals->width, report->from + report->duration) -
				   MAX(from, report->from),
			   1) /
	       NS_PER_S;
}

/* The means and the maxima are only of the intervals that have any. False if it does not fit. */
static bool put_curve(struct page *page, const struct intervals *intervals, uint32_t stage,
		      const struct curve_lane *lane)
{
	int64_t timed[CURVES_MAX_BUCKETS], dropped[CURVES_MAX_BUCKETS], rates[CURVES_MAX_BUCKETS];
	int64_t means[CURVES_MAX_BUCKETS], maxima[CURVES_MAX_BUCKETS];
	const struct report *report = page->report;
	const struct stage_curves *curves = curves_of(report->curves, stage);
	size_t mark = page_mark(page->out), values = 0;

	for (size_t i = 0; i < intervals->count; i++) {
		struct curve_bucket bucket = interval_bucket(
			report->curves, lane ? lane->curve : curves->curve, intervals, i);

		timed[i] = curves->is_gauge ? !!bucket.timed : bucket.timed;
		dropped[i] = bucket.dropped;
		rates[i] = curves->is_gauge ?
				   0 :
				   rounded(bucket.flow / interval_length(report, intervals, i));
		means[values] =
			rounded(bucket.sum / (curves->is_gauge ? bucket.flow : bucket.timed));
		maxima[values] = rounded(bucket.maximum);
		values += !!bucket.timed;
	}
	page_enter(page->out, NULL, '[');
	page_integer(page->out, NULL, stage);
	page_text(page->out, NULL,
		  lane ? page_stream_name(report->names->streams[lane->stream]) : NULL);
	page_packed(page->out, NULL, timed, intervals->count);
	page_packed(page->out, NULL, dropped, intervals->count);
	page_packed(page->out, NULL, rates, intervals->count);
	page_packed(page->out, NULL, means, values);
	page_packed(page->out, NULL, maxima, values);
	page_leave(page->out, ']');
	return page_keep(page->out, mark);
}

/* The stages, the gauges and then the streams, until one does not fit. Gives how many do not. */
static int64_t put_curves(struct page *page, const struct intervals *intervals)
{
	const struct curves *curves = page->report->curves;
	int64_t omitted = 0;

	for (size_t i = 0; i < page->stage_count; i++) {
		uint32_t id = page->stages[i].row.process->stage;

		if (curves_of(curves, id))
			omitted += omitted || !put_curve(page, intervals, id, NULL);
	}
	for (uint32_t id = 0; id < page->report->names->stage_count; id++)
		if (page->is_shown[id] && curves_of(curves, id) && curves_of(curves, id)->is_gauge)
			omitted += omitted || !put_curve(page, intervals, id, NULL);
	for (size_t i = 0; i < page->stage_count; i++) {
		uint32_t id = page->stages[i].row.process->stage;
		const struct stage_curves *stage = curves_of(curves, id);

		for (const struct curve_lane *lane = stage ? stage->lanes : NULL; lane;
		     lane = lane->next)
			if (lane->curve)
				omitted += omitted || !put_curve(page, intervals, id, lane);
	}
	return omitted;
}

static void put_intervals(struct page *page)
{
	struct page_buffer *out = page->out;
	size_t mark = page_mark(out);

	for (size_t joined = 1;; joined *= 2) {
		struct intervals intervals = intervals_of(page, joined);
		int64_t omitted;

		page_integer(out, "origin", intervals.origin);
		page_integer(out, "interval", intervals.width);
		page_integer(out, "intervals", (int64_t)intervals.count);
		page_enter(out, "curves", '[');
		omitted = put_curves(page, &intervals);
		page_leave(out, ']');
		page_integer(out, "omitted_curves",
			     omitted + (int64_t)page->report->curves->uncharted_streams);
		if (!omitted || intervals.count < 2 * (size_t)FEWEST_INTERVALS)
			return;
		out->bytes.size = mark;
	}
}

static void put_stretch(struct page *page, int64_t from, int64_t to)
{
	const struct report *report = page->report;
	int64_t end = report->from + report->duration;

	page_integer(page->out, "from", MIN(MAX(page_time(page, from), report->from), end));
	page_integer(page->out, "to", MIN(MAX(page_time(page, to), report->from), end));
}

static void put_marks(struct page *page)
{
	const struct summary *summary = page->report->summary;
	const struct curves *curves = page->report->curves;
	struct page_buffer *out = page->out;

	page_enter(out, "gaps", '[');
	for (size_t i = 0; i < curves->gap_count; i++) {
		page_enter(out, NULL, '{');
		put_stretch(page, curves->gaps[i].from, curves->gaps[i].to);
		page_integer(out, "kind", curves->gaps[i].kind);
		page_text(out, "lost", units_count(curves->gaps[i].lost).text);
		page_leave(out, '}');
	}
	page_leave(out, ']');
	page_enter(out, "stalls", '[');
	for (size_t i = 0; i < summary->stall_count; i++) {
		const struct stall_summary *stall = &summary->stalls[i];
		size_t mark = page_mark(out);

		page_enter(out, NULL, '{');
		put_stretch(page, stall->from, stall->to);
		page_integer(out, "stage", stall->stage);
		page_text(out, "stream",
			  page_stream_name(page->report->names->streams[stall->stream]));
		page_leave(out, '}');
		page_keep(out, mark);
	}
	page_leave(out, ']');
}

void page_curves(struct page *page)
{
	page_allow(page->out, MARK_BYTES);
	put_marks(page);
	page_allow(page->out, CURVE_BYTES);
	page->out->limit = MIN(page->out->limit, page_mark(page->out) + MAX_CURVE_BYTES);
	put_intervals(page);
}
