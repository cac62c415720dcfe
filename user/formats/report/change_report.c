// SPDX-License-Identifier: MIT
#include "formats/report/change_report.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "formats/report/grid.h"
#include "formats/report/headline.h"
#include "formats/report/path_report.h"
#include "formats/report/printer.h"
#include "formats/report/report.h"
#include "formats/report/rows.h"
#include "formats/report/stack_json.h"
#include "formats/report/stack_text.h"

#define LABEL_COLUMNS 23
#define LABEL_SIZE (5 * (NAMES_MAX_LENGTH + 4))
/* With more paths than this, only those that got worse have a row. */
#define MAX_PATH_ROWS 8
/* Of another producer's spans, those that got worse have a row, and this many by own time. */
#define MAX_SPAN_ROWS 16

static const char *const fault_names[] = { "latency", "rate", "drops", "gone", "tail" };
static const char *const finding_states[] = {
	[FINDING_IS_NEW] = "new", [FINDING_IS_LONGER] = "longer", [FINDING_IS_GONE] = "gone"
};

static const struct column {
	const char *name;
	size_t offset;
	bool is_time;
} columns[] = {
	{ "latency", offsetof(struct figures, latency), true },
	{ "p50_latency", offsetof(struct figures, p50_latency), true },
	{ "p99_latency", offsetof(struct figures, p99_latency), true },
	{ "fps", offsetof(struct figures, fps), false },
};

static double value_of(const struct column *column, const struct figures *figures)
{
	return figures ? *(const double *)((const char *)figures + column->offset) : NAN;
}

static double percent_of(const struct column *column, const struct change *change)
{
	return 100 * (value_of(column, change->after) / value_of(column, change->before) - 1);
}

static void print_cell(FILE *out, const struct column *column, const struct figures *figures)
{
	double value = value_of(column, figures);

	if (isnan(value))
		fprintf(out, " %9s", "-");
	else
		fprintf(out, " %9s",
			column->is_time ? units_time(value * NS_PER_MS).text :
					  units_number(value).text);
}

static void print_side(FILE *out, const char *side, const struct figures *figures)
{
	fprintf(out, " %-6s", side);
	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++)
		print_cell(out, column, figures);
	fprintf(out, " %10s %10s\n", figures ? units_count(figures->completed).text : "-",
		figures && !figures->hides_drops ? units_count(figures->dropped).text : "-");
}

static void print_difference(FILE *out, const struct change *change)
{
	fprintf(out, "%*s %-6s", LABEL_COLUMNS + 2, "", "change");
	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++) {
		double percent = percent_of(column, change);

		if (isfinite(percent))
			fprintf(out, fabs(percent) < 1000 ? " %+8.1f%%" : " %+8.0f%%", percent);
		else
			fprintf(out, " %9s", "-");
	}
	fprintf(out, " %+10" PRId64,
		(int64_t)(change->after->completed - change->before->completed));
	if (change->before->hides_drops || change->after->hides_drops)
		fprintf(out, " %10s\n", "-");
	else
		fprintf(out, " %+10" PRId64 "\n",
			(int64_t)(change->after->dropped - change->before->dropped));
}

static void change_label(char label[LABEL_SIZE], const struct change *change)
{
	const struct path_summary *path = change->path;

	if (path)
		snprintf(label, LABEL_SIZE, "%s: %s -> %s",
			 *path->stream ? path->stream : "(unnamed)", path->from.module,
			 path->to.module);
	else
		rows_label(label, LABEL_SIZE, change->module, change->process);
}

static void print_change(FILE *out, const struct change *change)
{
	char label[LABEL_SIZE];

	change_label(label, change);
	fputs(change->faults ? "! " : "  ", out);
	grid_print_label(out, label, LABEL_COLUMNS);
	print_side(out, "before", change->before);
	fprintf(out, "%*s", LABEL_COLUMNS + 2, "");
	print_side(out, "after", change->after);
	if (change->before && change->after)
		print_difference(out, change);
	stack_text_growth(out, &change->growth, 4);
}

static void print_grown_part(FILE *out, const struct change *change)
{
	const struct stage_label *stage = path_part_stage(change->grown_part);
	char label[LABEL_SIZE];

	rows_label(label, sizeof(label), stage->module, stage->process);
	fprintf(out, " (%s more %s ", units_time(change->part_growth * NS_PER_MS).text,
		change->grown_part->label.module ? "in" : "before");
	text_print(out, label);
	fputc(')', out);
}

