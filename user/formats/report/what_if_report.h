/* SPDX-License-Identifier: MIT */
/* The answer to --what-if, in a report. */
#ifndef FORMATS_REPORT_WHAT_IF_REPORT_H
#define FORMATS_REPORT_WHAT_IF_REPORT_H

#include "base/units.h"
#include "formats/report/printer.h"
#include "formats/report/report.h"

#define WHAT_IF_TEXT_SIZE 1536

struct what_if_row {
	const char *label;
	struct units_text cells[3]; /* the rate, the latency and the share of drops */
};

/* As people read it, in the text and on the page. The heading and the sentences may quote names. */
struct what_if_words {
	char heading[WHAT_IF_TEXT_SIZE];
	struct what_if_row rows[2];
	char sentences[2][WHAT_IF_TEXT_SIZE];
	size_t row_count, sentence_count;
};

struct what_if_words what_if_words(const struct prediction *prediction);

/* Each prints nothing if none was asked for. */
void what_if_text(FILE *out, const struct report *report);
void what_if_json(struct printer *printer, const struct summary *summary);

#endif
