/* SPDX-License-Identifier: MIT */
/*
 * Notes about addresses whose memory we do not see being freed. The oldest notes make room for new
 * ones: after as many others as there are sets, the chance that one is gone is 1 in 100,000. Any
 * thread may call these, and none of them waits.
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_ADDRESS_CACHE_H
#define HOOKS_PRELOAD_RUNTIMES_ADDRESS_CACHE_H

#include <stdint.h>

#define ADDRESS_CACHE_SETS 1024
#define ADDRESS_CACHE_WAYS 8

/* All zeroes is an empty one. */
struct address_cache {
	uintptr_t puts;
	struct address_note {
		uintptr_t address, value;
		uintptr_t put_at; /* by the count of @puts */
	} sets[ADDRESS_CACHE_SETS][ADDRESS_CACHE_WAYS];
};

/* A @value of zero removes the note. */
void address_cache_put(struct address_cache *cache, uintptr_t address, uintptr_t value);

/* Zero if there is no note. */
uintptr_t address_cache_get(struct address_cache *cache, uintptr_t address);

#endif