static void print_faults(FILE *out, const struct change *change)
{
	static const char *const phrases[] = { "takes longer", "delivers fewer frames a second",
					       "drops more frames", "has no frames any more",
					       "takes longer over its slowest frames" };
	const char *joint = " ";
	char label[LABEL_SIZE];

	change_label(label, change);
	fputs(change->path ? "  The path " : "  ", out);
	text_print(out, label);
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++) {
		if (!(change->faults >> i & 1))
			continue;
		fprintf(out, "%s%s", joint, phrases[i]);
		joint = ", and ";
		if (1U << i == CHANGE_LATENCY && change->grown_part)
			print_grown_part(out, change);
	}
	fputs(".\n", out);
}

static void print_finding_line(FILE *out, const char *start, const struct finding_change *change)
{
	static const char *const words[] = { [FINDING_IS_NEW] = "New. ",
					     [FINDING_IS_LONGER] = "Longer. ",
					     [FINDING_IS_GONE] = "Gone. " };

	text_print_wrapped(out, headline_of(change->summary, change->index, false).text,
			   fprintf(out, "%s%s", start, words[change->how]), 4, REPORT_COLUMNS);
}

static void print_heading(FILE *out, const char *subject)
{
	fprintf(out, "\n  %-*s %9s %9s %9s %9s %10s %10s\n", LABEL_COLUMNS + 7, subject, "Mean",
		"p50", "p99", "FPS", "Frames", "Dropped");
}

/* The greater of its two own times, or NaN if it is no nested span. */
static double change_own_time(const struct change *change)
{
	return fmax(change->before ? change->before->own_time : NAN,
		    change->after ? change->after->own_time : NAN);
}

/* The greatest own time of the spans that get no row for it, or -1 if there are none. */
static double spans_cutoff(const struct changes *changes)
{
	double times[MAX_SPAN_ROWS + 1]; /* the greatest first */

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		times[i] = -1;
	for (size_t i = 0; i < changes->stage_count; i++) {
		double time = change_own_time(&changes->list[i]);

		for (int at = MAX_SPAN_ROWS; at >= 0 && times[at] < time; at--) {
			times[MIN(at + 1, MAX_SPAN_ROWS)] = times[at];
			times[at] = time;
		}
	}
	return times[MAX_SPAN_ROWS];
}

static void print_stages(FILE *out, const struct changes *changes)
{
	const struct change *last = NULL, *end = changes->list + changes->stage_count;
	double cutoff = spans_cutoff(changes);
	size_t hidden = 0;

	for (const struct change *change = changes->list; change < end; change++) {
		if (!change->faults && change_own_time(change) <= cutoff) {
			hidden++;
			continue;
		}
		if (!last || strcmp(change->pipeline, last->pipeline) != 0) {
			fputs(last ? "\nPipeline " : "Pipeline ", out);
			text_print_fitted(out, change->pipeline, REPORT_COLUMNS - 10);
			print_heading(out, "Stage");
		}
		print_change(out, change);
		last = change;
	}
	if (hidden)
		fprintf(out,
			"  Spans that took less time, are no worse, and are only in the JSON: %zu.\n",
			hidden);
}

static void print_tables(FILE *out, const struct changes *changes)
{
	const struct change *paths = changes->list + changes->stage_count, *change = paths;
	size_t path_count = changes->count - changes->stage_count, shown = 0;

	print_stages(out, changes);
	for (; change < paths + path_count; change++) {
		if (path_count > MAX_PATH_ROWS && !change->faults)
			continue;
		if (!shown++) {
			fputs("\nPaths, from source to final sink", out);
			print_heading(out, "Path");
		}
		print_change(out, change);
	}
	if (shown < path_count)
		fprintf(out, "%sPaths that are no worse, and only in the JSON: %zu.\n",
			shown ? "  " : "\n", path_count - shown);
	if (changes->finding_count)
		fputs("\nFindings\n", out);
	for (size_t i = 0; i < changes->finding_count; i++)
		print_finding_line(out, changes->findings[i].is_worse ? "! " : "  ",
				   &changes->findings[i]);
}

static void print_slight(FILE *out, const struct changes *changes)
{
	char text[1024] = "", label[LABEL_SIZE];
	size_t count = 0, named = 0;

	for (const struct change *change = changes->list; change < changes->list + changes->count;
	     change++) {
		if (!change->slight)
			continue;
		change_label(label, change);
		if (strlen(text) + strlen(label) < sizeof(text) / 2)
			text_append(text, sizeof(text), "%s%s", named++ ? ", " : "", label);
		count++;
	}
	if (count > named)
		text_append(text, sizeof(text), " and %zu more", count - named);
	text_append(text, sizeof(text), ".");
	if (count)
		text_print_wrapped(out, text,
				   fprintf(out, "Slower, but by no more than a rerun may differ: "),
				   2, REPORT_COLUMNS);
}

