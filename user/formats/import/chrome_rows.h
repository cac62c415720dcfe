/* SPDX-License-Identifier: MIT */
/* Chooses which span names get a row of their own, when a file has more than SPANS_MAX_ROWS. */
#ifndef FORMATS_IMPORT_CHROME_ROWS_H
#define FORMATS_IMPORT_CHROME_ROWS_H

#include "formats/import/chrome_file.h"

/*
 * Call this once @file is loaded. The names that took the most time keep their rows, and a remark
 * in the report says how many others share one.
 */
int chrome_rows_choose(struct chrome_file *file, const char *path, struct error *error);

#endif
