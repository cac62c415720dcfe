// SPDX-License-Identifier: MIT
/*
 * Writes the data of the page's charts. All curves have the same interval, which is the shortest at
 * which they fit the budget.
 */
#include <math.h>

#include "formats/number.h"
#include "formats/report/page_parts.h"

#define MARK_BYTES (40 << 10)
#define ZOOM_BYTES (30 << 10)
#define CURVE_BYTES (340 << 10)
/* Even if other parts leave more unused, more than this would only slow the page down. */
#define MAX_CURVE_BYTES (900 << 10)
/* If the curves do not fit with this many intervals, some curves are left out instead. */
#define FEWEST_INTERVALS 48

/*
 * A division of time into @count intervals. Each is the sum of @joined buckets of @curves, starting
 * at the bucket @first.
 */
struct intervals {
	const struct zoom *zoom; /* or NULL, for the whole report */
	const struct curves *curves;
	struct window span;
	size_t first, joined, count;
	int64_t origin, width;
};

static struct intervals intervals_of(const struct page *page, const struct zoom *zoom,
				     size_t joined)
{
	const struct report *report = page->report;
	const struct curves *curves = zoom ? &zoom->curves : report->curves;
	struct intervals intervals = { .zoom = zoom,
				       .curves = curves,
				       .span = { report->from, report->from + report->duration },
				       .joined = joined,
				       .width = curves->width * (int64_t)joined };

	if (zoom)
		intervals.span = (struct window){ page_time(page, curves->window.from),
						  page_time(page, curves->window.to) };
	intervals.first = (intervals.span.from - page_time(page, curves->origin)) / curves->width;
	intervals.origin =
		page_time(page, curves->origin) + (int64_t)intervals.first * curves->width;
	intervals.count = MAX(intervals.span.to - intervals.origin - 1, 0) / intervals.width + 1;
	return intervals;
}

/*
 * Round @value to the three significant digits that are displayed, and encode it as a small integer
 * that keeps the order of values. unround() in page/curves.js decodes it.
 */
static int64_t rounded(double value)
{
	double size = fabs(value);
	int exponent;
	int64_t code;

	if (!(size >= 0.001))
		return 0;
	exponent = number_exponent(size);
	code = (int64_t)(900 * (exponent + 3) + rint(size / number_power(exponent - 2)) - 99);
	return value < 0 ? -code : code;
}

/* @curve is NULL if nothing happened in it. */
static struct curve_bucket interval_bucket(const struct intervals *intervals,
					   const struct curve *curve, size_t index)
{
	size_t first = intervals->first + index * intervals->joined;
	struct curve_bucket bucket = { 0 };

	for (size_t i = first;
	     curve && i < MIN(first + intervals->joined, intervals->curves->length); i++)
		bucket = curve_bucket_join(bucket, curve->buckets[i]);
	return bucket;
}

/* The first and the last interval may be short. */
static double interval_seconds(const struct intervals *intervals, size_t index)
{
	int64_t from = intervals->origin + (int64_t)index * intervals->width;
	int64_t length =
		MIN(from + intervals->width, intervals->span.to) - MAX(from, intervals->span.from);

	return (double)MAX(length, 1) / NS_PER_S;
}

/* The columns of means and maxima have an entry only for intervals that have a timed frame. */
static void put_columns(struct page_buffer *out, const struct intervals *intervals,
			const struct curve *curve, bool is_gauge)
{
	int64_t timed[CURVES_MAX_BUCKETS], dropped[CURVES_MAX_BUCKETS], rates[CURVES_MAX_BUCKETS];
	int64_t means[CURVES_MAX_BUCKETS], maxima[CURVES_MAX_BUCKETS];
	size_t values = 0;

	for (size_t i = 0; i < intervals->count; i++) {
		struct curve_bucket bucket = interval_bucket(intervals, curve, i);

		timed[i] = is_gauge ? !!bucket.timed : bucket.timed;
		dropped[i] = bucket.dropped;
		rates[i] = is_gauge ? 0 : rounded(bucket.flow / interval_seconds(intervals, i));
		if (!bucket.timed)
			continue;
		means[values] = rounded(bucket.sum / (is_gauge ? bucket.flow : bucket.timed));
		maxima[values++] = rounded(bucket.maximum);
	}
	page_packed(out, NULL, timed, intervals->count);
	page_packed(out, NULL, dropped, intervals->count);
	page_packed(out, NULL, rates, intervals->count);
	page_packed(out, NULL, means, values);
	page_packed(out, NULL, maxima, values);
}

