// SPDX-License-Identifier: MIT
#include "formats/report/page_data.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "formats/json.h"
#include "formats/report/figure.h"
#include "formats/report/findings_text.h"
#include "formats/report/headline.h"
#include "formats/report/journeys.h"
#include "formats/report/losses.h"
#include "formats/report/path_report.h"

/* The bytes that each part may take. What matters most comes first, and the rest is counted. */
#define ROW_BUDGET (450L << 10)
#define CHART_BUDGET (400L << 10)
#define STREAM_BUDGET (250L << 10)
#define GAUGE_BUDGET (200L << 10)
#define JOURNEY_BUDGET (150L << 10)
#define PATH_BUDGET (200L << 10)
#define MAX_EDGES 4096
#define MAX_STREAMS 64
#define MAX_OUTLIERS 64
#define MAX_FINDINGS 32
#define BINS 48

struct entry {
	const struct pipeline_summary *pipeline;
	const char *module;
	const struct process_summary *process;
	size_t order;
	double weight;
};

struct page {
	FILE *out;
	const struct report *report;
	struct entry *entries;
	size_t count, shown;
	size_t buckets; /* those that the trace reaches */
};

static void page_add(struct page *page, const struct pipeline_summary *pipeline, const char *module,
		     const struct process_summary *process)
{
	double total = process->figures.latency * (double)process->figures.completed;
	bool leads = !module || (pipeline->bottleneck && !strcmp(pipeline->bottleneck, module));

	page->entries[page->count] = (struct entry){ pipeline, module, process, page->count,
						     leads ? INFINITY : fmax(total, 0) };
	page->count++;
}

static int by_weight(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->weight < b->weight) - (a->weight > b->weight) ?:
		       (a->order > b->order) - (a->order < b->order);
}

static int page_list(struct page *page)
{
	const struct summary *summary = page->report->summary;

	page->entries = calloc(page->report->names->stage_count + 1, sizeof(*page->entries));
	if (!page->entries)
		return -ENOMEM;
	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < pipeline->module_count; j++)
			for (size_t k = 0; k < pipeline->modules[j].process_count; k++)
				page_add(page, pipeline, pipeline->modules[j].name,
					 &pipeline->modules[j].processes[k]);
		if (pipeline->overall)
			page_add(page, pipeline, NULL, pipeline->overall);
	}
	qsort(page->entries, page->count, sizeof(*page->entries), by_weight);
	return 0;
}

static void put_text(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	json_string(out, text);
}

static void put_real(FILE *out, const char *before, double value)
{
	fputs(before, out);
	if (!isfinite(value))
		fputs("null", out);
	else
		fprintf(out, value == floor(value) ? "%.13g" : "%.5g", value);
}

static void put_figures(FILE *out, const struct figures *figures)
{
	for_each_figure(figure)
		put_real(out, figure == figure_list ? "[" : ",", figure_shown(figure, figures));
	fputc(']', out);
}

static void put_row(struct page *page, const struct entry *entry, bool *described)
{
	const struct pipeline_summary *pipeline = entry->pipeline;
	FILE *out = page->out;

	fprintf(out, "{\"id\":%u,\"order\":%zu,\"nested\":%d,\"load\":%d,\"pieces\":%d",
		entry->process->stage, entry->order, !!(entry->process->flags & STAGE_NESTED),
		!!(entry->process->flags & STAGE_LOAD), !!(entry->process->flags & STAGE_PIECES));
	put_text(out, ",\"pipeline\":", pipeline->name);
	put_text(out, ",\"module\":", entry->module);
	put_text(out, ",\"process\":", entry->process->name);
	if (!*described) {
		put_text(out, ",\"bottleneck\":", pipeline->bottleneck);
		put_text(out, ",\"reason\":", report_unjudged(pipeline));
	}
	*described = true;
	fputs(",\"figures\":", out);
	put_figures(out, &entry->process->figures);
	fputc('}', out);
}

