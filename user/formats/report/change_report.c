// SPDX-License-Identifier: MIT
#include "formats/report/change_report.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "formats/report/printer.h"
#include "formats/report/report.h"
#include "formats/report/rows.h"
#include "formats/report/stack_json.h"
#include "formats/report/stack_text.h"

#define LABEL_COLUMNS 23

static const char *const fault_names[] = { "latency", "rate", "drops", "gone" };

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

static void print_change(FILE *out, const struct change *change)
{
	char label[2 * NAMES_MAX_LENGTH + 2];

	rows_label(label, sizeof(label), change->module, change->process);
	fputs(change->faults ? "! " : "  ", out);
	if (text_width(label) > LABEL_COLUMNS) {
		text_print_fitted(out, label, REPORT_COLUMNS - 2);
		fprintf(out, "\n%*s", LABEL_COLUMNS + 2, "");
	} else {
		fprintf(out, "%*s", LABEL_COLUMNS - text_print_fitted(out, label, LABEL_COLUMNS),
			"");
	}
	print_side(out, "before", change->before);
	fprintf(out, "%*s", LABEL_COLUMNS + 2, "");
	print_side(out, "after", change->after);
	if (change->before && change->after)
		print_difference(out, change);
	stack_text_growth(out, &change->growth, 4);
}

static void print_faults(FILE *out, const struct change *change)
{
	static const char *const phrases[] = { "takes longer", "delivers fewer frames a second",
					       "drops more frames", "has no frames any more" };
	char label[2 * NAMES_MAX_LENGTH + 2];
	const char *joint = " ";

	rows_label(label, sizeof(label), change->module, change->process);
	fputs("  ", out);
	text_print(out, label);
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++) {
		if (change->faults >> i & 1) {
			fprintf(out, "%s%s", joint, phrases[i]);
			joint = ", and ";
		}
	}
	fputs(".\n", out);
}

static void print_slight(FILE *out, const struct change *change)
{
	char label[2 * NAMES_MAX_LENGTH + 2];

	rows_label(label, sizeof(label), change->module, change->process);
	fputs("Slower, but by too little time to count: ", out);
	text_print(out, label);
	fputs(".\n", out);
}

void changes_text(FILE *out, const struct changes *changes, double percent)
{
	const struct change *change, *end = changes->list + changes->count;
	size_t faulty = 0, unjudged = 0, judged = 0;

	for (change = changes->list; change < end; change++) {
		if (change == changes->list || strcmp(change->pipeline, change[-1].pipeline) != 0) {
			fputs(change == changes->list ? "Pipeline " : "\nPipeline ", out);
			text_print_fitted(out, change->pipeline, REPORT_COLUMNS - 10);
			fprintf(out, "\n  %-*s %9s %9s %9s %9s %10s %10s\n", LABEL_COLUMNS + 7,
				"Stage", "Mean", "p50", "p99", "FPS", "Frames", "Dropped");
		}
		print_change(out, change);
		faulty += !!change->faults;
		judged += change->judged;
		unjudged += !change->judged && change->before && change->after &&
			    !isnan(change->before->latency + change->after->latency);
	}
	if (!faulty && !judged) {
		fputs("\nNothing was judged: no stage has enough frames in both traces.\n", out);
		return;
	}
	fprintf(out,
		faulty ? "\nWorse by over %g%%, and by more than the noise:\n" :
			 "\nNo stage is worse by over %g%% and by more than the noise.\n",
		percent);
	for (change = changes->list; change < end; change++)
		if (change->faults)
			print_faults(out, change);
	for (change = changes->list; change < end; change++)
		if (change->slight)
			print_slight(out, change);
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

static void print_stage(struct printer *printer, const struct change *change)
{
	enter(printer, NULL, '{');
	json_string(item(printer, "pipeline_name"), change->pipeline);
	json_string(item(printer, "module_name"), change->module);
	json_string(item(printer, "process_name"), change->process);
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

void changes_json(FILE *out, const struct changes *changes, double percent)
{
	struct printer printer = { .out = out };

	enter(&printer, NULL, '{');
	print_real(&printer, "threshold_percent", percent);
	enter(&printer, "stages", '[');
	for (size_t i = 0; i < changes->count; i++)
		print_stage(&printer, &changes->list[i]);
	leave(&printer, ']');
	leave(&printer, '}');
	fputc('\n', out);
}
