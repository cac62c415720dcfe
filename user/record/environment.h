/* SPDX-License-Identifier: MIT */
/* Putting the hooks in place, through the environment that a command will inherit. */
#ifndef RECORD_ENVIRONMENT_H
#define RECORD_ENVIRONMENT_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"
#include "source/source.h"

/* Where each of the hooks belongs, beside this program. False if it is not there. */
bool environment_find_plugin(char path[PATH_MAX]);
bool environment_find_preload(char path[PATH_MAX]);

/* Whether @list, a value of GST_TRACERS or NULL, turns that plugin on. */
bool environment_lists_tracer(const char *list);

/* Call these before there are threads: after them, a forked child must not allocate. */

/* @variable is NAME=VALUE. */
int environment_set(const char *variable, struct error *error);
int environment_add_plugin(struct error *error);
int environment_add_python(note_handler *note, struct error *error);
/* The preloaded library is left out if this build has none, or @command could not load it. */
int environment_add_preload(const char *command, note_handler *note, struct error *error);

#endif
