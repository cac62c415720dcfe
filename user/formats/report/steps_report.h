/* SPDX-License-Identifier: MIT */
/* Iterations as text, JSON or CSV. A failed write shows in ferror(). */
#ifndef FORMATS_REPORT_STEPS_REPORT_H
#define FORMATS_REPORT_STEPS_REPORT_H

#include <stdio.h>

#include "analysis/steps.h"

/* Times count from @start. Each gives 0 or -ENOMEM. */
int steps_text(FILE *out, const struct steps *steps, int64_t start);
int steps_json(FILE *out, const struct steps *steps, int64_t start);
int steps_csv(FILE *out, const struct steps *steps, int64_t start);

#endif
