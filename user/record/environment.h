/* SPDX-License-Identifier: MIT */
/*
 * Sets the environment variables that make a command load our hooks: the GStreamer plugin, the
 * Python package and the preloaded library.
 */
#ifndef RECORD_ENVIRONMENT_H
#define RECORD_ENVIRONMENT_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"
#include "source/source.h"

/*
 * Find a hook's library under the prefix that this program is installed in. False if it is not
 * there.
 */
bool environment_find_plugin(char path[PATH_MAX]);
bool environment_find_preload(char path[PATH_MAX]);

/* Whether @list, a value of GST_TRACERS or NULL, turns that plugin on. */
bool environment_lists_tracer(const char *list);

/*
 * Call the rest before starting any thread. The environment cannot be set after the fork instead,
 * because the child of a program with threads must not allocate.
 */

/* @variable is NAME=VALUE. */
int environment_set(const char *variable, struct error *error);
int environment_add_plugin(struct error *error);
int environment_add_python(note_handler *note, struct error *error);
/* The preloaded library is left out if this build has none, or @command could not load it. */
int environment_add_preload(const char *command, note_handler *note, struct error *error);

#endif
