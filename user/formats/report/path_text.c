// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/report/figure.h"
#include "formats/report/grid.h"
#include "formats/report/path_report.h"
#include "formats/report/path_rows.h"

#define LABEL_COLUMNS 48
/* No more than 20 parts can each be over SMALL_PART. */
#define LIST_SIZE (21 * (PATH_LABEL_SIZE + 48))
#define MAX_ROWS 6
/* With more paths than this, a path's parts share a line. */
#define MAX_TABULATED 4
/* Unless every row was asked for, parts under this share of the mean are summed up. */
#define SMALL_PART 0.05

static void print_figures(FILE *out, const struct path_row *row)
{
	fputs("  ", out);
	grid_print_label(out, row->label, LABEL_COLUMNS);
	for (int i = 0; i < PATH_CELLS; i++)
		fprintf(out, "%*s", i ? 9 : 10, row->cells[i].text);
	fputc('\n', out);
}

/* With a @list, the part is added to that, and not printed. */
static void print_part(FILE *out, char *list, const char *label, double latency, double whole)
{
	size_t used = list ? strlen(list) : 0;

	if (list) {
		snprintf(list + used, LIST_SIZE - used, "%s%s %s", used ? ", " : "", label,
			 path_time(latency).text);
		return;
	}
	fputs("    ", out);
	fprintf(out, "%*s", LABEL_COLUMNS + 17 - text_print_fitted(out, label, LABEL_COLUMNS + 17),
		"");
	fprintf(out, "%9s", path_time(latency).text);
	if (*path_share(latency, whole).text)
		fprintf(out, "%9s", path_share(latency, whole).text);
	fputc('\n', out);
}

static void print_parts(FILE *out, const struct path_row *row, bool all, bool brief)
{
	char text[LIST_SIZE] = "", *list = brief ? text : NULL;
	double whole = row->sum.figures.latency, rest = 0;
	struct path_line line;
	size_t small = 0;

	for (size_t i = 0; path_row_next_line(row, &i, &line);)
		small += fabs(line.latency) < whole * SMALL_PART;
	for (size_t i = 0; path_row_next_line(row, &i, &line);) {
		if (!all && small > 1 && fabs(line.latency) < whole * SMALL_PART)
			rest += line.latency;
		else
			print_part(out, list, line.label, line.latency, whole);
	}
	if (fabs(rest) > whole / 200)
		print_part(out, list, "(the rest)", rest, whole);
	if (*text)
		text_print_wrapped(out, text, fprintf(out, "    "), 4, REPORT_COLUMNS);
}

static bool is_brief(const struct report *report)
{
	return report_is_folded(report) && report->summary->path_count > MAX_TABULATED;
}

/*
 * Whether the report is brief and all paths have the same remark, which is then printed only once.
 */
static bool shares_remark(const struct report *report)
{
	const struct summary *summary = report->summary;
	char first[PATH_REMARK_SIZE], other[PATH_REMARK_SIZE];

	path_remark(first, summary->paths);
	for (size_t i = 1; is_brief(report) && i < summary->path_count; i++)
		if (strcmp(first, path_remark(other, &summary->paths[i])) != 0)
			return false;
	return is_brief(report);
}

struct path_printer {
	FILE *out;
	const struct report *report;
	size_t rows, paths; /* printed so far */
};

static bool print_row(void *context, const struct path_row *row)
{
	struct path_printer *printer = context;
	const struct report *report = printer->report;
	char remark[PATH_REMARK_SIZE];
	FILE *out = printer->out;

	print_figures(out, row);
	if (!figures_are_mostly_untimed(&row->sum.figures))
		print_parts(out, row, report->all, is_brief(report));
	if (*path_remark(remark, &row->sum) && !shares_remark(report))
		text_print_wrapped(out, remark, fprintf(out, "    "), 4, REPORT_COLUMNS);
	printer->paths += 1 + row->others;
	return ++printer->rows < MAX_ROWS || !report_is_folded(report);
}

void paths_text(FILE *out, const struct report *report)
{
	const struct summary *summary = report->summary;
	struct path_printer printer = { .out = out, .report = report };
	char remark[PATH_REMARK_SIZE];

	if (!summary->path_count)
		return;
	fprintf(out, "\n%s%-*s%10s%9s%9s%9s%9s%s\n", report->colour ? STYLE_BOLD : "",
		LABEL_COLUMNS + 2, "Paths, from source to final sink", "Frames", "Dropped", "Mean",
		"p99", "Max", report->colour ? STYLE_PLAIN : "");
	path_rows_walk(report, print_row, &printer);
	if (shares_remark(report) && *path_remark(remark, summary->paths))
		text_print_wrapped(out, remark, fprintf(out, "  Of each: "), 4, REPORT_COLUMNS);
	if (printer.paths < summary->path_count)
		fprintf(out, "  And %zu more, which --all shows.\n",
			summary->path_count - printer.paths);
	else if (printer.rows < summary->path_count)
		fputs("  STREAM +N: it and N like it, which --all shows. The p99 and the maximum are the worst.\n",
		      out);
}
