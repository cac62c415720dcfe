/* SPDX-License-Identifier: MIT */
/* Another producer's nested spans in the text report, ranked by the time that they took. */
#ifndef FORMATS_REPORT_SPAN_TEXT_H
#define FORMATS_REPORT_SPAN_TEXT_H

#include "formats/report/report.h"

void span_text(FILE *out, const struct report *report, const struct pipeline_summary *pipeline);

#endif
