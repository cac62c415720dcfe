/* SPDX-License-Identifier: MIT */
/*
 * The values in force for a command's options, kept as text. Each option takes its value from the
 * first of these that has one: the command line, the config file, another option that implies it,
 * and its default.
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

/* To initialize it, set @settings and zero the rest. */
struct option_values {
	void *settings; /* the command's; its strings point into @texts */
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

/*
 * Call these three in this order. The first takes one value from the command line, and its @index
 * counts the options in the order in which they were added.
 */
int option_values_take(struct option_values *values, int index, const char *text,
		       struct error *error);
int option_values_read(struct option_values *values, const char *config, struct error *error);
/* Fill in the defaults, and check which options need or exclude others. */
int option_values_settle(struct option_values *values, struct error *error);

/* Print the values as a config file. With @for_dump it is one line, and omits secret options. */
void option_values_print(const struct option_values *values, FILE *out, bool for_dump);

void option_values_release(struct option_values *values);

#endif
