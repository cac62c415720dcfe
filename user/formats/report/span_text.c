// SPDX-License-Identifier: MIT
#include "formats/report/span_text.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/report/grid.h"

/* With the headings and the key, these fill a screen of 24 lines. */
#define MOST_BY_OWN 9
#define MOST_BY_TOTAL 4
#define FIGURE_COLUMNS 58
#define NAME_COLUMNS (REPORT_COLUMNS - 2 - FIGURE_COLUMNS)
#define MODULE_COLUMNS 16

struct ranked {
	const char *module;
	const struct process_summary *process;
};

struct ranking {
	FILE *out;
	const struct report *report;
	struct ranked *rows;
	size_t count;
	double own; /* of all spans, which is the time of all threads */
	int module_width, name_width; /* the first is zero if there is only one module */
};

static int by_name(const struct ranked *a, const struct ranked *b)
{
	return strverscmp(a->module, b->module) ?: strverscmp(a->process->name, b->process->name);
}

static int by_own(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->process->figures.own_time, a->process->figures.own_time) ?: by_name(a, b);
}

static int by_total(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return COMPARE(b->process->figures.total_time, a->process->figures.total_time) ?:
											 by_own(a, b);
}

bool span_is_ranked(const struct process_summary *process)
{
	return figures_are_used(&process->figures) && !isnan(process->figures.own_time);
}

double spans_own_time(const struct pipeline_summary *pipeline)
{
	double own = 0;

	for (size_t i = 0; i < pipeline->module_count; i++)
		for (size_t j = 0; j < pipeline->modules[i].process_count; j++)
			if (span_is_ranked(&pipeline->modules[i].processes[j]))
				own += pipeline->modules[i].processes[j].figures.own_time;
	return own;
}

static bool ranking_fill(struct ranking *ranking, const struct pipeline_summary *pipeline)
{
	size_t room = 0;

	for (size_t i = 0; i < pipeline->module_count; i++)
		room += pipeline->modules[i].process_count;
	/* The second half of the array is for a copy that is sorted by total time. */
	ranking->rows = calloc(2 * room + 1, sizeof(*ranking->rows));
	for (size_t i = 0; ranking->rows && i < pipeline->module_count; i++) {
		const struct module_summary *module = &pipeline->modules[i];

		for (size_t j = 0; j < module->process_count; j++) {
			const struct process_summary *process = &module->processes[j];

			if (span_is_ranked(process) &&
			    (ranking->report->all || !(process->flags & STAGE_SUMMARY)))
				ranking->rows[ranking->count++] =
					(struct ranked){ module->name, process };
		}
	}
	ranking->own = spans_own_time(pipeline);
	return ranking->rows;
}

static void ranking_widen(struct ranking *ranking, const struct ranked *rows, size_t count,
			  bool has_modules)
{
	int most = ranking->report->all ? INT_MAX : MODULE_COLUMNS;

	for (const struct ranked *row = rows; row < rows + count; row++) {
		ranking->name_width = MAX(ranking->name_width, text_width(row->process->name));
		if (has_modules)
			ranking->module_width =
				MAX(ranking->module_width, MIN(text_width(row->module), most) + 2);
	}
}

static void print_label(const struct ranking *ranking, const char *module, const char *name)
{
	FILE *out = ranking->out;
	int used = 0;

	fputs("  ", out);
	if (ranking->module_width)
		used = text_print_fitted(out, module, ranking->module_width - 2);
	fprintf(out, "%*s", ranking->module_width - used, "");
	used = text_print_fitted(out, name, ranking->name_width);
	fprintf(out, "%*s", ranking->name_width - used, "");
}

static struct units_text time_cell(double ms)
{
	return isnan(ms) ? (struct units_text){ "-" } : units_time(ms * NS_PER_MS);
}

struct units_text span_share(double ms, double own)
{
	double percent = own > 0 ? 100 * ms / own : 0;
	struct units_text cell = { "<1%" };

