/* SPDX-License-Identifier: MIT */
/* Another producer's nested spans in the text report, ranked by the time that they took. */
#ifndef FORMATS_REPORT_SPAN_TEXT_H
#define FORMATS_REPORT_SPAN_TEXT_H

#include "base/units.h"
#include "formats/report/report.h"

void span_text(FILE *out, const struct report *report, const struct pipeline_summary *pipeline);

/* Whether this kind of span gets a row in the ranking. */
bool span_is_ranked(const struct process_summary *process);

/*
 * The sum of all spans' own times, in ms. That is the time that all threads spent inside any span.
 */
double spans_own_time(const struct pipeline_summary *pipeline);

/* As in "35%", where @own is that of spans_own_time(). */
struct units_text span_share(double ms, double own);

#endif
