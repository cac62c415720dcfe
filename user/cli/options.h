/* SPDX-License-Identifier: MIT */
/* One table for each command drives both its parsing and its --help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* With the type of the field that each fills. */
enum option_type {
	OPTION_FLAG, /* bool */
	OPTION_TEXT, /* const char * */
	OPTION_NUMBER, /* int64_t */
	OPTION_TIME, /* int64_t, in ns */
	OPTION_SIZE, /* int64_t, in bytes */
	OPTION_CHOICE, /* int: an index into @choices */
	OPTION_CUSTOM, /* whatever @parse fills, each time that the option is given */
};

struct option_spec {
	const char *name; /* NULL ends a table */
	char letter; /* or zero */
	enum option_type type;
	size_t offset; /* of the field in the command's settings, which hold the defaults */
	const char *value; /* what --help calls the value, such as "FILE" */
	const char *help;
	int64_t minimum, maximum; /* a maximum of zero is none */
	const char *const *choices; /* ends with NULL */
	/* The message is shown after the option and its value. */
	int (*parse)(void *field, const char *text, struct error *error);
};

struct command_spec {
	const char *name;
	const char *usage; /* what follows "stagetrace NAME", one form to a line */
	const char *description;
	const struct option_spec *options;
	/* Options end at the first operand, which starts a command line of its own. */
	bool runs_command;
};

/*
 * Fill @settings, and give the index in @argv of the first operand; the others follow it.
 * Exits after --help, and with EXIT_USAGE and a message after a mistake.
 */
int options_parse(const struct command_spec *command, void *settings, int argc, char **argv);

#endif
