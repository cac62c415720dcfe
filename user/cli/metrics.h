/* SPDX-License-Identifier: MIT */
/* Publishes a recording for Prometheus. Neither a scraper nor a disk can make the recorder wait. */
#ifndef CLI_METRICS_H
#define CLI_METRICS_H

#include "cli/metrics_file.h"
#include "cli/metrics_http.h"
#include "record/session.h"

struct metrics_settings {
	const char *listen; /* or NULL */
	const char *file; /* or NULL */
	int64_t interval; /* of the file */
};

/* All zeroes but the first two publishes nothing. */
struct metrics {
	const struct metrics_settings *settings;
	struct session *session;
	struct metrics_http *http;
	struct metrics_file *file;
	int64_t file_due;
	bool file_failing;
};

/* In two steps: a low port takes privileges, and the file's thread must not have them. */
int metrics_listen(struct metrics *metrics, struct error *error);
int metrics_open_file(struct metrics *metrics, bool force, struct error *error);

/* After each pass. */
void metrics_update(struct metrics *metrics);

/* Stop listening, and leave the last figures in the file. It may be called again. */
void metrics_close(struct metrics *metrics);

#endif
