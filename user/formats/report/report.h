/* SPDX-License-Identifier: MIT */
/* What a report is made from, and what its formats share. format.h lists those. */
#ifndef FORMATS_REPORT_REPORT_H
#define FORMATS_REPORT_REPORT_H

#include <stdio.h>

#include "analysis/zoom.h"
#include "analysis/finding.h"
#include "analysis/frame_names.h"
#include "model/trace.h"
#include "profile/curves.h"
#include "analysis/slowest.h"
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
	bool all; /* text: fold no rows */
	bool brief; /* text: similar rows are folded, so omit a table of only ongoing frames */
	bool colour; /* text: see text_wants_colour() */
	bool partial; /* a filter left out part of each pipeline, so there are no findings */

	/* Text, JSON and HTML: the slowest frames, if they were asked for. */
	const struct names *names;
	const struct slow_frame *slow_frames;
	size_t slow_frame_count;
	const struct frame_names *frame_names;
	/* HTML. */
	const char *title; /* which recording it is; untrusted */
	const struct curves *curves;
	const struct excerpt *excerpts; /* one for each finding that the page shows */
	size_t excerpt_count;
	const struct zoom *zooms;
	size_t zoom_count;
};

void report_text(FILE *out, const struct report *report);

/* Whether report_losses() has anything to say. */
bool report_lacks_events(const struct report *report);

/* Whether any stage has a stream, even one that sent no frame. */
bool report_has_streams(const struct summary *summary);

/* For a report without events: why that may be, as sentences. */
const char *report_why_empty(const struct report *report);

/* Nothing is folded for a user who asked for all rows, for streams, or for only some stages. */
static inline bool report_is_folded(const struct report *report)
{
	return !report->all && !report->streams && !report->partial;
}

/* When several cameras have the same finding, only the first is shown, unless --all is given. */
static inline bool report_shows_finding(const struct report *report, size_t index)
{
	return report->all || report->summary->findings[index].like == index;
}

/* When @finding held, in ns after the recording's start, clipped to the report's window. */
struct window report_finding_window(const struct report *report, const struct finding *finding);

/* Print @name as a quoted CSV field and a comma, so that a spreadsheet takes it as text. */
void report_csv_name(FILE *out, const char *name);

/* The start of the recording in UTC, by a @format of strftime(). NULL if it is unknown. */
const char *report_date(char date[REPORT_DATE_SIZE], const struct trace_info *info,
			const char *format);

/*
 * Like report_losses(), but with one line for each sentence, and with control characters unescaped.
 */
void report_warnings(FILE *out, const struct trace_info *info, const struct summary *summary);

/*
 * Print @prefix and a sentence for each way in which the trace is incomplete. The text report ends
 * with these.
 */
void report_losses(FILE *out, const char *prefix, const struct trace_info *info,
		   const struct summary *summary);

#endif
