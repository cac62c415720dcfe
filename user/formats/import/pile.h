/* SPDX-License-Identifier: MIT */
/*
 * Events that come in any order, to be read back by time. They are sorted a chunk at a time and
 * merged as they are read, so that nothing is ever held twice. All zeroes but the size is an empty
 * pile.
 */
#ifndef FORMATS_IMPORT_PILE_H
#define FORMATS_IMPORT_PILE_H

#include "base/heap.h"

/* An item begins with its time, an int64_t, and ends with its order among those of equal time. */
struct pile {
	size_t item_size;
	uint64_t (*rank)(const void *item); /* if set, it counts before that order */
	char **chunks;
	size_t count; /* of items */
	size_t capacity; /* of @chunks */
};

/* Gives 0 or -ENOMEM. */
int pile_add(struct pile *pile, const void *item);

/* After the last item. */
void pile_seal(struct pile *pile);
void pile_release(struct pile *pile);

/* Fill an empty @cursor, which the caller releases. Gives 0 or -ENOMEM. */
int pile_start(const struct pile *pile, struct heap *cursor);

/* The item at the cursor, or NULL at the end. */
const void *pile_peek(const struct pile *pile, const struct heap *cursor);
void pile_advance(const struct pile *pile, struct heap *cursor);

#endif
