/* SPDX-License-Identifier: MIT */
/* A profile as text, JSON or CSV. A failed write shows in ferror(). */
#ifndef FORMATS_REPORT_H
#define FORMATS_REPORT_H

#include <stdio.h>

#include "model/trace.h"
#include "profile/summary.h"

#define REPORT_COLUMNS 100
#define REPORT_DATE_SIZE 32

struct report {
	const struct summary *summary;
	const struct trace_info *info;
	int64_t duration; /* ns: the recording, or the window's part of it */
	bool windowed;
	int64_t from; /* with a window, its start in ns after the recording's */
	bool streams; /* text and CSV: add a row for each stream */
	bool colour; /* text: see text_wants_colour() */
};

void report_text(FILE *out, const struct report *report);
void report_json(FILE *out, const struct report *report);
void report_csv(FILE *out, const struct report *report);

/* The start of the recording in UTC, by a @format of strftime(). NULL if it is unknown. */
const char *report_date(char date[REPORT_DATE_SIZE], const struct trace_info *info,
			const char *format);

/* A sentence after @prefix for each way in which the trace is incomplete. The text includes them.
 */
void report_losses(FILE *out, const char *prefix, const struct trace_info *info,
		   uint64_t lost_events);

#endif
