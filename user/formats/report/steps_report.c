// SPDX-License-Identifier: MIT
#include "formats/report/steps_report.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "formats/json.h"
#include "formats/report/printer.h"
#include "formats/report/report.h"

#define SLOWEST 5
/* The text lists so many iterations of a pipeline; JSON and CSV have them all. */
#define LISTED 50

static const struct {
	const char *name, *heading;
} columns[STEP_FIGURE_COUNT] = {
	{ "iteration_time", "Time" }, { "fp_to_bp", "FP to BP" }, { "refresh", "Refresh" },
	{ "data_wait", "Data wait" }, { "reduce", "Reduce" },
};

static const struct {
	const char *name, *heading;
	unsigned int percent; /* the nearest rank */
} statistics[] = {
	{ "mean", "Mean", 0 }, { "minimum", "Min", 0 },	  { "p50", "p50", 50 },
	{ "p99", "p99", 99 },  { "maximum", "Max", 100 },
};

/* The statistics of one pipeline's steps, and its slowest steps. */
struct step_stats {
	const struct step *first;
	size_t count;
	double values[ARRAY_SIZE(statistics)][STEP_FIGURE_COUNT];
	const struct step *slowest[SLOWEST];
	size_t slowest_count;
};

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static void stats_column(struct step_stats *stats, int column, double *values)
{
	size_t count = 0;
	double sum = 0;

	for (const struct step *step = stats->first; step < stats->first + stats->count; step++)
		if (!isnan(step->figures[column]))
			sum += values[count++] = step->figures[column];
	qsort(values, count, sizeof(*values), by_value);
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		size_t rank = MAX(((uint64_t)count * statistics[i].percent + 99) / 100, 1U);

		stats->values[i][column] = count ? values[rank - 1] : NAN;
	}
	stats->values[0][column] = count ? sum / (double)count : NAN;
}

static void stats_rank(struct step_stats *stats, const struct step *step)
{
	size_t place = stats->slowest_count;

	stats->slowest_count += place < SLOWEST;
	for (; place && stats->slowest[place - 1]->figures[STEP_ITERATION_TIME] <
				step->figures[STEP_ITERATION_TIME];
	     place--)
		if (place < SLOWEST)
			stats->slowest[place] = stats->slowest[place - 1];
	if (place < SLOWEST)
		stats->slowest[place] = step;
}

/* Summarize the pipeline whose first step is at @index. */
static int stats_make(struct step_stats *stats, const struct steps *steps, size_t index)
{
	const struct step *first = &steps->list[index];
	double *values;

	*stats = (struct step_stats){ .first = first };
	while (index + stats->count < steps->count &&
	       first[stats->count].pipeline == first->pipeline)
		stats_rank(stats, &first[stats->count++]);
	values = calloc(stats->count + 1, sizeof(*values));
	if (!values)
		return -ENOMEM;
	for (int column = 0; column < STEP_FIGURE_COUNT; column++)
		stats_column(stats, column, values);
	free(values);
	return 0;
}

static void print_cells(FILE *out, const double *figures)
{
	for (int i = 0; i < STEP_FIGURE_COUNT; i++)
		fprintf(out, " %10s",
			isnan(figures[i]) ? "-" : units_time(figures[i] * NS_PER_MS).text);
	fputc('\n', out);
}

static void print_step(FILE *out, const struct step *step, int64_t start)
{
	fprintf(out, "  %9" PRIu64 " %10.3f s", step->iteration,
		(double)(step->end - start) / NS_PER_S);
	print_cells(out, step->figures);
}

static void print_heading(FILE *out, const char *first, const char *second)
{
	fprintf(out, "  %9s %12s", first, second);
	for (int i = 0; i < STEP_FIGURE_COUNT; i++)
		fprintf(out, " %10s", columns[i].heading);
	fputc('\n', out);
}

