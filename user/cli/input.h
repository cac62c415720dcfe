/* SPDX-License-Identifier: MIT */
/* What the commands that read a trace share: its file, and the window that the user chose. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <stdio.h>

#include "cli/options.h"
#include "model/trace.h"
#include "profile/profile.h"

#define SELECTION_UNSET (-1)

/* In ns after the start of the trace, or for @last before its end. */
struct selection {
	int64_t from, to, last;
};

#define SELECTION_ALL ((struct selection){ SELECTION_UNSET, SELECTION_UNSET, SELECTION_UNSET })

/* Rows for the options of a command whose settings, of @type, have a member named selection. */
#define SELECTION_OPTION(type_, name_, help_)                                                    \
	{                                                                                        \
		.name = #name_, .type = OPTION_TIME, .offset = offsetof(type_, selection.name_), \
		.value = "T", .help = (help_)                                                    \
	}
#define SELECTION_OPTIONS(type)                                                             \
	SELECTION_OPTION(type, from,                                                        \
			 "Only frames that end later than T into the trace, such as 90s."), \
		SELECTION_OPTION(type, to, "Only frames that end by T into the trace."),    \
		SELECTION_OPTION(type, last, "Only frames that end in the last T of the trace.")

struct input {
	const char *path;
	int fd;
	struct trace *trace;
	bool windowed;
	struct window window;
};

/* Open the TRACE among a command's @count operands. Prints any failure; gives the exit status. */
int input_open(struct input *input, const char *command, int count, char **operands,
	       const struct selection *selection);

/* Pass every event to @sink, which fails as profile_write() does, or with -EIO to stop early. */
int input_replay(struct input *input, struct event_sink sink, struct error *error);

/* The part of the recording that the window covers, once it has been replayed. */
struct window input_extent(const struct input *input);

/* Say on standard error what the trace lacks, or that it has no frames. */
void input_warn(const struct input *input, const struct summary *summary);

/*
 * Have @run write its result for @input to the file at @path, as output_open() takes it, and close
 * both. Prints any failure; gives the exit status.
 */
int input_convert(struct input *input, const char *path, bool force,
		  int (*run)(const void *settings, struct input *input, FILE *out,
			     struct error *error),
		  const void *settings);

void input_close(struct input *input);

#endif
