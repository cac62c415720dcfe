/* SPDX-License-Identifier: MIT */
/*
 * Turns the paths from sources to sinks into labelled rows, and folds similar paths into one row.
 * The text and HTML reports share them.
 */
#ifndef FORMATS_REPORT_PATH_ROWS_H
#define FORMATS_REPORT_PATH_ROWS_H

#include "base/units.h"
#include "formats/report/report.h"

#define PATH_REMARK_SIZE 512
#define PATH_LABEL_SIZE (3 * NAMES_MAX_LENGTH + 8)
#define PATH_CELLS 5

/* A path, or several similar ones that share a row. */
struct path_row {
	struct path_summary sum;
	size_t first; /* the index of its first path in the summary */
	size_t others;
	bool folds_bins; /* the stages that a bin made for itself go by its name */
	char label[3 * PATH_LABEL_SIZE]; /* untrusted */
	struct units_text cells[PATH_CELLS]; /* frames, dropped, mean, p99 and maximum */
};

/* A part of a row, or the parts of one bin together. */
struct path_line {
	char label[PATH_LABEL_SIZE + 16]; /* untrusted */
	double latency; /* ms */
	const struct path_part *part; /* the first */
};

/*
 * Call @visit for each row, until it returns false. If there is no memory for folding, each path
 * gets a row of its own.
 */
void path_rows_walk(const struct report *report,
		    bool (*visit)(void *context, const struct path_row *row), void *context);

/*
 * Get the row's next line, in the order in which frames flow. *@position starts as zero. Returns
 * false at the end.
 */
bool path_row_next_line(const struct path_row *row, size_t *position, struct path_line *line);

/* Format a time on a path. It may be negative, where two boards' clocks differ. */
struct units_text path_time(double ms);

/* As in "85%". Empty if @latency is no part of @whole. */
struct units_text path_share(double latency, double whole);

/*
 * Sentences that qualify the figures of @path, such as that it ends on another board. They may be
 * empty, and they contain no untrusted names.
 */
const char *path_remark(char remark[PATH_REMARK_SIZE], const struct path_summary *path);

#endif
