/* SPDX-License-Identifier: MIT */
/* One table for each command drives its parsing, its --help, its config file and its man page. */
#ifndef CLI_OPTION_H
#define CLI_OPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/units.h"

#define OPTION_RELATIONS 3

/* The comments give the type of the field that an option of each kind fills. */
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
	bool is_secret; /* its value is neither stored in a dump nor repeated in a message */
	enum option_type type;
	size_t offset; /* of the field in the command's settings, which hold the defaults */
	const char *value; /* what --help calls the value, such as "FILE" */
	const char *help;
	int64_t minimum, maximum; /* a @maximum of zero means no limit */
	const char *const *choices; /* ends with NULL */
	/*
	 * For OPTION_CUSTOM, this parses @text into @field. For OPTION_TEXT it is optional, and
	 * only validates @text. Its error message is printed after the option and its value.
	 */
	int (*parse)(void *field, const char *text, struct error *error);

	const char *initial; /* the default, as it would be typed */
	const char *needs[OPTION_RELATIONS]; /* the names of options, of which one must be given */
	const char *excludes[OPTION_RELATIONS];
	/* When this option is given, the option @name defaults to @value. */
	struct {
		const char *name, *value;
	} implies;
};

struct command_spec {
	const char *name;
	const char *usage; /* what follows "stagetrace NAME", one form to a line */
	const char *description;
	const struct option_spec *options;
	/* Options end at the first operand, which starts a command line of its own. */
	bool runs_command;
	const struct option_spec *more_options; /* a second table, or NULL */
	/*
	 * If this is set, the command takes --config and --print-config, and a flag may be given as
	 * --flag=off. It receives the options in force, as a config file on one line.
	 */
	char **effective;
};

/* Format a number, time or size as a user could type it, such as "2s" or "32M". */
struct units_text option_quantity(const struct option_spec *spec, int64_t value);

/*
 * Parse @text into the option's field. The caller prints the option and its value before the error.
 */
int option_set(const struct option_spec *spec, void *settings, const char *text,
	       struct error *error);

/* 1 for true, on, yes or 1, in any case; 0 for their opposites; otherwise -EINVAL. */
int option_parse_boolean(const char *text);

#endif
