// SPDX-License-Identifier: MIT
#include "formats/import/chrome_rows.h"

#include <stdlib.h>

#include "base/units.h"
#include "base/util.h"

static int by_time(const void *left, const void *right, void *context)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const double *times = context;

	return COMPARE(times[b], times[a]) ?: COMPARE(a, b);
}

static void rows_choose(struct chrome_file *file, const char *path, double *times, uint32_t *order)
{
	struct span_labels *sites = &file->spans.sites;

	for (size_t i = 0; i < sites->count; i++)
		order[i] = i;
	qsort_r(order, sites->count, sizeof(*order), by_time, times);
	for (size_t i = SPANS_MAX_ROWS; i < sites->count; i++)
		sites->labels[order[i]].has_no_row = true;
	trace_remark(
		&file->info,
		"%s has over %s kinds of span. The %s that took the least time, up to %s each, "
		"share the row %s.",
		path, units_count(SPANS_MAX_ROWS).text,
		units_count(sites->count - SPANS_MAX_ROWS).text,
		units_time(times[order[SPANS_MAX_ROWS]]).text, SPANS_OTHER);
}

int chrome_rows_choose(struct chrome_file *file, const char *path, struct error *error)
{
	size_t count = file->spans.sites.count;
	uint32_t *order;
	double *times;
	int status;

	if (count <= SPANS_MAX_ROWS)
		return 0;
	times = calloc(count, sizeof(*times));
	order = calloc(count, sizeof(*order));
	status = times && order ? chrome_reader_sum_times(file, times, error) :
				  error_no_memory(error);
	if (times && order && !status)
		rows_choose(file, path, times, order);
	free(times);
	free(order);
	return status;
}
