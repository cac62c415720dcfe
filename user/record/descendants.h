/* SPDX-License-Identifier: MIT */
/* The living descendants of the traced processes, and when to examine each of them next. */
#ifndef RECORD_DESCENDANTS_H
#define RECORD_DESCENDANTS_H

#include "base/util.h"
#include "record/process.h"

/* A helper that ends sooner, such as one under sudo, is unlikely to handle frames. */
#define DESCENDANT_SHORT_LIFE NS_PER_S

struct child {
	struct process process;
	int64_t looked_at, due;
	bool needs_exec; /* nothing that it maps would change the result of examining it */
	bool settled; /* it needs no more examining, and is kept to recognise its children */
};

/* A zeroed struct is an empty list. */
struct descendants {
	struct child *children;
	size_t count, capacity;
};

bool descendants_have(const struct descendants *descendants, pid_t pid);

/* The list forgets one that has exited only when it is next due. */
bool descendant_is_alive(const struct child *child);

/* Gives 0 or -ENOMEM. */
int descendants_add(struct descendants *descendants, const struct process *process);

/*
 * Call this on every pass. It forgets the descendants that have exited, and calls @look for the
 * others: often while a process is young, then ever more rarely, and no more once @look gives true.
 * None has changed since @settled_at, nor called exec since @execs_settled_at. So one that has been
 * examined since then is left alone, but for one look when it has outlived DESCENDANT_SHORT_LIFE.
 */
void descendants_look(struct descendants *descendants, int64_t now, int64_t settled_at,
		      int64_t execs_settled_at, bool (*look)(void *context, struct child *child),
		      void *context);

void descendants_release(struct descendants *descendants);

#endif
