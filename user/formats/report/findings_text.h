/* SPDX-License-Identifier: MIT */
/*
 * Prints the opening of a text report: the findings, and then any outlying streams and losses that
 * no finding explains.
 */
#ifndef FORMATS_REPORT_FINDINGS_TEXT_H
#define FORMATS_REPORT_FINDINGS_TEXT_H

#include "formats/report/report.h"

void findings_text(FILE *out, const struct report *report);

/* Whether some finding already reports a fault in the outlier's stream or module. */
bool findings_mention(const struct summary *summary, const struct pipeline_summary *pipeline,
		      const struct outlier *outlier);

#endif
