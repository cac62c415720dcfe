// SPDX-License-Identifier: MIT
/* A table goes over its rows twice: to measure the columns, and then to print them. */
#include "formats/report/grid.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "base/util.h"
#include "formats/report/figure.h"
#include "formats/report/rows.h"

#define GUTTER 2
#define INDENT 2
#define SPACING 2
#define BAR_LENGTH 10
/* A stage this busy has little to spare. */
#define NEARLY_FULL 0.85

#define STAGE_HEADING "Stage"
/* Each heading must fit over three columns of times at their narrowest. */
#define OWN_HEADING "Own latency"
#define OVERALL_HEADING "End to end"

struct grid {
	FILE *out;
	bool colour;
	enum figure_place aside; /* which secondary table this is; PLACE_NONE for the main one */
	int label_width;
	int widths[FIGURE_TOTAL]; /* zero for a figure that is not shown */
	unsigned int marks; /* row_marks() of all the rows together */
	int section; /* the last row's: 0 before any, 1 stages, 2 the whole pipeline */
};

static int *width_of(struct grid *grid, const struct figure *figure)
{
	return &grid->widths[figure - figure_list];
}

static void style(const struct grid *grid, const char *code)
{
	if (grid->colour)
		fputs(code, grid->out);
}

static bool grid_shows_cell(const struct grid *grid, const struct figure *figure,
			    const struct row *row)
{
	double value;

	if (!grid->aside)
		return figure->place != PLACE_NONE && figure->place < PLACE_EXCEPTION;
	value = figure_shown(figure, row->figures);
	return figure->place == grid->aside &&
	       (figure->unit == FIGURE_COUNT ? value > 0 : value >= 0);
}

static bool grid_shows_row(const struct grid *grid, const struct row *row)
{
	if (!grid->aside)
		return true;
	for_each_figure(figure)
		if (grid_shows_cell(grid, figure, row))
			return true;
	return false;
}

static void measure_row(void *context, const struct row *row)
{
	struct grid *grid = context;

	if (!grid_shows_row(grid, row))
		return;
	grid->label_width = MAX(grid->label_width, INDENT * row->depth + text_width(row->label));
	grid->marks |= row_marks(row);
	for_each_figure(figure) {
		int *width = width_of(grid, figure);

		if (!row->figures || !grid_shows_cell(grid, figure, row) ||
		    (figure->place == PLACE_OPTIONAL &&
		     isnan(figure_value(figure, row->figures))) ||
		    row_lacks(row, figure))
			continue;
		*width = MAX(*width, (int)strlen(figure->heading));
		*width = MAX(*width, (int)strlen(row_cell(row, figure).text));
	}
}

/* The columns that the figures leave for the labels. */
static int label_room(struct grid *grid)
{
	int room = REPORT_COLUMNS - GUTTER;

	for_each_figure(figure)
		if (*width_of(grid, figure))
			room -= SPACING + *width_of(grid, figure) +
				(figure->unit == FIGURE_SHARE ? 1 + BAR_LENGTH : 0);
	return room;
}

static void grid_fit(struct grid *grid)
{
	for_each_figure(figure)
		if (figure->place == PLACE_SPARE && grid->label_width > label_room(grid))
			*width_of(grid, figure) = 0;
	/*
	 * If optional columns leave no room even for the labels' heading, drop Capacity and Busy.
	 */
	for_each_figure(figure)
		if (figure->place == PLACE_WORK && label_room(grid) < (int)strlen(STAGE_HEADING))
			*width_of(grid, figure) = 0;
	grid->label_width =
		MAX(MIN(grid->label_width, label_room(grid)), (int)strlen(STAGE_HEADING));
}

/* A rule over the columns of times, with @title in the middle. */
static void print_span(struct grid *grid, const char *title)
{
	int start = GUTTER + grid->label_width + SPACING, length = -SPACING, spare;

	for_each_figure(figure) {
		int width = *width_of(grid, figure) ? *width_of(grid, figure) + SPACING : 0;

		if (figure->unit == FIGURE_TIME)
			length += width;
		else if (length < 0)
			start += width;
	}
	spare = MAX(length - (int)strlen(title) - 2, 0);
	fprintf(grid->out, "%*s", start, "");
	style(grid, STYLE_FAINT);
	for (int i = 0; i <= spare; i++)
		if (i == spare / 2)
			fprintf(grid->out, spare ? " %s " : "%s", title);
		else
			fputc('-', grid->out);
	style(grid, STYLE_PLAIN);
	fputc('\n', grid->out);
}

static void print_headings(struct grid *grid)
{
	style(grid, STYLE_BOLD);
	fprintf(grid->out, "%*s%-*s", GUTTER, "", grid->label_width, STAGE_HEADING);
	for_each_figure(figure)
		if (*width_of(grid, figure))
			fprintf(grid->out, "%*s", SPACING + *width_of(grid, figure),
				figure->heading);
	style(grid, STYLE_PLAIN);
	fputc('\n', grid->out);
}

