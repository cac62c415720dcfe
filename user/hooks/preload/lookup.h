/* SPDX-License-Identifier: MIT */
/* Looks up a symbol in the loaded ELF files without dlsym(), which a hook cannot safely call. */
#ifndef HOOKS_PRELOAD_LOOKUP_H
#define HOOKS_PRELOAD_LOOKUP_H

#include <stdbool.h>
#include <stddef.h>

struct symbol {
	void *address; /* NULL if there is none */
	size_t size;
};

/*
 * The default version of @name in the first object that was loaded after this library, or before
 * it too with @anywhere. It is dlsym(RTLD_NEXT) without its faults: that one allocates, which may
 * call back into the allocator that called a hook, and it clears dlerror(). Before glibc 2.36 it
 * also gives the oldest version.
 */
struct symbol lookup_symbol(const char *name, bool anywhere);

#endif
