/* SPDX-License-Identifier: MIT */
/*
 * Tells a hook which file has called it, in a process that has several copies of the hooked
 * library. Each file must get the copy that it links. The return address cannot say which file that
 * is, since after a tail call it points into another.
 *
 * So once a second file defines a hooked function, each slot that the loader has filled with the
 * hook gets a stub of its own instead. That is done as a file is loaded, before any of its code
 * runs. A process with one copy of each library is left as it is.
 */
#ifndef HOOKS_PRELOAD_IMPORTS_H
#define HOOKS_PRELOAD_IMPORTS_H

#include "hooks/preload/hook.h"

#pragma GCC visibility push(hidden)

/* Like HOOK(), for a function that a process may have several copies of. It must use CALLER(). */
#define LIBRARY_HOOK(type, name, ...)                                                          \
	static const char *const name_##name __attribute__((used, section("library_hooks"))) = \
		#name;                                                                         \
	HOOK(type, name, __VA_ARGS__)

/* An address in the file that has called the hook. Use it once, at the start of the hook itself. */
#define CALLER() import_take_caller(__builtin_return_address(0))

/* A slot that holds a stub. */
struct import {
	void **slot;
	/* A row of entry_points[], or from SYMBOL_COUNT on a LIBRARY_HOOK(). */
	unsigned int symbol;
};

const struct import *import_of_stub(size_t number);

/* Gives the LIBRARY_HOOK() that this thread is about to call for @import. */
void *import_enter(const struct import *import);

const void *import_take_caller(const void *return_address);

#pragma GCC visibility pop

#endif