void changes_text(FILE *out, const struct changes *changes, double percent)
{
	bool is_worse = changes_are_worse(changes);
	size_t unjudged = 0;

	print_tables(out, changes);
	if (!is_worse && !changes_are_judged(changes)) {
		fputs("\nNothing was judged: no stage has enough frames in both traces.\n", out);
		return;
	}
	fprintf(out,
		is_worse ?
			"\nWorse by over %g%%, and by more than the noise:\n" :
			"\nNo stage is worse by over %g%% and by more than the noise, nor is a path.\n",
		percent);
	for (size_t i = 0; i < changes->finding_count; i++)
		if (changes->findings[i].is_worse)
			print_finding_line(out, "  ", &changes->findings[i]);
	for (const struct change *change = changes->list; change < changes->list + changes->count;
	     change++) {
		if (change->faults)
			print_faults(out, change);
		unjudged += !change->path && !change->judged && change->before && change->after &&
			    !isnan(change->before->latency + change->after->latency);
	}
	print_slight(out, changes);
	if (unjudged)
		fprintf(out, "Stages with too few frames to tell a change from noise: %zu.\n",
			unjudged);
}

static void print_figures(struct printer *printer, const char *name, const struct figures *figures)
{
	if (!figures) {
		fputs("null", item(printer, name));
		return;
	}
	enter(printer, name, '{');
	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++)
		print_real(printer, column->name, value_of(column, figures));
	print_count(printer, "completed", figures->completed);
	print_real(printer, "dropped", figures->hides_drops ? NAN : (double)figures->dropped);
	leave(printer, '}');
}

static void print_place(struct printer *printer, const char *name, const struct stage_label *label)
{
	enter(printer, name, '{');
	stage_label_json(printer, label);
	leave(printer, '}');
}

static void print_row(struct printer *printer, const struct change *change)
{
	enter(printer, NULL, '{');
	if (change->path) {
		json_string(item(printer, "stream_name"), change->path->stream);
		print_place(printer, "from", &change->path->from);
		print_place(printer, "to", &change->path->to);
		if (change->grown_part)
			print_place(printer, "grew_at", path_part_stage(change->grown_part));
		else
			fputs("null", item(printer, "grew_at"));
	} else {
		stage_label_json(printer, &(struct stage_label){ change->pipeline, change->module,
								 change->process });
	}
	print_figures(printer, "before", change->before);
	print_figures(printer, "after", change->after);
	enter(printer, "change_percent", '{');
	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++)
		print_real(printer, column->name, percent_of(column, change));
	leave(printer, '}');
	fputs(change->judged ? "true" : "false", item(printer, "judged"));
	enter(printer, "worse", '[');
	for (size_t i = 0; i < ARRAY_SIZE(fault_names); i++)
		if (change->faults >> i & 1)
			json_string(item(printer, NULL), fault_names[i]);
	leave(printer, ']');
	stack_json_growth(printer, &change->growth);
	leave(printer, '}');
}

static void print_finding(struct printer *printer, const struct finding_change *change)
{
	const struct finding *finding = &change->summary->findings[change->index];

	enter(printer, NULL, '{');
	json_string(item(printer, "change"), finding_states[change->how]);
	fputs(change->is_worse ? "true" : "false", item(printer, "worse"));
	json_string(item(printer, "kind"), finding_kind_name(finding->kind));
	json_string(item(printer, "cause"), finding->cause);
	json_string(item(printer, "pipeline_name"), finding->place.pipeline);
	json_string(item(printer, "module_name"), finding->place.module);
	json_string(item(printer, "stream_name"), finding->stream);
	json_string(item(printer, "text"), finding->text);
	leave(printer, '}');
}

void changes_json(FILE *out, const struct changes *changes, double percent)
{
	struct printer printer = { .out = out };

	enter(&printer, NULL, '{');
	print_real(&printer, "threshold_percent", percent);
	enter(&printer, "stages", '[');
	for (size_t i = 0; i < changes->stage_count; i++)
		print_row(&printer, &changes->list[i]);
	leave(&printer, ']');
	enter(&printer, "paths", '[');
	for (size_t i = changes->stage_count; i < changes->count; i++)
		print_row(&printer, &changes->list[i]);
	leave(&printer, ']');
	enter(&printer, "findings", '[');
	for (size_t i = 0; i < changes->finding_count; i++)
		print_finding(&printer, &changes->findings[i]);
	leave(&printer, ']');
	leave(&printer, '}');
	fputc('\n', out);
}
