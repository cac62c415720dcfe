/* SPDX-License-Identifier: MIT */
/* The slowest frames, as a part of a report. */
#ifndef FORMATS_REPORT_SLOWEST_REPORT_H
#define FORMATS_REPORT_SLOWEST_REPORT_H

#include "formats/report/printer.h"
#include "formats/report/report.h"

#define SLOW_FRAME_TITLE_SIZE (3 * NAMES_MAX_LENGTH)
#define SLOW_FRAME_BETWEEN "(between stages)"

/* Which frame it is, and when it ended. It quotes names, which are untrusted. */
const char *slow_frame_title(char title[SLOW_FRAME_TITLE_SIZE], const struct report *report,
			     const struct slow_frame *slow_frame);

void slow_frames_text(FILE *out, const struct report *report);

/* As a member of the object that is open. */
void slow_frames_json(struct printer *printer, const struct report *report);

/* As an element of the array that is open. */
void slow_frame_json(struct printer *printer, const struct report *report,
		     const struct slow_frame *slow_frame);

#endif
