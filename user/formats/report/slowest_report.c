// SPDX-License-Identifier: MIT
#include "formats/report/slowest_report.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "formats/report/rows.h"

#define LABEL_COLUMNS 44
#define BAR_COLUMNS 30

/* Print one part of a frame's time. With @placed, a bar shows where it lies within the whole. */
static void print_stretch(FILE *out, const struct journey *journey, const char *label,
			  int64_t begin, int64_t length, bool placed)
{
	double whole = MAX(journey_latency(journey), 1);
	int from =
		MIN((int)((double)(begin - journey->begin) / whole * BAR_COLUMNS), BAR_COLUMNS - 1);
	int width = (int)MIN(round((double)length / whole * BAR_COLUMNS), BAR_COLUMNS - from);

	fputs("       ", out);
	fprintf(out, "%*s", LABEL_COLUMNS - text_print_fitted(out, label, LABEL_COLUMNS), "");
	fprintf(out, " %9s %4.0f%%", units_time(length).text, 100 * (double)length / whole);
	for (int i = -1; placed && i < BAR_COLUMNS; i++)
		fputc(i < 0 ? ' ' : i >= from && i < from + MAX(width, 1) ? '#' : '.', out);
	fputc('\n', out);
}

const char *journey_title(char title[JOURNEY_TITLE_SIZE], const struct report *report,
			  const struct journey *journey)
{
	const struct stage_name *stage = &report->names->stages[journey->stage];
	struct frame_name name = frame_name(report->frame_names, journey->stage, journey->stream,
					    journey->key, journey->end);
	bool nested = stage->flags & STAGE_NESTED;

	snprintf(title, JOURNEY_TITLE_SIZE, "%s%s%s of %s, ending at %.3f s",
		 report->names->streams[journey->stream], nested ? "" : ", ",
		 nested ? "" : name.text, stage->pipeline,
		 (double)(journey->end - report->info->start.monotonic) / NS_PER_S);
	return title;
}

static void print_journey(FILE *out, const struct report *report, const struct journey *journey)
{
	const struct names *names = report->names;
	int64_t between = journey_between(journey);
	char line[JOURNEY_TITLE_SIZE + 40], title[JOURNEY_TITLE_SIZE];

	snprintf(line, sizeof(line), "%s: %s", units_time(journey_latency(journey)).text,
		 journey_title(title, report, journey));
	text_print_wrapped(out, line, 5, 7, REPORT_COLUMNS);
	for (const struct journey_step *hop = journey->hops;
	     hop < journey->hops + journey->hop_count; hop++) {
		const struct stage_name *stage = &names->stages[hop->stage];

		rows_label(line, sizeof(line), stage->module, stage->process);
		print_stretch(out, journey, line, hop->begin, hop->end - hop->begin, true);
	}
	if (between && journey->hop_count)
		print_stretch(out, journey, JOURNEY_BETWEEN, journey->begin, between, false);
}

void journeys_text(FILE *out, const struct report *report)
{
	fputs("\nThe slowest frames\n", out);
	for (size_t i = 0; i < report->journey_count; i++) {
		fprintf(out, "%3zu. ", i + 1);
		print_journey(out, report, &report->journeys[i]);
	}
}

void journey_json(struct printer *printer, const struct report *report,
		  const struct journey *journey)
{
	const struct names *names = report->names;

	enter(printer, NULL, '{');
	json_string(item(printer, "pipeline_name"), names->stages[journey->stage].pipeline);
	json_string(item(printer, "stream_name"), names->streams[journey->stream]);
	fprintf(item(printer, "frame"), "\"%" PRId64 "\"", journey->key);
	print_time(printer, "end", journey->end - report->info->start.monotonic);
	print_time(printer, "latency", journey_latency(journey));
	print_time(printer, "between_stages", journey_between(journey));
	enter(printer, "path", '[');
	for (const struct journey_step *hop = journey->hops;
	     hop < journey->hops + journey->hop_count; hop++) {
		enter(printer, NULL, '{');
		json_string(item(printer, "module_name"), names->stages[hop->stage].module);
		json_string(item(printer, "process_name"), names->stages[hop->stage].process);
		print_time(printer, "after", hop->begin - journey->begin);
		print_time(printer, "latency", hop->end - hop->begin);
		leave(printer, '}');
	}
	leave(printer, ']');
	leave(printer, '}');
}

void journeys_json(struct printer *printer, const struct report *report)
{
	enter(printer, "slowest_frames", '[');
	for (size_t i = 0; i < report->journey_count; i++)
		journey_json(printer, report, &report->journeys[i]);
	leave(printer, ']');
}