static void put_rows(struct page *page)
{
	bool described[NAMES_MAX_STAGES] = { false };
	long limit = ftell(page->out) + ROW_BUDGET;

	fputs(",\n\"stages\":[", page->out);
	for (; page->shown < page->count && ftell(page->out) < limit; page->shown++) {
		const struct entry *entry = &page->entries[page->shown];

		fputs(page->shown ? ",\n" : "", page->out);
		put_row(page, entry,
			&described[entry->pipeline - page->report->summary->pipelines]);
	}
	fprintf(page->out, "],\"omitted\":%zu", page->count - page->shown);
}

/* In bins of equal ratio, from the least latency to the greatest. */
static void put_bins(FILE *out, const struct histogram *latencies, const struct figures *figures)
{
	double low = fmax(figures->minimum_latency * NS_PER_MS, 1);
	double range = log(fmax(figures->maximum_latency * NS_PER_MS, low) / low);
	/* Narrower than a few of the histogram's own, they would show its comb. */
	int count = (int)fmin(BINS, ceil(range * (1 << HISTOGRAM_BITS) / 2) + 1);
	uint64_t bins[BINS] = { 0 }, rank = 0;

	for (uint32_t i = 0; i < latencies->length; rank += latencies->counts[i++]) {
		double place;

		if (!latencies->counts[i])
			continue;
		place = log(fmax((double)histogram_value(latencies, rank + 1), low) / low) / range;
		bins[(int)fmin(range > 0 ? place * count : 0, count - 1)] += latencies->counts[i];
	}
	for (int i = 0; i < count; i++)
		put_real(out, i ? "," : "[", (double)bins[i]);
	fputc(']', out);
}

/* For each bucket: frames, drops, and the mean and the greatest value, over @scale. */
static void put_buckets(const struct page *page, const struct bucket *buckets, double scale)
{
	for (size_t i = 0; i < page->buckets; i++) {
		const struct bucket *bucket = &buckets[i];

		fprintf(page->out, "%s[%u,%u", i ? "," : "[", bucket->completed, bucket->dropped);
		if (bucket->timed) {
			put_real(page->out, ",", bucket->sum / bucket->timed / scale);
			put_real(page->out, ",", bucket->maximum / scale);
		}
		fputc(']', page->out);
	}
	fputc(']', page->out);
}

static void put_charts(const struct page *page)
{
	long limit = ftell(page->out) + CHART_BUDGET;
	const char *joint = "";

	fputs(",\n\"charts\":{", page->out);
	for (size_t i = 0; i < page->shown && ftell(page->out) < limit; i++) {
		const struct process_summary *process = page->entries[i].process;
		const struct stage_series *series = series_of(page->report->series, process->stage);

		if (!series)
			continue;
		fprintf(page->out, "%s\n\"%u\":{\"buckets\":", joint, process->stage);
		put_buckets(page, series->buckets, NS_PER_MS);
		if (series->latencies.length && !figures_are_mostly_untimed(&process->figures)) {
			fputs(",\"bins\":", page->out);
			put_bins(page->out, &series->latencies, &process->figures);
		}
		fputc('}', page->out);
		joint = ",";
	}
	fputc('}', page->out);
}

static int by_trouble(const void *left, const void *right)
{
	const struct figures *a = &(*(const struct stream_summary *const *)left)->figures;
	const struct figures *b = &(*(const struct stream_summary *const *)right)->figures;
	double one = fmax(a->p99_latency, 0), other = fmax(b->p99_latency, 0);

	return (a->dropped < b->dropped) - (a->dropped > b->dropped) ?:
								       (one < other) - (one > other);
}

