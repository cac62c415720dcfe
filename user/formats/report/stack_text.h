/* SPDX-License-Identifier: MIT */
/* What stacks add to the text of a report, and to a diff. */
#ifndef FORMATS_REPORT_STACK_TEXT_H
#define FORMATS_REPORT_STACK_TEXT_H

#include "analysis/hot_spots.h"
#include "formats/report/report.h"

/* The top functions of the stages that take the time, and what their slowest frames did. */
void stack_text(FILE *out, const struct report *report);

/* A sentence that is indented by @indent, if anything has grown. */
void stack_text_growth(FILE *out, const struct spot_growth *growth, int indent);

#endif
