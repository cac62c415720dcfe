/* SPDX-License-Identifier: MIT */
/* What `record` and `top` share: their settings, and the loop that runs a recording. */
#ifndef CLI_RECORDER_H
#define CLI_RECORDER_H

#include "cli/metrics.h"
#include "cli/options.h"

struct recorder_settings {
	struct session_settings session;
	struct metrics_settings metrics;
	const char *output;
	const char *user;
	bool force, no_dump, streams, no_report;
	int64_t interval; /* of `top` */
	char *effective; /* the options as JSON */
	char default_output[64];
};

/*
 * Callbacks that display a running recording: the status line of `record`, or the table of `top`.
 */
struct recorder_view {
	void (*start)(struct session *session); /* or NULL */
	void (*update)(struct session *session); /* after each pass */
	void (*stop)(void);
};

/*
 * @settings is all zeroes, and is static, since what it points to is never freed. @command needs
 * only its name and description. Each prints any failure, and gives the exit status.
 */
int recorder_parse(struct recorder_settings *settings, struct command_spec *command, int argc,
		   char **argv);
int recorder_run(struct recorder_settings *settings, const struct recorder_view *view);

#endif
