/* SPDX-License-Identifier: MIT */
/* Drops the privileges that the rest of a recording does not need. */
#ifndef RECORD_PRIVILEGES_H
#define RECORD_PRIVILEGES_H

#include <stdbool.h>

#include "base/error.h"

struct privilege_needs {
	const char *user; /* the user to switch to, or NULL */
	bool processes; /* other users' processes are yet to be searched */
	bool probes; /* probes are yet to be loaded or attached */
};

/* Whether there is such a user, by name or number. */
int privileges_check_user(const char *user, struct error *error);

/*
 * The change is permanent, and children inherit it. Capabilities belong to threads, so call this
 * while there is only one thread.
 */
int privileges_drop(const struct privilege_needs *needs, struct error *error);

#endif