	if (percent >= 0.5 || percent == 0)
		snprintf(cell.text, sizeof(cell.text), "%.0f%%", fmin(percent, 100));
	return cell;
}

static void print_figures(const struct ranking *ranking, const struct figures *figures)
{
	fprintf(ranking->out, "%9s%5s%10s%5s%11s%9s%9s\n", time_cell(figures->own_time).text,
		span_share(figures->own_time, ranking->own).text,
		time_cell(figures->total_time).text,
		span_share(figures->total_time, ranking->own).text,
		units_count(figures->completed).text, time_cell(figures->latency).text,
		time_cell(figures->maximum_latency).text);
}

static void print_rows(const struct ranking *ranking, const char *title, const struct ranked *rows,
		       size_t count)
{
	bool colour = ranking->report->colour;

	fputs(colour ? STYLE_BOLD : "", ranking->out);
	print_label(ranking, "Process", title);
	fprintf(ranking->out, "%9s%5s%10s%5s%11s%9s%9s%s\n", "Own", "", "Total", "", "Calls",
		"Mean", "Max", colour ? STYLE_PLAIN : "");
	for (const struct ranked *row = rows; row < rows + count; row++) {
		print_label(ranking, row->module, row->process->name);
		print_figures(ranking, &row->process->figures);
	}
}

static void print_rest(const struct ranking *ranking, size_t shown)
{
	double own = 0;

	for (size_t i = shown; i < ranking->count; i++)
		own += ranking->rows[i].process->figures.own_time;
	fprintf(ranking->out,
		"  %s more have %s (%s): 'stagetrace report --all' shows every one.\n",
		units_count(ranking->count - shown).text, time_cell(own).text,
		span_share(own, ranking->own).text);
}

static void ranking_print(struct ranking *ranking, bool has_modules)
{
	bool is_whole = ranking->report->all || ranking->count <= MOST_BY_OWN + MOST_BY_TOTAL + 3;
	size_t shown = is_whole ? ranking->count : MOST_BY_OWN;
	struct ranked *rows = ranking->rows, *totals = rows + ranking->count;

	qsort(rows, ranking->count, sizeof(*rows), by_own);
	ranking->name_width = strlen("By total time");
	ranking->module_width = has_modules ? strlen("Process  ") : 0;
	ranking_widen(ranking, rows, shown, has_modules);
	if (!is_whole) {
		memcpy(totals, rows, ranking->count * sizeof(*rows));
		qsort(totals, ranking->count, sizeof(*totals), by_total);
		ranking_widen(ranking, totals, MOST_BY_TOTAL, has_modules);
	}
	/* With --all, names are not shortened, so that the user can search for one. */
	if (!ranking->report->all)
		ranking->name_width =
			MIN(ranking->name_width, NAME_COLUMNS - ranking->module_width);
	print_rows(ranking, "By own time", rows, shown);
	if (!is_whole) {
		print_rest(ranking, shown);
		fputc('\n', ranking->out);
		print_rows(ranking, "By total time", totals, MOST_BY_TOTAL);
	}
	fprintf(ranking->out,
		"  Own leaves out the spans inside. Shares are of the %s that all threads spent in spans.\n",
		time_cell(ranking->own).text);
}

static bool ranking_has_modules(const struct ranking *ranking)
{
	const char *module = NULL;

	for (const struct ranked *row = ranking->rows; row < ranking->rows + ranking->count;
	     row++) {
		if (module && module != row->module)
			return true;
		module = row->module;
	}
	return false;
}

void span_text(FILE *out, const struct report *report, const struct pipeline_summary *pipeline)
{
	struct ranking ranking = { .out = out, .report = report };

	if (!ranking_fill(&ranking, pipeline))
		fputs("  There is not enough memory to rank the spans.\n", out);
	else if (ranking.count)
		ranking_print(&ranking, ranking_has_modules(&ranking));
	free(ranking.rows);
}
