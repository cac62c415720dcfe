/* SPDX-License-Identifier: MIT */
/*
 * Notes about addresses, in a table of a fixed size. An address belongs to one set of notes, and
 * the oldest note of a full set makes room for a new one. Any thread may call these, and none of
 * them waits.
 *
 * A thread claims a note by swapping its @address for a reserved value, fills it in, and releases
 * the new address. That pairs with the acquire in each lookup.
 */
#ifndef HOOKS_PRELOAD_ADDRESS_CACHE_H
#define HOOKS_PRELOAD_ADDRESS_CACHE_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

struct address_note {
	uintptr_t address;
	uintptr_t value; /* zero if the note is free */
	uintptr_t used_at; /* by the cache's @ticks */
};

struct address_cache {
	struct address_note *notes;
	unsigned int sets, ways; /* both powers of two */
	uintptr_t ticks;
};

/*
 * The initialiser of an empty cache, at file scope. With 8 ways, the chance that a note is gone
 * after as many others as there are sets is 1 in 100,000.
 */
#define ADDRESS_CACHE(sets, ways)                                           \
	{                                                                   \
		(struct address_note[(sets) * (ways)]){ { 0 } }, sets, ways \
	}

/* A @value of zero removes the note. */
void address_cache_put(struct address_cache *cache, uintptr_t address, uintptr_t value);

/* Zero if there is no note. */
uintptr_t address_cache_get(const struct address_cache *cache, uintptr_t address);

/* The rest is for a caller that keeps more beside each note, by its index in @notes. */

/* NULL if there is none. */
struct address_note *address_cache_find(const struct address_cache *cache, uintptr_t address);

/* Make @note the last of its set to be replaced. */
void address_cache_touch(const struct address_cache *cache, struct address_note *note);

/*
 * Claim a note for @address, which address_note_publish() must then be given. It still has the
 * value of the note that it replaces. NULL if other threads were quicker every time.
 */
struct address_note *address_cache_claim(struct address_cache *cache, uintptr_t address);
void address_note_publish(struct address_note *note, uintptr_t address, uintptr_t value);

/* Gives the value that it had, or zero. */
uintptr_t address_cache_remove(struct address_cache *cache, uintptr_t address);

#pragma GCC visibility pop

#endif
