/* SPDX-License-Identifier: MIT */
/* The aligned tables of the text report. */
#ifndef FORMATS_REPORT_GRID_H
#define FORMATS_REPORT_GRID_H

#include "formats/report/report.h"

#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[2m"
#define STYLE_ALARM "\033[1;31m"
#define STYLE_CAUTION "\033[33m"
#define STYLE_GOOD "\033[32m"
#define STYLE_PLAIN "\033[0m"

/* Counts, latencies, rates and utilization, with a key to any marks. */
void grid_print_main(FILE *out, const struct report *report,
		     const struct pipeline_summary *pipeline);

/* The ongoing, unknown, unmatched and late frames and what those words mean, if there are any. */
void grid_print_exceptions(FILE *out, const struct report *report,
			   const struct pipeline_summary *pipeline);

/*
 * Print @label, padded to @columns, on a line that is already indented by two. A longer label gets
 * the line to itself, and the padding goes on the next.
 */
void grid_print_label(FILE *out, const char *label, int columns);

#endif
