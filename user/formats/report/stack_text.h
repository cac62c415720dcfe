/* SPDX-License-Identifier: MIT */
/* What stacks add to the text of a report, and to a diff. */
#ifndef FORMATS_REPORT_STACK_TEXT_H
#define FORMATS_REPORT_STACK_TEXT_H

#include "analysis/hot_spots.h"
#include "base/units.h"
#include "formats/report/report.h"

/* The top functions of the stages that take the time, and what their slowest frames did. */
void stack_text(FILE *out, const struct report *report);

/* As in "12.3%". */
struct units_text stack_text_share(double time, double total);

#define STACK_SENTENCE_SIZE 512

/* What a stage's slowest frames did; or NULL, if nothing stands out from the sampling's noise. */
const char *stack_text_of_slowest(char text[STACK_SENTENCE_SIZE],
				  const struct stack_summary *stacks);

/* A sentence that is indented by @indent, if anything has grown. */
void stack_text_growth(FILE *out, const struct spot_growth *growth, int indent);

#endif
