/* SPDX-License-Identifier: MIT */
/*
 * Stores events that come in any order, and reads them back in time order. Each chunk is sorted in
 * place, and the chunks are merged as they are read, so no second copy is needed. To initialize it,
 * set @item_size and zero the rest.
 */
#ifndef FORMATS_IMPORT_EVENT_SORTER_H
#define FORMATS_IMPORT_EVENT_SORTER_H

#include "base/heap.h"

/*
 * An item's first member is its time, an int64_t. Its last is a uint64_t that orders the items
 * which have the same time.
 */
struct event_sorter {
	size_t item_size;
	uint64_t (*rank)(const void *item); /* if set, compared before the item's last member */
	char **chunks;
	size_t count; /* of items */
	size_t capacity; /* of @chunks */
};

/* Gives 0 or -ENOMEM. */
int event_sorter_add(struct event_sorter *sorter, const void *item);

/* Call this after adding the last item, and before reading. */
void event_sorter_seal(struct event_sorter *sorter);
void event_sorter_release(struct event_sorter *sorter);

/* Fill an empty @cursor, which the caller releases. Gives 0 or -ENOMEM. */
int event_sorter_start(const struct event_sorter *sorter, struct heap *cursor);

/* The item at the cursor, or NULL at the end. */
const void *event_sorter_peek(const struct event_sorter *sorter, const struct heap *cursor);
void event_sorter_advance(const struct event_sorter *sorter, struct heap *cursor);

#endif
