/* SPDX-License-Identifier: MIT */
/* A file that is replaced whole each time, by a thread of its own. */
#ifndef CLI_METRICS_FILE_H
#define CLI_METRICS_FILE_H

#include <stdbool.h>

#include "base/error.h"

struct metrics_file;

/* Without @force, a file that is there already must be empty or hold our metrics. */
int metrics_file_open(struct metrics_file **file, const char *path, bool force,
		      struct error *error);

/* It takes @text, which may be NULL. That supersedes one that has yet to be written. */
void metrics_file_replace(struct metrics_file *file, char *text);

/* How the latest write went. */
int metrics_file_status(struct metrics_file *file, struct error *error);

/* Wait for the last write, and give its status. */
int metrics_file_close(struct metrics_file *file, struct error *error);

#endif
