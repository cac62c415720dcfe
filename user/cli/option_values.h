/* SPDX-License-Identifier: MIT */
/*
 * The values in force for a command's options. They are gathered as text: from the command line,
 * then for the options that it left out from the config file, then from what those imply, and last
 * from the defaults.
 */
#ifndef CLI_OPTION_VALUES_H
#define CLI_OPTION_VALUES_H

#include <stdio.h>

#include "cli/option.h"

#define OPTIONS_MAX 64

enum option_origin {
	FROM_NOWHERE,
	FROM_DEFAULT,
	FROM_CONFIG,
	FROM_COMMAND_LINE,
};

/* All zeroes but @settings is a new one. */
struct option_values {
	void *settings; /* they point into the texts */
	struct option_entry {
		const struct option_spec *spec;
		enum option_origin origin;
		bool in_config;
		char **texts; /* several only for OPTION_CUSTOM */
		size_t count, capacity;
	} entries[OPTIONS_MAX];
	int count;
};

/* Add the options of @table, which may be NULL. */
void option_values_add(struct option_values *values, const struct option_spec *table);

/* In this order. @index counts the options as they were added. */
int option_values_take(struct option_values *values, int index, const char *text,
		       struct error *error);
int option_values_read(struct option_values *values, const char *config, struct error *error);
/* Fill in the defaults, and check which options need or exclude others. */
int option_values_settle(struct option_values *values, struct error *error);

/* As a config file. That @for_dump is one line, and lacks the options that are secret. */
void option_values_print(const struct option_values *values, FILE *out, bool for_dump);

void option_values_release(struct option_values *values);

#endif