/*
 * Write the curve of @stage, or of one of its streams if @row is set. @row is from the whole
 * report's curves, even in a zoom. Returns false if it does not fit.
 */
static bool put_curve(struct page *page, const struct intervals *intervals, uint32_t stage,
		      const struct curve_row *row)
{
	const struct stage_curves *own = curves_of(intervals->curves, stage);
	bool is_gauge = page->report->names->stages[stage].flags & STAGE_GAUGE;
	size_t mark = page_mark(page->out);

	/*
	 * A gauge with no sample in a zoom's window still has its earlier value, which only the
	 * whole report's curve knows. So the zoom gets no curve for it.
	 */
	if (intervals->zoom && (!zoom_has_stage(intervals->zoom, stage) || (is_gauge && !own)))
		return true;
	page_enter(page->out, NULL, '[');
	page_integer(page->out, NULL, stage);
	page_text(page->out, NULL,
		  row ? page_stream_name(page->report->names->streams[row->stream]) : NULL);
	put_columns(page->out, intervals,
		    row ? curves_find(intervals->curves, stage, row->stream) :
		    own ? own->curve :
			  NULL,
		    is_gauge);
	page_leave(page->out, ']');
	return page_keep(page->out, mark);
}

/*
 * Write the curves of the stages, the gauges and then the streams, until one does not fit. Returns
 * how many were left out.
 */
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

		for (const struct curve_row *row = stage ? stage->stream_rows : NULL; row;
		     row = row->next)
			if (row->curve)
				omitted += omitted || !put_curve(page, intervals, id, row);
	}
	return omitted;
}

static void put_intervals(struct page *page, const char *name, const struct zoom *zoom)
{
	struct page_buffer *out = page->out;
	size_t mark = page_mark(out);

	for (size_t joined = 1;; joined *= 2) {
		struct intervals intervals = intervals_of(page, zoom, joined);
		int64_t omitted;

		page_enter(out, name, '{');
		page_integer(out, "from", intervals.span.from);
		page_integer(out, "to", intervals.span.to);
		page_integer(out, "origin", intervals.origin);
		page_integer(out, "interval", intervals.width);
		page_integer(out, "count", (int64_t)intervals.count);
		page_enter(out, "curves", '[');
		omitted = put_curves(page, &intervals);
		page_leave(out, ']');
		page_integer(out, "omitted",
			     omitted + (int64_t)intervals.curves->uncharted_streams);
		page_leave(out, '}');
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

/* Curves would grow to use all the remaining budget, so each set is also limited to @bytes. */
static void put_intervals_within(struct page *page, const char *name, const struct zoom *zoom,
				 size_t bytes)
{
	size_t limit = page->out->limit;

	page->out->limit = MIN(limit, page_mark(page->out) + bytes);
	put_intervals(page, name, zoom);
	page->out->limit = limit;
}

void page_curves(struct page *page)
{
	page_allow(page->out, MARK_BYTES);
	put_marks(page);
	page_enter(page->out, "zooms", '[');
	for (size_t i = 0; i < page->report->zoom_count; i++) {
		page_allow(page->out, ZOOM_BYTES);
		put_intervals_within(page, NULL, &page->report->zooms[i], 2 * (size_t)ZOOM_BYTES);
	}
	page_leave(page->out, ']');
	page_allow(page->out, CURVE_BYTES);
	put_intervals_within(page, "whole", NULL, MAX_CURVE_BYTES);
}
