/* SPDX-License-Identifier: MIT */
/*
 * Finds the real function behind each stub of trampoline.h. A program reaches a stub by its
 * exported symbol, by dlsym(), or by a slot in a table of functions that has been replaced.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_DEFINITIONS_H
#define HOOKS_PRELOAD_RUNTIMES_DEFINITIONS_H

#include "hooks/preload/runtimes/entry_point.h"

#pragma GCC visibility push(hidden)

struct definition {
	const struct entry_point *entry;
	void *function; /* NULL if the process has none */
	int version;
};

/*
 * The function behind stub @number, for a call from @caller. The first call from each file takes
 * the loader's lock.
 */
struct definition definition_of_stub(size_t number, const void *caller);

/*
 * Whether the function exists and its runtime's version is supported. An unsupported version is
 * reported to the recorder.
 */
bool definition_is_known(const struct definition *definition);

/* Forgets what is known of the callers that have been unloaded. */
void definitions_forget_unloaded(void);

/* Put stubs in the slots of @functions that SLOT_ENTRY_POINTS() lists for @table and @version. */
void definitions_replace(enum slot_table table, void **functions, int version);

/* The function @name of the library that has @function, or of one that this needs; or NULL. */
void *definition_beside(const void *function, const char *name);

#pragma GCC visibility pop

#endif