/* Of too many streams, those with the most drops and then the highest p99. */
static int put_stage_streams(FILE *out, const struct process_summary *process)
{
	const struct stream_summary **list = calloc(process->stream_count + 1, sizeof(*list));

	if (!list)
		return -ENOMEM;
	for (size_t i = 0; i < process->stream_count; i++)
		list[i] = &process->streams[i];
	qsort(list, process->stream_count, sizeof(*list), by_trouble);
	fprintf(out, "\n\"%u\":{\"count\":%zu,\"list\":[", process->stage, process->stream_count);
	for (size_t i = 0; i < MIN(process->stream_count, MAX_STREAMS); i++) {
		struct figures shown = figures_shown(&list[i]->figures);

		put_text(out, i ? ",[" : "[", list[i]->name);
		put_real(out, ",", shown.latency);
		put_real(out, ",", shown.p99_latency);
		put_real(out, ",", shown.fps);
		put_real(out, ",", shown.hides_drops ? NAN : (double)shown.dropped);
		fputc(']', out);
	}
	fputs("]}", out);
	free(list);
	return 0;
}

static int put_streams(const struct page *page)
{
	long limit = ftell(page->out) + STREAM_BUDGET;
	int status = 0;

	fputs(",\n\"streams\":{", page->out);
	for (size_t i = 0; i < page->shown && ftell(page->out) < limit && !status; i++) {
		fputs(i ? "," : "", page->out);
		status = put_stage_streams(page->out, page->entries[i].process);
	}
	fputc('}', page->out);
	return status;
}

static void put_gauges(const struct page *page)
{
	const struct names *names = page->report->names;
	long limit = ftell(page->out) + GAUGE_BUDGET;
	size_t shown = 0, omitted = 0;

	fputs(",\n\"gauges\":[", page->out);
	for (size_t id = 0; id < names->stage_count; id++) {
		const struct stage_series *series = series_of(page->report->series, id);

		if (!series || !(names->stages[id].flags & STAGE_GAUGE))
			continue;
		if (ftell(page->out) >= limit) {
			omitted++;
			continue;
		}
		put_text(page->out,
			 shown++ ? ",\n{\"group\":" : "{\"group\":", names->stages[id].pipeline);
		put_text(page->out, ",\"name\":", names->stages[id].module);
		put_text(page->out, ",\"unit\":", names->stages[id].process);
		fputs(",\"buckets\":", page->out);
		put_buckets(page, series->buckets, 1);
		fputc('}', page->out);
	}
	fprintf(page->out, "],\"omitted_gauges\":%zu", omitted);
}

static void put_paths(const struct page *page)
{
	const struct report *report = page->report;
	struct printer printer = { .out = page->out };
	size_t paths = 0;
	long limit;

	fputs(",\n\"edges\":[", page->out);
	for (size_t i = 0; i < MIN(report->summary->edge_count, MAX_EDGES); i++) {
		const struct edge_summary *edge = &report->summary->edges[i];

		fprintf(page->out, "%s[%u,%u,%d]", i ? "," : "", edge->from.stage, edge->to.stage,
			edge->declared);
	}
	fputs("],\n", page->out);
	limit = ftell(page->out) + PATH_BUDGET;
	enter(&printer, "paths", '[');
	for (; paths < report->summary->path_count && ftell(page->out) < limit; paths++)
		path_json(&printer, &report->summary->paths[paths]);
	leave(&printer, ']');
	fprintf(page->out, ",\"omitted_paths\":%zu,\n", report->summary->path_count - paths);
	limit = ftell(page->out) + JOURNEY_BUDGET;
	enter(&printer, "slowest", '[');
	for (size_t i = 0; i < report->journey_count && ftell(page->out) < limit; i++)
		journey_json(&printer, report, &report->journeys[i]);
	leave(&printer, ']');
}

