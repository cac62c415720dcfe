/* SPDX-License-Identifier: MIT */
/*
 * Opens the traces that a command such as `report` or `export` is given, and applies the options
 * that select a part of them.
 */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli/options.h"
#include "reader/reader.h"

#define INPUT_MAX_NAMES 16384
#define INPUT_MAX_OFFSETS 256

struct input_offsets {
	size_t count;
	struct {
		const char *trace; /* the option's value; its first @length bytes name the trace */
		size_t length;
		int64_t ns;
	} list[INPUT_MAX_OFFSETS];
};

/* A command that takes selection_options must have this as the first member of its settings. */
struct input_settings {
	struct stagetrace_selection selection; /* except for the lists of names, below */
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

/* Print, on standard error, the warnings from the latest pass over the trace. */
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
