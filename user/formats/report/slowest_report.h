/* SPDX-License-Identifier: MIT */
/* The slowest frames, as a part of a report. */
#ifndef FORMATS_REPORT_SLOWEST_REPORT_H
#define FORMATS_REPORT_SLOWEST_REPORT_H

#include "formats/report/printer.h"
#include "formats/report/report.h"

#define JOURNEY_TITLE_SIZE (3 * NAMES_MAX_LENGTH)
#define JOURNEY_BETWEEN "(between stages)"

/* Which frame it is, and when it ended. It quotes names, which are untrusted. */
const char *journey_title(char title[JOURNEY_TITLE_SIZE], const struct report *report,
			  const struct journey *journey);

void journeys_text(FILE *out, const struct report *report);

/* As a member of the object that is open. */
void journeys_json(struct printer *printer, const struct report *report);

/* As an element of the array that is open. */
void journey_json(struct printer *printer, const struct report *report,
		  const struct journey *journey);

#endif
