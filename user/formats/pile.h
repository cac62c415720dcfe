/* SPDX-License-Identifier: MIT */
/*
 * Events that come in any order, to be read back by time. They are sorted a chunk at a time and
 * merged as they are read, so that nothing is ever held twice. All zeroes is an empty pile.
 */
#ifndef FORMATS_PILE_H
#define FORMATS_PILE_H

#include "base/heap.h"
#include "model/event.h"

struct pile_item {
	struct event event;
	uint64_t order; /* among those of equal time */
};

struct pile {
	struct pile_item **chunks;
	size_t count; /* of items */
	size_t capacity; /* of @chunks */
};

/* Gives 0 or -ENOMEM. */
int pile_add(struct pile *pile, const struct event *event, uint64_t order);

/* After the last item. */
void pile_seal(struct pile *pile);
void pile_release(struct pile *pile);

/* Fill an empty @cursor, which the caller releases. Gives 0 or -ENOMEM. */
int pile_start(const struct pile *pile, struct heap *cursor);

/* The item at the cursor, or NULL at the end. */
const struct pile_item *pile_peek(const struct pile *pile, const struct heap *cursor);
void pile_advance(const struct pile *pile, struct heap *cursor);

#endif
