/* SPDX-License-Identifier: MIT */
/* The line that opens a finding wherever people read one, such as "Stall: decode (hung)". */
#ifndef FORMATS_REPORT_HEADLINE_H
#define FORMATS_REPORT_HEADLINE_H

#include "formats/report/report.h"

struct headline {
	char text[3 * NAMES_MAX_LENGTH + 128]; /* it may quote names, which are untrusted */
};

/* With @for_likes, it also stands for the findings that say the same of other cameras. */
struct headline headline_of(const struct summary *summary, size_t index, bool for_likes);

/* The same, and when it held if it is passing. */
struct headline headline_with_times(const struct report *report, size_t index, bool for_likes);

/* The whole line of a stream that stands out. */
struct headline headline_of_outlier(const struct outlier *outlier);

/* Whether it is a fault that held for only a part of what the report covers. */
bool finding_is_passing(const struct report *report, const struct finding *finding);

#endif
