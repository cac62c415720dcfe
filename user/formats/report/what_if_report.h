/* SPDX-License-Identifier: MIT */
/* The answer to --what-if, in a report's text and JSON. Each prints nothing if none was asked for.
 */
#ifndef FORMATS_REPORT_WHAT_IF_REPORT_H
#define FORMATS_REPORT_WHAT_IF_REPORT_H

#include "formats/report/printer.h"
#include "formats/report/report.h"

void what_if_text(FILE *out, const struct report *report);
void what_if_json(struct printer *printer, const struct summary *summary);

#endif
