/* SPDX-License-Identifier: MIT */
/* The changes that a what-if is asked about, as in detect=2x. */
#ifndef WHAT_IF_REQUEST_H
#define WHAT_IF_REQUEST_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/names.h"

#define WHAT_IF_MAX_CHANGES 32
#define WHAT_IF_MAX_WORKERS 1024

enum what_if_kind {
	WHAT_IF_SPEED,
	WHAT_IF_TIME,
	WHAT_IF_WORKERS,
};

struct what_if_change {
	char stage[3 * (NAMES_MAX_LENGTH + 1)]; /* a name or a pattern, as it was typed */
	enum what_if_kind kind;
	double value; /* how many times as fast; ns; or a count */
};

/* All zeroes is none. */
struct what_if_request {
	struct what_if_change changes[WHAT_IF_MAX_CHANGES];
	size_t count;
};

/* Returns 0, or -EINVAL or -E2BIG with a message that says what to type. */
int what_if_request_add(struct what_if_request *request, const char *text, struct error *error);

/* It may name the module, with its pipeline before it or its process after it. */
bool what_if_change_matches(const struct what_if_change *change, const struct stage_name *stage);

#endif