static void start_section(struct grid *grid, const struct row *row)
{
	int section = 1 + row->is_overall;

	if (!grid->aside && section != grid->section)
		print_span(grid, row->is_overall ? OVERALL_HEADING : OWN_HEADING);
	if (!grid->section)
		print_headings(grid);
	grid->section = section;
}

/* ASCII, since a board's console may have nothing else. */
static void print_bar(const struct grid *grid, double share)
{
	int filled = (int)lround(share * BAR_LENGTH);

	fputc(' ', grid->out);
	style(grid, share >= NEARLY_FULL ? STYLE_CAUTION : STYLE_GOOD);
	for (int i = 0; i < BAR_LENGTH; i++) {
		if (i == filled)
			style(grid, STYLE_PLAIN STYLE_FAINT);
		fputc(i < filled ? '#' : '.', grid->out);
	}
	style(grid, STYLE_PLAIN);
}

/* A label too long for its column gets a line to itself, so that no two are cut to look alike. */
static void print_label(const struct grid *grid, const struct row *row)
{
	bool marked = row->is_bottleneck && !row->depth;
	int used = INDENT * row->depth;

	if (row->is_stream)
		style(grid, STYLE_FAINT);
	else if (row->is_bottleneck)
		style(grid, STYLE_ALARM);
	fprintf(grid->out, "%-*s", GUTTER + used, marked ? ">" : "");
	used += text_print_fitted(grid->out, row->label, REPORT_COLUMNS - GUTTER - used);
	if (row->is_stream || row->is_bottleneck)
		style(grid, STYLE_PLAIN);
	if (!row->figures)
		return;
	if (used > grid->label_width)
		fprintf(grid->out, "\n%*s", GUTTER + grid->label_width, "");
	else
		fprintf(grid->out, "%*s", grid->label_width - used, "");
}

static void print_cells(struct grid *grid, const struct row *row)
{
	int spacing = SPACING;

	for_each_figure(figure) {
		double value = figure_shown(figure, row->figures);
		bool is_drop = FIGURE_IS(figure, dropped) && value > 0;
		bool is_pieces = row_counts_pieces(row, figure);

		if (!*width_of(grid, figure) || row_lacks(row, figure))
			continue;
		if (is_drop)
			style(grid, STYLE_CAUTION);
		fprintf(grid->out, "%*s%s", spacing + *width_of(grid, figure),
			row_cell(row, figure).text, is_pieces ? "*" : "");
		spacing = SPACING - is_pieces;
		if (is_drop)
			style(grid, STYLE_PLAIN);
		if (figure->unit == FIGURE_SHARE && !isnan(value))
			print_bar(grid, value);
	}
}

static void print_row(void *context, const struct row *row)
{
	struct grid *grid = context;

	if (!grid_shows_row(grid, row))
		return;
	start_section(grid, row);
	print_label(grid, row);
	if (row->figures)
		print_cells(grid, row);
	fputc('\n', grid->out);
}

static void print_key(struct grid *grid)
{
	style(grid, STYLE_FAINT);
	for_each_figure(figure)
		if (*width_of(grid, figure) && figure->meaning)
			fprintf(grid->out, "  %s: %s.\n", figure->heading, figure->meaning);
	style(grid, STYLE_PLAIN);
	for (int mark = 0; mark < ROW_MARK_COUNT && !grid->aside; mark++)
		if (grid->marks & 1U << mark)
			fprintf(grid->out, "  %s\n", row_mark_keys[mark]);
}

static bool shows_only_ongoing(struct grid *grid)
{
	for_each_figure(figure)
		if (*width_of(grid, figure) && !FIGURE_IS(figure, ongoing))
			return false;
	return true;
}

static void grid_print(struct grid *grid, const struct report *report,
		       const struct pipeline_summary *pipeline)
{
	struct row_visitor visitor = { measure_row, grid, report->streams, grid->aside,
				       report->partial };

	rows_walk(pipeline, &visitor);
	if (grid->aside && (!grid->label_width || (report->brief && shows_only_ongoing(grid))))
		return;
	if (grid->aside)
		fputc('\n', grid->out);
	grid_fit(grid);
	visitor.visit = print_row;
	rows_walk(pipeline, &visitor);
	print_key(grid);
}

void grid_print_main(FILE *out, const struct report *report,
		     const struct pipeline_summary *pipeline)
{
	struct grid grid = { .out = out, .colour = report->colour };

	grid_print(&grid, report, pipeline);
}

void grid_print_exceptions(FILE *out, const struct report *report,
			   const struct pipeline_summary *pipeline)
{
	for (enum figure_place aside = PLACE_EXCEPTION; aside <= PLACE_SPLIT; aside++) {
		struct grid grid = { .out = out, .colour = report->colour, .aside = aside };

		grid_print(&grid, report, pipeline);
	}
}

void grid_print_label(FILE *out, const char *label, int columns)
{
	if (text_width(label) > columns) {
		text_print_fitted(out, label, REPORT_COLUMNS - GUTTER);
		fprintf(out, "\n%*s", GUTTER + columns, "");
	} else {
		fprintf(out, "%*s", columns - text_print_fitted(out, label, columns), "");
	}
}
