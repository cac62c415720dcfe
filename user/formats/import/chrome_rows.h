/* SPDX-License-Identifier: MIT */
/* Which of a file's span names get rows of their own, where they are too many for all to. */
#ifndef FORMATS_IMPORT_CHROME_ROWS_H
#define FORMATS_IMPORT_CHROME_ROWS_H

#include "formats/import/chrome_file.h"

/* Once @file has been loaded. Those that took the most time do, and a remark tells of the rest. */
int chrome_rows_choose(struct chrome_file *file, const char *path, struct error *error);

#endif
