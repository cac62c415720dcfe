/* SPDX-License-Identifier: MIT */
/* A config file: a JSON object of options, in the forms that people write by hand. */
#ifndef CLI_CONFIG_H
#define CLI_CONFIG_H

#include "base/error.h"

/*
 * Is given each key with its value as text, or NULL for null. The items of a list come one by one,
 * with @item counting from zero.
 */
typedef int config_handler(void *context, const char *key, const char *value, unsigned int item,
			   struct error *error);

/* A message names the file and the line, also when it is from @handler. */
int config_read(const char *path, config_handler *handler, void *context, struct error *error);

#endif
