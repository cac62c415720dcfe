// SPDX-License-Identifier: MIT
/* The stages, their streams and the gauges, as the rows of tables; and the edges between stages. */
#include <math.h>
#include <stdlib.h>

#include "formats/report/fold.h"
#include "formats/report/gauge_text.h"
#include "formats/report/page_parts.h"
#include "formats/report/span_text.h"

#define STAGE_BYTES (280 << 10)
#define FOLDED_BYTES (60 << 10)
#define EDGE_BYTES (30 << 10)
#define STREAM_BYTES (150 << 10)
#define GAUGE_BYTES (50 << 10)
/* STAGE_BYTES never has room for this many, so there is no need to keep more. */
#define MAX_STAGES 4096
#define MAX_STREAMS 64
#define BINS 48

struct walk {
	struct page *page;
	size_t rows;
	double own_time; /* of the spans of the pipeline */
};

static bool is_named_by_finding(const struct report *report, uint32_t stage)
{
	for (size_t i = 0; i < report->excerpt_count; i++) {
		const struct finding *finding =
			&report->summary->findings[report->excerpts[i].finding];

		for (size_t j = 0; j <= finding->chain_length; j++)
			if ((j ? finding->chain[j - 1] : finding->place).stage == stage)
				return true;
	}
	return false;
}

static int by_weight(const void *left, const void *right)
{
	const struct page_stage *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->order, b->order);
}

static void keep_heaviest(struct page *page)
{
	if (page->stage_count)
		qsort(page->stages, page->stage_count, sizeof(*page->stages), by_weight);
	page->stage_count = MIN(page->stage_count, MAX_STAGES);
}

static void list_stage(void *context, const struct row *row)
{
	struct walk *walk = context;
	struct page *page = walk->page;
	double weight = fmax(row->figures->latency * (double)row->figures->completed, 0);

	if (row->flags & STAGE_NESTED && !span_is_ranked(row->process))
		return;
	if (array_reserve(page->stages, page->stage_capacity, page->stage_count + 1)) {
		page->out->bytes.failed = true;
		return;
	}
	if (row->flags & STAGE_NESTED)
		weight = row->figures->own_time + row->figures->total_time;
	if (is_named_by_finding(page->report, row->process->stage))
		weight = INFINITY;
	page->stages[page->stage_count++] =
		(struct page_stage){ *row, walk->rows++, weight, walk->own_time };
	if (page->stage_count == 2 * (size_t)MAX_STAGES)
		keep_heaviest(page);
}

/* Fill page->stages with the most important rows. Returns the number of all rows, kept or not. */
static size_t list_stages(struct page *page)
{
	const struct summary *summary = page->report->summary;
	struct walk walk = { .page = page };

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		walk.own_time = spans_own_time(&summary->pipelines[i]);
		rows_walk(&summary->pipelines[i],
			  &(struct row_visitor){ .visit = list_stage,
						 .context = &walk,
						 .flat = true,
						 .used_only = page->report->partial });
	}
	keep_heaviest(page);
	return walk.rows;
}

/* Describe the tables' columns. Those that the text report may leave out are marked optional. */
static void put_columns(struct page_buffer *out)
{
	page_enter(out, "columns", '[');
	for_each_figure(figure) {
		if (!figure->heading)
			continue;
		page_enter(out, NULL, '{');
		page_text(out, "name", figure->name);
		page_text(out, "heading", figure->heading);
		page_text(out, "meaning", figure->meaning ?: figure->definition);
		page_integer(out, "optional",
			     figure->place == PLACE_OPTIONAL || figure->place >= PLACE_EXCEPTION);
		page_leave(out, '}');
	}
	page_leave(out, ']');
	page_enter(out, "mark_keys", '[');
	for (int mark = 0; mark < ROW_MARK_COUNT; mark++)
		page_text(out, NULL, row_mark_keys[mark]);
	page_leave(out, ']');
}

/* One string, with a | between the cells. */
static void put_cells(struct page_buffer *out, const char *name, const struct row *row)
{
	char cells[FIGURE_TOTAL * (sizeof(struct units_text) + 2)], *end = cells;

	for_each_figure(figure)
		if (figure->heading)
			end += sprintf(end, "|%s%s",
				       row_lacks(row, figure) ? "" : row_cell(row, figure).text,
				       row_counts_pieces(row, figure) ? "*" : "");
	page_text(out, name, cells + 1);
}

static void put_row(struct page_buffer *out, const struct row *row)
{
	page_integer(out, "id", row->process->stage);
	page_text(out, "label", row->flags & STAGE_NESTED ? row->process->name : row->label);
	if (!row->module || strcmp(row->module, row->label) != 0)
		page_text(out, "module", row->module);
	put_cells(out, "cells", row);
	if (row_marks(row))
		page_integer(out, "marks", row_marks(row));
	if (row->is_bottleneck)
		page_integer(out, "bottleneck", 1);
}

