/* SPDX-License-Identifier: MIT */
/* The living processes that the targets have started, and those that these have. */
#ifndef RECORD_DESCENDANTS_H
#define RECORD_DESCENDANTS_H

#include "record/process.h"

struct child {
	struct process process;
	int64_t looked_at, due;
	bool settled; /* it is only kept as a parent */
};

/* All zeroes is an empty one. */
struct descendants {
	struct child *children;
	size_t count, capacity;
};

bool descendants_have(const struct descendants *descendants, pid_t pid);

/* Gives 0 or -ENOMEM. */
int descendants_add(struct descendants *descendants, const struct process *process);

/*
 * On every pass. Forgets those that have gone, and has @look at the others, often at first and then
 * ever more rarely, until that gives true.
 */
void descendants_look(struct descendants *descendants, int64_t now,
		      bool (*look)(void *context, const struct child *child), void *context);

/* In place of a look, when none of them can have changed since its last. */
void descendants_skip(struct descendants *descendants, int64_t now);

void descendants_release(struct descendants *descendants);

#endif
