/* SPDX-License-Identifier: MIT */
/* Reads a config file: a JSON object of options, which may have comments and trailing commas. */
#ifndef CLI_CONFIG_H
#define CLI_CONFIG_H

#include <stdbool.h>

#include "base/error.h"

/* The value of a key, or one element if the value is a list. */
struct config_item {
	const char *key;
	const char *text; /* NULL for null and for an empty list */
	bool is_boolean;
	unsigned int place; /* its index in the list, or zero if there is no list */
};

typedef int config_handler(void *context, const struct config_item *item, struct error *error);

/*
 * Call @handler for each item. Every error message, including one from @handler, is prefixed with
 * the file and the line.
 */
int config_read(const char *path, config_handler *handler, void *context, struct error *error);

#endif