/* Write the latencies in bins of equal width on a logarithmic scale, from least to greatest. */
static void put_distribution(struct page_buffer *out, const struct histogram *latencies,
			     const struct figures *figures)
{
	double low = fmax(figures->minimum_latency * NS_PER_MS, 1);
	double high = fmax(figures->maximum_latency * NS_PER_MS, low), range = log(high / low);
	/*
	 * Each bin must cover a few of the histogram's own buckets. Narrower bins would be
	 * alternately full and empty, which is not how the latencies are.
	 */
	int count = (int)fmin(BINS, ceil(range * (1 << HISTOGRAM_BITS) / 2) + 1);
	int64_t bins[BINS] = { 0 };
	uint64_t rank = 0;

	for (uint32_t i = 0; i < latencies->length; rank += latencies->counts[i++]) {
		double place;

		if (!latencies->counts[i])
			continue;
		place = log(fmax((double)histogram_value(latencies, rank + 1), low) / low) / range;
		bins[(int)fmin(range > 0 ? place * count : 0, count - 1)] +=
			(int64_t)latencies->counts[i];
	}
	page_integer(out, "least", llround(figures->minimum_latency * NS_PER_MS));
	page_packed(out, "bins", bins, count);
}

static void put_stage(struct page *page, const struct page_stage *stage, const struct fold *fold)
{
	const struct row *row = &stage->row;
	uint32_t id = row->process->stage;
	const struct stage_curves *curves = curves_of(page->report->curves, id);
	const struct stage_name *name = &page->report->names->stages[id];
	struct page_buffer *out = page->out;

	page_enter(out, NULL, '{');
	put_row(out, row);
	page_integer(out, "order", (int64_t)stage->order);
	page_text(out, "pipeline", name->pipeline);
	page_text(out, "kind",
		  row->flags & STAGE_NESTED ? "span" :
		  row->is_overall	    ? "overall" :
		  row->flags & STAGE_LOAD   ? "load" :
		  row->is_queue		    ? "queue" :
					      "work");
	if (row->flags & STAGE_NESTED) {
		page_text(out, "own_share",
			  span_share(row->figures->own_time, stage->all_own_time).text);
		page_text(out, "total_share",
			  span_share(row->figures->total_time, stage->all_own_time).text);
	}
	if (fold_leader(fold, id) != id)
		page_integer(out, "leader", fold_leader(fold, id));
	if (curves && curves->latencies.length && row->figures->timed &&
	    !figures_are_mostly_untimed(row->figures))
		put_distribution(out, &curves->latencies, row->figures);
	page_leave(out, '}');
}

static void put_stages(struct page *page, const struct fold *fold)
{
	size_t rows = list_stages(page), shown = 0;

	page_enter(page->out, "stages", '[');
	for (; shown < page->stage_count; shown++) {
		size_t mark = page_mark(page->out);

		put_stage(page, &page->stages[shown], fold);
		if (!page_keep(page->out, mark))
			break;
		page->is_shown[page->stages[shown].row.process->stage] = true;
	}
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_stages", (int64_t)(rows - shown));
	page->stage_count = shown;
}

static void put_folded_row(void *out, const struct row *row)
{
	page_enter(out, NULL, '{');
	put_row(out, row);
	page_leave(out, '}');
}

/* Write all the folded tables or none, since a part would hide stages without saying so. */
static void put_folded(struct page_buffer *out, const struct fold *fold)
{
	size_t mark = page_mark(out);

	if (!fold->has_bins && !fold->has_similar)
		return;
	page_enter(out, "folded", '[');
	for (size_t i = 0; i < fold->pipeline_count; i++) {
		if (pipeline_is_nested(&fold->pipelines[i]))
			continue;
		page_enter(out, NULL, '{');
		page_text(out, "name", fold->pipelines[i].name);
		page_enter(out, "rows", '[');
		rows_walk(&fold->pipelines[i], &(struct row_visitor){ .visit = put_folded_row,
								      .context = out,
								      .flat = true });
		page_leave(out, ']');
		page_leave(out, '}');
	}
	page_leave(out, ']');
	page_enter(out, "fold_keys", '[');
	if (fold->has_bins)
		page_text(out, NULL, FOLD_BINS_KEY);
	if (fold->has_similar)
		page_text(out, NULL, FOLD_SIMILAR_KEY);
	page_leave(out, ']');
	page_keep(out, mark);
}

