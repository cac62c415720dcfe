/* SPDX-License-Identifier: MIT */
/* The function that each stub stands in for, and the ways by which a program comes to a stub. */
#ifndef HOOKS_PRELOAD_RUNTIMES_DEFINITIONS_H
#define HOOKS_PRELOAD_RUNTIMES_DEFINITIONS_H

#include "hooks/preload/runtimes/entry_point.h"

#pragma GCC visibility push(hidden)

struct definition {
	const struct entry_point *entry;
	void *function; /* NULL if the process has none */
	int version;
};

/* Of stub @number, for a call from @caller. The first from each file takes the loader's lock. */
struct definition definition_of_stub(size_t number, const void *caller);

/* Whether it may be traced. If not, the recorder is told. */
bool definition_is_known(const struct definition *definition);

/* Put stubs in the slots of @functions that SLOT_ENTRY_POINTS() lists for @table and @version. */
void definitions_replace(enum slot_table table, void **functions, int version);

/* The function @name of the library that has @function, or of one that this needs; or NULL. */
void *definition_beside(const void *function, const char *name);

#pragma GCC visibility pop

#endif
