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

#define STACK_SENTENCE_SIZE 2048

/*
 * Sentences on what the slowest frames of a stage did, or those of @path if that is not NULL. NULL
 * if nothing stands out from the sampling's noise.
 */
const char *stack_text_of_slowest(char text[STACK_SENTENCE_SIZE],
				  const struct stack_summary *stacks,
				  const struct path_summary *path);

#define STACK_PATH_LABEL_SIZE (5 * NAMES_MAX_LENGTH + 16)

/* As in "door: capture -> publish". */
const char *stack_text_path_label(char label[STACK_PATH_LABEL_SIZE],
				  const struct path_summary *path);

/* Print a sentence, indented by @indent, about the function whose time grew, if there is one. */
void stack_text_growth(FILE *out, const struct spot_growth *growth, int indent);

#endif
