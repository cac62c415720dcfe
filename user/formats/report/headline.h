/* SPDX-License-Identifier: MIT */
/* The line that opens a finding wherever people read one, such as "Stall: decode (hung)". */
#ifndef FORMATS_REPORT_HEADLINE_H
#define FORMATS_REPORT_HEADLINE_H

#include "formats/report/report.h"

struct headline {
	char text[3 * NAMES_MAX_LENGTH + 128]; /* it may quote names, which are untrusted */
};

/* With @with_similar, it ends in "and N more like it" if other cameras have the same finding. */
struct headline headline_of(const struct summary *summary, size_t index, bool with_similar);

/* headline_of(), followed by the times at which the fault held if it is transient. */
struct headline headline_with_times(const struct report *report, size_t index, bool with_similar);

/* The whole line of a stream that stands out. */
struct headline headline_of_outlier(const struct outlier *outlier);

/* Whether it is a fault that held for only a part of what the report covers. */
bool finding_is_transient(const struct report *report, const struct finding *finding);

#endif
