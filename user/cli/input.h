/* SPDX-License-Identifier: MIT */
/* What the commands that read traces share: their operands, and the part that the user chose. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/options.h"
#include "reader/reader.h"

#define INPUT_MAX_NAMES 16384
#define INPUT_MAX_OFFSETS 256

struct input_offsets {
	size_t count;
	struct {
		const char *trace; /* its text, up to an equals sign */
		size_t length;
		int64_t ns;
	} list[INPUT_MAX_OFFSETS];
};

/* A command that takes selection_options has this first among its settings. */
struct input_settings {
	struct stagetrace_selection selection; /* but for its names, which follow */
	char pipeline[INPUT_MAX_NAMES], module[INPUT_MAX_NAMES];
	char stream[INPUT_MAX_NAMES], device[INPUT_MAX_NAMES];
	struct input_offsets offsets;
};

#define INPUT_SETTINGS_INIT                        \
	{                                          \
		.selection = STAGETRACE_SELECT_ALL \
	}

#define TRACE_HELP                                                                                \
	"A TRACE is a dump from 'stagetrace record', a directory of its slices, or Chrome trace " \
	"JSON, plain or gzipped; - is standard input."

/* For a command's more_options. */
extern const struct option_spec selection_options[];

/*
 * Open and merge the @count @operands of a command. @keep is an enum trace_file_keep. Prints any
 * failure, and gives the exit status. Only after success is there a trace, for the caller to free.
 */
int input_open(struct stagetrace_trace **trace, const char *command, int count, char **operands,
	       const struct input_settings *settings, unsigned int keep);

/* Print the warnings of the trace's latest use on standard error. */
void input_warn(const struct stagetrace_trace *trace);

/*
 * Have @run write its result to the file at @path, as output_open() takes it, and free the trace.
 * @run leaves a failure's message in the trace. Prints any failure; gives the exit status.
 */
int input_convert(struct stagetrace_trace *trace, const char *path, bool force,
		  int (*run)(const void *settings, struct stagetrace_trace *trace, FILE *out),
		  const void *settings);

/* Print the trace's latest failure, and give the exit status. */
int input_fail(const struct stagetrace_trace *trace);

#endif
