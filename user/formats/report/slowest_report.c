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
static void print_stretch(FILE *out, const struct slow_frame *slow_frame, const char *label,
			  int64_t begin, int64_t length, bool placed)
{
	double whole = MAX(slow_frame_latency(slow_frame), 1);
	int from = MIN((int)((double)(begin - slow_frame->begin) / whole * BAR_COLUMNS),
		       BAR_COLUMNS - 1);
	int width = (int)MIN(round((double)length / whole * BAR_COLUMNS), BAR_COLUMNS - from);

	fputs("       ", out);
	fprintf(out, "%*s", LABEL_COLUMNS - text_print_fitted(out, label, LABEL_COLUMNS), "");
	fprintf(out, " %9s %4.0f%%", units_time(length).text, 100 * (double)length / whole);
	for (int i = -1; placed && i < BAR_COLUMNS; i++)
		fputc(i < 0 ? ' ' : i >= from && i < from + MAX(width, 1) ? '#' : '.', out);
	fputc('\n', out);
}

const char *slow_frame_title(char title[SLOW_FRAME_TITLE_SIZE], const struct report *report,
			     const struct slow_frame *slow_frame)
{
	const struct stage_name *stage = &report->names->stages[slow_frame->stage];
	struct frame_name name = frame_name(report->frame_names, slow_frame->stage,
					    slow_frame->stream, slow_frame->key, slow_frame->end);
	bool nested = stage->flags & STAGE_NESTED;

	snprintf(title, SLOW_FRAME_TITLE_SIZE, "%s%s%s of %s, ending at %.3f s",
		 report->names->streams[slow_frame->stream], nested ? "" : ", ",
		 nested ? "" : name.text, stage->pipeline,
		 (double)(slow_frame->end - report->info->start.monotonic) / NS_PER_S);
	return title;
}

static void print_slow_frame(FILE *out, const struct report *report,
			     const struct slow_frame *slow_frame)
{
	const struct names *names = report->names;
	int64_t between = slow_frame_between(slow_frame);
	char line[SLOW_FRAME_TITLE_SIZE + 40], title[SLOW_FRAME_TITLE_SIZE];

	snprintf(line, sizeof(line), "%s: %s", units_time(slow_frame_latency(slow_frame)).text,
		 slow_frame_title(title, report, slow_frame));
	text_print_wrapped(out, line, 5, 7, REPORT_COLUMNS);
	for (const struct slow_frame_hop *hop = slow_frame->hops;
	     hop < slow_frame->hops + slow_frame->hop_count; hop++) {
		const struct stage_name *stage = &names->stages[hop->stage];

		rows_label(line, sizeof(line), stage->module, stage->process);
		print_stretch(out, slow_frame, line, hop->begin, hop->end - hop->begin, true);
	}
	if (between && slow_frame->hop_count)
		print_stretch(out, slow_frame, SLOW_FRAME_BETWEEN, slow_frame->begin, between,
			      false);
}

void slow_frames_text(FILE *out, const struct report *report)
{
	fputs("\nThe slowest frames\n", out);
	for (size_t i = 0; i < report->slow_frame_count; i++) {
		fprintf(out, "%3zu. ", i + 1);
		print_slow_frame(out, report, &report->slow_frames[i]);
	}
}

void slow_frame_json(struct printer *printer, const struct report *report,
		     const struct slow_frame *slow_frame)
{
	const struct names *names = report->names;

	enter(printer, NULL, '{');
	json_string(item(printer, "pipeline_name"), names->stages[slow_frame->stage].pipeline);
	json_string(item(printer, "stream_name"), names->streams[slow_frame->stream]);
	fprintf(item(printer, "frame"), "\"%" PRId64 "\"", slow_frame->key);
	print_time(printer, "end", slow_frame->end - report->info->start.monotonic);
	print_time(printer, "latency", slow_frame_latency(slow_frame));
	print_time(printer, "between_stages", slow_frame_between(slow_frame));
	enter(printer, "path", '[');
	for (const struct slow_frame_hop *hop = slow_frame->hops;
	     hop < slow_frame->hops + slow_frame->hop_count; hop++) {
		enter(printer, NULL, '{');
		json_string(item(printer, "module_name"), names->stages[hop->stage].module);
		json_string(item(printer, "process_name"), names->stages[hop->stage].process);
		print_time(printer, "after", hop->begin - slow_frame->begin);
		print_time(printer, "latency", hop->end - hop->begin);
		leave(printer, '}');
	}
	leave(printer, ']');
	leave(printer, '}');
}

void slow_frames_json(struct printer *printer, const struct report *report)
{
	enter(printer, "slowest_frames", '[');
	for (size_t i = 0; i < report->slow_frame_count; i++)
		slow_frame_json(printer, report, &report->slow_frames[i]);
	leave(printer, ']');
}
