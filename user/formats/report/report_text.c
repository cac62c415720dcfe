// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/report/findings_text.h"
#include "formats/report/fold.h"
#include "formats/report/gauge_text.h"
#include "formats/report/grid.h"
#include "formats/report/slowest_report.h"
#include "formats/report/path_report.h"
#include "formats/report/span_text.h"
#include "formats/report/what_if_report.h"
#include "formats/report/stack_text.h"

/* The most for a gauge's name, and for its unit. */
#define GAUGE_COLUMNS 30
/* Without --all, show only this many of another producer's counters. There may be thousands. */
#define MOST_COUNTERS 20

static const char *styled(const struct report *report, const char *code)
{
	return report->colour ? code : "";
}

static void print_recording(FILE *out, const struct report *report)
{
	const struct trace_info *info = report->info;
	char date[REPORT_DATE_SIZE];
	int column;

	column =
		fprintf(out, "%s event%s in %s", units_count(report->summary->events).text,
			report->summary->events == 1 ? "" : "s", units_time(report->duration).text);
	if (report_date(date, info, "%Y-%m-%d %H:%M:%S UTC"))
		column += fprintf(out, ", recorded %s", date);
	if (*info->host) {
		column += fprintf(out, " on ");
		text_print_fitted(out, info->host, REPORT_COLUMNS - column);
	}
	fputc('\n', out);
	if (report->windowed)
		fprintf(out, "Window: from %s to %s of %s\n",
			report->from ? units_time(report->from).text : "the start",
			units_time(report->from + report->duration).text,
			units_time(info->end.monotonic - info->start.monotonic).text);
	if (*info->command) {
		text_print_fitted(out, info->command, REPORT_COLUMNS - fprintf(out, "Command: "));
		fputc('\n', out);
	}
	if (*info->trigger)
		text_print_wrapped(out, info->trigger, fprintf(out, "Trigger: "), 2,
				   REPORT_COLUMNS);
}

static void print_readings(FILE *out, const struct gauge_summary *gauge)
{
	struct gauge_text text = gauge_text(gauge);

	for (size_t i = 0; i < ARRAY_SIZE(text.readings); i++)
		fprintf(out, "%9s", text.readings[i].text);
	fputs("  ", out);
	text_print_fitted(out, text.unit, GAUGE_COLUMNS);
}

static void print_gauges(FILE *out, const struct report *report,
			 const struct pipeline_summary *pipeline)
{
	const struct gauge_summary *gauge, *end = pipeline->gauges + pipeline->gauge_count;
	size_t hidden = 0;
	int width = strlen("Gauge");

	if (!report->all && pipeline_is_nested(pipeline) && pipeline->gauge_count > MOST_COUNTERS)
		hidden = pipeline->gauge_count - MOST_COUNTERS;
	end -= hidden;
	for (gauge = pipeline->gauges; gauge < end; gauge++)
		width = MIN(MAX(width, text_width(gauge->name)), GAUGE_COLUMNS);
	fprintf(out, "\n%s  %-*s%9s%9s%9s%9s  Unit%s\n", styled(report, STYLE_BOLD), width, "Gauge",
		"Mean", "Min", "Max", "Last", styled(report, STYLE_PLAIN));
	for (gauge = pipeline->gauges; gauge < end; gauge++) {
		fputs("  ", out);
		fprintf(out, "%*s", width - text_print_fitted(out, gauge->name, width), "");
		print_readings(out, gauge);
		fputc('\n', out);
	}
	if (hidden)
		fprintf(out, "  %s more: 'stagetrace report --all' shows every one.\n",
			units_count(hidden).text);
}

static bool has_stages(const struct pipeline_summary *pipeline)
{
	return pipeline->module_count || pipeline->overall;
}

static void print_pipeline(FILE *out, const struct report *report,
			   const struct pipeline_summary *pipeline)
{
	bool nested = pipeline_is_nested(pipeline);
	const char *title = nested		 ? "What took the time in " :
			    has_stages(pipeline) ? "Pipeline " :
						   "Samples of ";

	fprintf(out, "\n%s", styled(report, STYLE_BOLD));
	text_print_fitted(out, pipeline->name, REPORT_COLUMNS - fprintf(out, "%s", title));
	fprintf(out, "%s\n", styled(report, STYLE_PLAIN));
	if (nested)
		span_text(out, report, pipeline);
	if (!nested || report->streams)
		grid_print_main(out, report, pipeline);
	grid_print_exceptions(out, report, pipeline);
	if (pipeline->gauge_count)
		print_gauges(out, report, pipeline);
}

/*
 * Print the pipelines that have stages, then those with only gauges. Returns whether there were any
 * of the latter.
 */
static bool print_pipelines(FILE *out, const struct report *report,
			    const struct pipeline_summary *pipelines, size_t count)
{
	bool has_samples = false;

	for (size_t i = 0; i < count; i++)
		if (has_stages(&pipelines[i]))
			print_pipeline(out, report, &pipelines[i]);
	for (size_t i = 0; i < count; i++)
		if (!has_stages(&pipelines[i]) && pipelines[i].gauge_count) {
			print_pipeline(out, report, &pipelines[i]);
			has_samples = true;
		}
	return has_samples;
}

static void print_fold_key(FILE *out, const struct report *report, const struct fold *fold)
{
	if (!fold->has_bins && !fold->has_similar)
		return;
	fprintf(out, "\n%sRows are folded: 'stagetrace report --all' shows every one.\n",
		styled(report, STYLE_FAINT));
	if (fold->has_bins)
		fputs("  " FOLD_BINS_KEY "\n", out);
	if (fold->has_similar)
		fputs("  " FOLD_SIMILAR_KEY "\n", out);
	fputs(styled(report, STYLE_PLAIN), out);
}

static bool print_tables(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	struct fold fold = { 0 };
	bool has_samples;

	if (!report_is_folded(report) || fold_make(&fold, summary)) {
		has_samples =
			print_pipelines(out, report, summary->pipelines, summary->pipeline_count);
	} else {
		struct report folded = *report;

		folded.brief = fold.has_similar;
		has_samples = print_pipelines(out, &folded, fold.pipelines, fold.pipeline_count);
		print_fold_key(out, report, &fold);
	}
	fold_release(&fold);
	return has_samples;
}

/*
 * Whether the trace has only another producer's nested spans. The ranking of those is more useful
 * than any finding, so the findings are then omitted.
 */
static bool is_all_nested(const struct summary *summary)
{
	for (size_t i = 0; i < summary->pipeline_count; i++)
		if (has_stages(&summary->pipelines[i]) &&
		    !pipeline_is_nested(&summary->pipelines[i]))
			return false;
	return true;
}

void report_text(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	bool has_samples;

	print_recording(out, report);
	if ((summary->events || report_has_streams(summary)) && !is_all_nested(summary))
		findings_text(out, report);
	what_if_text(out, report);
	has_samples = print_tables(out, report);
	paths_text(out, report);
	stack_text(out, report);
	if (report->slow_frame_count)
		slow_frames_text(out, report);
	if (!summary->events && (!has_samples || *report->info->command)) {
		fputc('\n', out);
		text_print_wrapped(out, report_why_empty(report), 0, 0, REPORT_COLUMNS);
	}
	/* Warnings come last, so that they are still on the screen after a long report. */
	if (report_lacks_events(report)) {
		fprintf(out, "\n%s", styled(report, STYLE_CAUTION));
		report_losses(out, "Warning: ", report->info, summary);
		fputs(styled(report, STYLE_PLAIN), out);
	}
}
