/* SPDX-License-Identifier: MIT */
/* The line that opens a finding wherever people read one, such as "Stall: decode (hung)". */
#ifndef FORMATS_REPORT_HEADLINE_H
#define FORMATS_REPORT_HEADLINE_H

#include "analysis/finding.h"

struct headline {
	char text[3 * NAMES_MAX_LENGTH + 128]; /* it may quote names, which are untrusted */
};

/* With @for_likes, it also stands for the findings that say the same of other cameras. */
struct headline headline_of(const struct summary *summary, size_t index, bool for_likes);

/* Whether a finding tells of something wrong. */
bool finding_is_fault(const struct finding *finding);

#endif
