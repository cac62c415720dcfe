/* SPDX-License-Identifier: MIT */
/* The findings with which a text report opens, and the symptoms that none of them is about. */
#ifndef FORMATS_REPORT_FINDINGS_TEXT_H
#define FORMATS_REPORT_FINDINGS_TEXT_H

#include "formats/report/report.h"

void findings_text(FILE *out, const struct report *report);

/* Whether one of them is about the outlier's stream or module. */
bool findings_cover(const struct summary *summary, const struct pipeline_summary *pipeline,
		    const struct outlier *outlier);

#endif
