/* SPDX-License-Identifier: MIT */
/* The one list of a report's formats, in the order of enum stagetrace_format. */
#ifndef FORMATS_REPORT_FORMAT_H
#define FORMATS_REPORT_FORMAT_H

#include "formats/report/report.h"

enum report_trait {
	REPORT_SLOWEST = 1 << 0, /* can list the slowest frames */
	REPORT_CHARTS = 1 << 1, /* needs the curves, the excerpts and some slowest frames */
	REPORT_CALLS = 1 << 2, /* shows the trees of nested spans */
	REPORT_WHAT_IF = 1 << 3, /* can give a prediction */
};

/* The name for --format and as a file's suffix, the printer, and its traits. */
#define REPORT_FORMATS(X)                                                                      \
	X("text", report_text_format, REPORT_SLOWEST | REPORT_WHAT_IF)                         \
	X("json", report_json, REPORT_SLOWEST | REPORT_WHAT_IF)                                \
	X("csv", report_csv, 0)                                                                \
	X("html", report_html, REPORT_SLOWEST | REPORT_CHARTS | REPORT_CALLS | REPORT_WHAT_IF) \
	X("gauge-csv", report_gauge_csv, 0)                                                    \
	X("folded", report_folded, REPORT_CALLS)

/* Each gives 0 or -ENOMEM. A failed write shows in ferror(). */
#define REPORT_DECLARE(name, print, traits) int print(FILE *out, const struct report *report);
REPORT_FORMATS(REPORT_DECLARE)

struct report_format {
	int (*print)(FILE *out, const struct report *report);
	unsigned int traits;
};

extern const struct report_format report_formats[];
extern const size_t report_format_count;
/* Ends with NULL. */
extern const char *const report_format_names[];

#endif
