// SPDX-License-Identifier: MIT
#include "formats/report/what_if_report.h"

#include "analysis/what_if/prediction.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "formats/report/grid.h"

#define HEADING_SIZE 1024

static void heading_add(char *heading, const struct what_if_change *change)
{
	if (change->kind == WHAT_IF_SPEED)
		text_append(heading, HEADING_SIZE, "%s were %g times as fast", change->stage,
			    change->value);
	else if (change->kind == WHAT_IF_TIME)
		text_append(heading, HEADING_SIZE, "%s took %s", change->stage,
			    units_time(change->value).text);
	else
		text_append(heading, HEADING_SIZE, "%s had %g %s", change->stage, change->value,
			    change->value == 1 ? "worker" : "workers");
}

static void print_row(FILE *out, const char *label, const struct output_figures *figures)
{
	fprintf(out, "  %-10s %9s %9s %8.1f%%\n", label, units_number(figures->fps).text,
		isnan(figures->latency) ? "-" : units_time(figures->latency * NS_PER_MS).text,
		100 * figures->dropped_share);
}

static void print_sentences(FILE *out, const char *start, const char *text, const char *end)
{
	char line[sizeof(struct prediction)];

	snprintf(line, sizeof(line), "%s%s%s", start, text, end);
	if (*text)
		text_print_wrapped(out, line, fprintf(out, "  "), 2, REPORT_COLUMNS);
}

void what_if_text(FILE *out, const struct report *report)
{
	const struct prediction *prediction = report->summary->what_if;
	char heading[HEADING_SIZE] = "What if ";

	if (!prediction)
		return;
	for (size_t i = 0; i < prediction->request->count; i++) {
		text_append(heading, sizeof(heading), "%s", i ? ", and " : "");
		heading_add(heading, &prediction->request->changes[i]);
	}
	fprintf(out, "\n%s", report->colour ? STYLE_BOLD : "");
	text_print_wrapped(out, heading, 0, 4, REPORT_COLUMNS);
	fputs(report->colour ? STYLE_PLAIN : "", out);
	if (*prediction->refusal) {
		print_sentences(out, "No prediction. ", prediction->refusal, "");
		return;
	}
	fprintf(out, "  %-10s %9s %9s %9s\n", "", "FPS", "Latency", "Dropped");
	print_row(out, "Recorded", &prediction->recorded);
	print_row(out, "Predicted", &prediction->predicted);
	print_sentences(out, "Then the limit is ", prediction->limit, ".");
	print_sentences(out, "", prediction->remarks, "");
}

static void print_figures(struct printer *printer, const struct output_figures *figures)
{
	print_real(printer, "fps", figures->fps);
	print_real(printer, "latency", figures->latency);
	print_real(printer, "dropped_share", figures->dropped_share);
}

static void print_text(struct printer *printer, const char *name, const char *text)
{
	json_string(item(printer, name), *text ? text : NULL);
}

void what_if_json(struct printer *printer, const struct summary *summary)
{
	const struct prediction *prediction = summary->what_if;

	if (!prediction)
		return;
	enter(printer, "what_if", '{');
	print_figures(printer, &prediction->predicted);
	json_string(item(printer, "bottleneck"), prediction->bottleneck);
	print_text(printer, "limit", prediction->limit);
	print_text(printer, "remarks", prediction->remarks);
	print_text(printer, "refusal", prediction->refusal);
	enter(printer, "recorded", '{');
	print_figures(printer, &prediction->recorded);
	leave(printer, '}');
	leave(printer, '}');
}