static void put_edges(struct page *page)
{
	const struct summary *summary = page->report->summary;
	int64_t omitted = 0;

	page_enter(page->out, "edges", '[');
	for (size_t i = 0; i < summary->edge_count; i++) {
		const struct edge_summary *edge = &summary->edges[i];
		size_t mark = page_mark(page->out);

		if (!page->is_shown[edge->from.stage] || !page->is_shown[edge->to.stage])
			continue;
		page_enter(page->out, NULL, '[');
		page_integer(page->out, NULL, edge->from.stage);
		page_integer(page->out, NULL, edge->to.stage);
		page_integer(page->out, NULL, edge->declared);
		page_leave(page->out, ']');
		omitted += !page_keep(page->out, mark);
	}
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_edges", omitted);
}

static int by_trouble(const void *left, const void *right)
{
	const struct stream_summary *a = *(const struct stream_summary *const *)left;
	const struct stream_summary *b = *(const struct stream_summary *const *)right;

	return COMPARE(b->figures.dropped, a->figures.dropped)					 ?:
		       COMPARE(fmax(b->figures.p99_latency, 0), fmax(a->figures.p99_latency, 0)) ?:
		       COMPARE(a, b);
}

/*
 * Write a stage's streams, up to MAX_STREAMS: those with the most drops, and then the highest p99.
 */
static void put_stage_streams(struct page_buffer *out, struct row row)
{
	const struct process_summary *process = row.process;
	const struct stream_summary **list = calloc(process->stream_count + 1, sizeof(*list));

	out->bytes.failed |= !list;
	if (!list)
		return;
	for (size_t i = 0; i < process->stream_count; i++)
		list[i] = &process->streams[i];
	qsort(list, process->stream_count, sizeof(*list), by_trouble);
	page_enter(out, NULL, '{');
	page_integer(out, "id", process->stage);
	page_integer(out, "count", (int64_t)process->stream_count);
	page_enter(out, "rows", '[');
	for (size_t i = 0; i < MIN(process->stream_count, MAX_STREAMS); i++) {
		row.figures = &list[i]->figures;
		page_enter(out, NULL, '[');
		page_text(out, NULL, page_stream_name(list[i]->name));
		put_cells(out, NULL, &row);
		page_leave(out, ']');
	}
	page_leave(out, ']');
	page_leave(out, '}');
	free(list);
}

static void put_streams(struct page *page)
{
	size_t shown = 0;

	page_enter(page->out, "streams", '[');
	for (; shown < page->stage_count; shown++) {
		size_t mark = page_mark(page->out);

		put_stage_streams(page->out, page->stages[shown].row);
		if (!page_keep(page->out, mark))
			break;
	}
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_streams", (int64_t)(page->stage_count - shown));
}

static void put_gauge(struct page_buffer *out, const char *group, const struct gauge_summary *gauge)
{
	struct gauge_text text = gauge_text(gauge);

	page_enter(out, NULL, '{');
	page_integer(out, "id", gauge->stage);
	page_text(out, "group", group);
	page_text(out, "name", gauge->name);
	page_text(out, "unit", text.unit);
	page_real(out, "divisor", text.divisor);
	page_integer(out, "changes", gauge->minimum != gauge->maximum);
	page_enter(out, "readings", '[');
	for (size_t i = 0; i < ARRAY_SIZE(text.readings); i++)
		page_text(out, NULL, text.readings[i].text);
	page_leave(out, ']');
	page_leave(out, '}');
}

/* Gauges whose value changes come first, and only they get a chart. */
static void put_gauges(struct page *page)
{
	const struct summary *summary = page->report->summary;
	int64_t omitted = 0;

	page_enter(page->out, "gauges", '[');
	for (int changes = 1; changes >= 0; changes--) {
		for (size_t i = 0; i < summary->pipeline_count; i++) {
			const struct pipeline_summary *pipeline = &summary->pipelines[i];

			for (size_t j = 0; j < pipeline->gauge_count; j++) {
				const struct gauge_summary *gauge = &pipeline->gauges[j];
				size_t mark = page_mark(page->out);

				if ((gauge->minimum != gauge->maximum) != changes)
					continue;
				put_gauge(page->out, pipeline->name, gauge);
				if (page_keep(page->out, mark))
					page->is_shown[gauge->stage] = changes;
				else
					omitted++;
			}
		}
	}
	page_leave(page->out, ']');
	page_integer(page->out, "omitted_gauges", omitted);
}

void page_tables(struct page *page)
{
	struct fold fold = { 0 };

	if (report_is_folded(page->report) && fold_make(&fold, page->report->summary))
		page->out->bytes.failed = true;
	if (!page->out->bytes.failed) {
		page_allow(page->out, STAGE_BYTES);
		put_columns(page->out);
		put_stages(page, &fold);
		page_allow(page->out, FOLDED_BYTES);
		put_folded(page->out, &fold);
		page_allow(page->out, EDGE_BYTES);
		put_edges(page);
		page_allow(page->out, GAUGE_BYTES);
		put_gauges(page);
		page_allow(page->out, STREAM_BYTES);
		put_streams(page);
	}
	fold_release(&fold);
}
