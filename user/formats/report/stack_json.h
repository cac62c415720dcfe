/* SPDX-License-Identifier: MIT */
/* What stacks add to the JSON report. */
#ifndef FORMATS_REPORT_STACK_JSON_H
#define FORMATS_REPORT_STACK_JSON_H

#include "analysis/hot_spots.h"
#include "formats/report/printer.h"

/* The member "functions" of a row. @stacks may be NULL. */
void stack_json_functions(struct printer *printer, const struct stack_summary *stacks);

/* The members "functions" and "stacks" of a stage. */
void stack_json_stage(struct printer *printer, const struct stack_summary *stacks);

/* The same two for a path that has samples, and the member "slowest_part". */
void stack_json_path(struct printer *printer, const struct path_summary *path);

/* The member "grown_function" of a stage in a diff. */
void stack_json_growth(struct printer *printer, const struct spot_growth *growth);

#endif
