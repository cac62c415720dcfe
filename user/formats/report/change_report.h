/* SPDX-License-Identifier: MIT */
/* The changes between two traces as text or JSON. A failed write shows in ferror(). */
#ifndef FORMATS_REPORT_CHANGE_REPORT_H
#define FORMATS_REPORT_CHANGE_REPORT_H

#include <stdio.h>

#include "analysis/diff.h"

/* @percent is the threshold above which a change was counted as worse. */
void changes_text(FILE *out, const struct changes *changes, double percent);
void changes_json(FILE *out, const struct changes *changes, double percent);

#endif