static void print_stats(FILE *out, const struct step_stats *stats, int64_t start)
{
	fputs("Pipeline ", out);
	text_print_fitted(out, stats->first->pipeline, REPORT_COLUMNS - 40);
	fprintf(out, ": %s iteration%s\n", units_count(stats->count).text,
		stats->count == 1 ? "" : "s");
	print_heading(out, "Iteration", "Ends at");
	for (size_t i = 0; i < MIN(stats->count, LISTED); i++)
		print_step(out, &stats->first[i], start);
	if (stats->count > LISTED)
		fprintf(out, "  ... and %s more, which --format csv lists.\n",
			units_count(stats->count - LISTED).text);
	if (stats->count == 1)
		return;
	fputs("\nSummary\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		fprintf(out, "  %9s %12s", statistics[i].heading, "");
		print_cells(out, stats->values[i]);
	}
	fputs("\nThe slowest\n", out);
	for (size_t i = 0; i < stats->slowest_count; i++)
		print_step(out, stats->slowest[i], start);
}

int steps_text(FILE *out, const struct steps *steps, int64_t start)
{
	struct step_stats stats;

	for (size_t i = 0; i < steps->count; i += stats.count) {
		if (stats_make(&stats, steps, i))
			return -ENOMEM;
		fputs(i ? "\n" : "", out);
		print_stats(out, &stats, start);
	}
	return 0;
}

static void print_figures(struct printer *printer, const double *figures)
{
	for (int i = 0; i < STEP_FIGURE_COUNT; i++)
		print_real(printer, columns[i].name, figures[i]);
}

static void print_summary(struct printer *printer, const struct step_stats *stats)
{
	enter(printer, NULL, '{');
	json_string(item(printer, "pipeline_name"), stats->first->pipeline);
	print_count(printer, "iterations", stats->count);
	for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
		enter(printer, statistics[i].name, '{');
		print_figures(printer, stats->values[i]);
		leave(printer, '}');
	}
	enter(printer, "slowest", '[');
	for (size_t i = 0; i < stats->slowest_count; i++)
		print_count(printer, NULL, stats->slowest[i]->iteration);
	leave(printer, ']');
	leave(printer, '}');
}

int steps_json(FILE *out, const struct steps *steps, int64_t start)
{
	struct printer printer = { .out = out };
	struct step_stats stats;

	enter(&printer, NULL, '{');
	enter(&printer, "steps", '[');
	for (const struct step *step = steps->list; step < steps->list + steps->count; step++) {
		enter(&printer, NULL, '{');
		json_string(item(&printer, "pipeline_name"), step->pipeline);
		print_count(&printer, "iteration", step->iteration);
		print_time(&printer, "end", step->end - start);
		print_figures(&printer, step->figures);
		leave(&printer, '}');
	}
	leave(&printer, ']');
	enter(&printer, "summaries", '[');
	for (size_t i = 0; i < steps->count; i += stats.count) {
		if (stats_make(&stats, steps, i))
			return -ENOMEM;
		print_summary(&printer, &stats);
	}
	leave(&printer, ']');
	leave(&printer, '}');
	fputc('\n', out);
	return 0;
}

int steps_csv(FILE *out, const struct steps *steps, int64_t start)
{
	fputs("pipeline_name,iteration,end", out);
	for (int i = 0; i < STEP_FIGURE_COUNT; i++)
		fprintf(out, ",%s", columns[i].name);
	fputc('\n', out);
	for (const struct step *step = steps->list; step < steps->list + steps->count; step++) {
		report_csv_name(out, step->pipeline);
		fprintf(out, "%" PRIu64 ",%.13g", step->iteration,
			(double)(step->end - start) / NS_PER_MS);
		for (int i = 0; i < STEP_FIGURE_COUNT; i++)
			fprintf(out, isnan(step->figures[i]) ? "," : ",%.13g", step->figures[i]);
		fputc('\n', out);
	}
	return 0;
}
