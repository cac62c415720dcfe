// SPDX-License-Identifier: MIT
#include "formats/report/what_if_report.h"

#include "analysis/what_if/prediction.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "formats/report/grid.h"

static void heading_add(char *heading, const struct what_if_change *change)
{
	if (change->kind == WHAT_IF_SPEED)
		text_append(heading, WHAT_IF_TEXT_SIZE, "%s were %g times as fast", change->stage,
			    change->value);
	else if (change->kind == WHAT_IF_TIME)
		text_append(heading, WHAT_IF_TEXT_SIZE, "%s took %s", change->stage,
			    units_time(change->value).text);
	else
		text_append(heading, WHAT_IF_TEXT_SIZE, "%s had %g %s", change->stage,
			    change->value, change->value == 1 ? "worker" : "workers");
}

static struct what_if_row row_of(const char *label, const struct output_figures *figures)
{
	struct what_if_row row = { label, { units_number(figures->fps), { "-" }, { "-" } } };

	if (!isnan(figures->latency))
		row.cells[1] = units_time(figures->latency * NS_PER_MS);
	if (!isnan(figures->dropped_share))
		snprintf(row.cells[2].text, sizeof(row.cells[2].text), "%.1f%%",
			 100 * figures->dropped_share);
	return row;
}

static void sentence_add(struct what_if_words *words, const char *start, const char *text,
			 const char *end)
{
	if (*text)
		text_append(words->sentences[words->sentence_count++], WHAT_IF_TEXT_SIZE, "%s%s%s",
			    start, text, end);
}

struct what_if_words what_if_words(const struct prediction *prediction)
{
	struct what_if_words words = { .heading = "What if " };

	for (size_t i = 0; i < prediction->request->count; i++) {
		text_append(words.heading, sizeof(words.heading), "%s", i ? ", and " : "");
		heading_add(words.heading, &prediction->request->changes[i]);
	}
	if (*prediction->refusal) {
		sentence_add(&words, "No prediction. ", prediction->refusal, "");
		return words;
	}
	words.rows[words.row_count++] = row_of("Recorded", &prediction->recorded);
	words.rows[words.row_count++] = row_of("Predicted", &prediction->predicted);
	sentence_add(&words, "Then the limit is ", prediction->limit, ".");
	sentence_add(&words, "", prediction->remarks, "");
	return words;
}

void what_if_text(FILE *out, const struct report *report)
{
	struct what_if_words words;

	if (!report->summary->what_if)
		return;
	words = what_if_words(report->summary->what_if);
	fprintf(out, "\n%s", report->colour ? STYLE_BOLD : "");
	text_print_wrapped(out, words.heading, 0, 4, REPORT_COLUMNS);
	fputs(report->colour ? STYLE_PLAIN : "", out);
	if (words.row_count)
		fprintf(out, "  %-10s %9s %9s %9s\n", "", "FPS", "Latency", "Dropped");
	for (const struct what_if_row *row = words.rows; row < words.rows + words.row_count; row++)
		fprintf(out, "  %-10s %9s %9s %9s\n", row->label, row->cells[0].text,
			row->cells[1].text, row->cells[2].text);
	for (size_t i = 0; i < words.sentence_count; i++)
		text_print_wrapped(out, words.sentences[i], fprintf(out, "  "), 2, REPORT_COLUMNS);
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
