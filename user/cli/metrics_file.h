/* SPDX-License-Identifier: MIT */
/* The file of --metrics-file. A thread of its own replaces it atomically at each update. */
#ifndef CLI_METRICS_FILE_H
#define CLI_METRICS_FILE_H

#include <stdbool.h>

#include "base/error.h"

struct metrics_file;

/* Without @force, a file that is there already must be empty or hold our metrics. */
int metrics_file_open(struct metrics_file **file, const char *path, bool force,
		      struct error *error);

/*
 * Queue @text for writing, in place of any text that is still queued. This takes ownership of
 * @text, which may be NULL.
 */
void metrics_file_replace(struct metrics_file *file, char *text);

/* The result of the latest write: 0, or a negative errno with a message. */
int metrics_file_status(struct metrics_file *file, struct error *error);

/* Wait for the last write, and give its status. */
int metrics_file_close(struct metrics_file *file, struct error *error);

#endif