static void put_outliers(const struct page *page)
{
	const struct summary *summary = page->report->summary;
	size_t count = 0;

	fputs(",\n\"outliers\":[", page->out);
	for (size_t i = 0; i < summary->pipeline_count; i++) {
		const struct pipeline_summary *pipeline = &summary->pipelines[i];

		for (size_t j = 0; j < pipeline->outlier_count; j++) {
			if (findings_cover(summary, pipeline, &pipeline->outliers[j]) ||
			    count++ >= MAX_OUTLIERS)
				continue;
			put_text(page->out, count > 1 ? ",[" : "[", pipeline->name);
			put_text(page->out, ",", pipeline->outliers[j].stream);
			put_text(page->out, ",", pipeline->outliers[j].module);
			put_text(page->out, ",", pipeline->outliers[j].reason);
			fputc(']', page->out);
		}
	}
	fprintf(page->out, "],\"omitted_outliers\":%zu", count - MIN(count, MAX_OUTLIERS));
}

static void put_findings(const struct page *page)
{
	const struct summary *summary = page->report->summary;
	FILE *out = page->out;
	size_t count = 0;

	fputs(",\n\"findings\":[", out);
	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding *finding = &summary->findings[i];
		struct window when = report_finding_window(page->report, finding);

		if (finding->like != i || count++ >= MAX_FINDINGS)
			continue;
		put_text(out, count > 1 ? ",\n{\"headline\":" : "{\"headline\":",
			 headline_of(summary, i, true).text);
		put_text(out, ",\"text\":", finding->text);
		put_text(out, ",\"advice\":", finding->advice);
		put_real(out, ",\"from\":", (double)when.from / NS_PER_MS);
		put_real(out, ",\"to\":", (double)when.to / NS_PER_MS);
		fprintf(out, ",\"fault\":%d,\"chain\":[", finding_is_fault(finding));
		for (size_t j = 0; j < finding->chain_length; j++)
			put_text(out, j ? "," : "", finding->chain[j].module);
		fputs("]}", out);
	}
	fprintf(out, "],\"omitted_findings\":%zu", count - MIN(count, MAX_FINDINGS));
}

static void put_loss(void *out, const char *sentence)
{
	json_string(out, sentence);
	fputc(',', out);
}

/* The list ends with a null, so that every sentence has a comma after it. */
static int put_losses(const struct page *page)
{
	int status;

	fputs(",\n\"losses\":[", page->out);
	status = losses_walk(page->report->summary,
			     &(struct losses_visitor){ .visit = put_loss, .context = page->out });
	fputs("null]", page->out);
	return status;
}

static int put_recording(FILE *out, const struct report *report)
{
	char date[REPORT_DATE_SIZE], warnings[2 * sizeof(report->info->remarks)] = "";
	FILE *memory = fmemopen(warnings, sizeof(warnings) - 1, "w");

	if (!memory)
		return -ENOMEM;
	report_warnings(memory, report->info, report->summary);
	fclose(memory);
	fprintf(out, "{\"events\":%" PRIu64 ",\"duration\":%.13g,\"from\":%.13g,\"bucket\":%.13g",
		report->summary->events, (double)report->duration / NS_PER_MS,
		(double)report->from / NS_PER_MS, ldexp(1, report->series->shift) / NS_PER_MS);
	put_text(out, ",\"started\":", report_date(date, report->info, "%Y-%m-%d %H:%M:%S UTC"));
	put_text(out, ",\"host\":", report->info->host);
	put_text(out, ",\"command\":", report->info->command);
	put_text(out, ",\"trigger\":", report->info->trigger);
	put_text(out, ",\"warnings\":", warnings);
	for_each_figure(figure)
		put_text(out, figure == figure_list ? ",\"figures\":[" : ",", figure->name);
	fputc(']', out);
	return 0;
}

int page_data(FILE *out, const struct report *report)
{
	struct page page = { .out = out, .report = report };
	int status = page_list(&page);

	if (status)
		return status;
	page.buckets = MIN((report->duration >> report->series->shift) + 1, SERIES_BUCKETS);
	status = put_recording(out, report);
	put_rows(&page);
	put_charts(&page);
	status = status ?: put_streams(&page) ?: put_losses(&page);
	put_findings(&page);
	put_outliers(&page);
	put_gauges(&page);
	put_paths(&page);
	fputc('}', out);
	free(page.entries);
	return status;
}
