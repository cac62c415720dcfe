/* SPDX-License-Identifier: MIT */
/*
 * Publishes the live figures of a recording for Prometheus, over HTTP or in a file. Neither a slow
 * scraper nor a slow disk can make the recorder wait.
 */
#ifndef CLI_METRICS_H
#define CLI_METRICS_H

#include "cli/metrics_file.h"
#include "cli/metrics_http.h"
#include "record/session.h"

struct metrics_settings {
	const char *listen; /* or NULL */
	const char *file; /* or NULL */
	int64_t interval; /* ns between updates of the file */
};

/* Set @settings and @session, and zero the rest. Nothing is published until it is opened. */
struct metrics {
	const struct metrics_settings *settings;
	struct session *session;
	struct metrics_http *http;
	struct metrics_file *file;
	int64_t file_due;
	bool file_failing;
};

/*
 * These are separate so that privileges can be dropped between them. Listening on a port below 1024
 * needs privileges, and the thread that writes the file must not have any.
 */
int metrics_listen(struct metrics *metrics, struct error *error);
int metrics_open_file(struct metrics *metrics, bool force, struct error *error);

/* Call this after each pass of the recorder over its sources. */
void metrics_update(struct metrics *metrics);

/* Stop listening, and leave the last figures in the file. It may be called again. */
void metrics_close(struct metrics *metrics);

#endif
