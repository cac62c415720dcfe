/* SPDX-License-Identifier: MIT */
/*
 * Events that come in any order, to be read back by time. They are sorted a chunk at a time and
 * merged as they are read, so that nothing is ever held twice. All zeroes but the size is an empty
 * sorter.
 */
#ifndef FORMATS_IMPORT_EVENT_SORTER_H
#define FORMATS_IMPORT_EVENT_SORTER_H

#include "base/heap.h"

/* An item begins with its time, an int64_t, and ends with its order among those of equal time. */
struct event_sorter {
	size_t item_size;
	uint64_t (*rank)(const void *item); /* if set, it counts before that order */
	char **chunks;
	size_t count; /* of items */
	size_t capacity; /* of @chunks */
};

/* Gives 0 or -ENOMEM. */
int event_sorter_add(struct event_sorter *sorter, const void *item);

/* After the last item. */
void event_sorter_seal(struct event_sorter *sorter);
void event_sorter_release(struct event_sorter *sorter);

/* Fill an empty @cursor, which the caller releases. Gives 0 or -ENOMEM. */
int event_sorter_start(const struct event_sorter *sorter, struct heap *cursor);

/* The item at the cursor, or NULL at the end. */
const void *event_sorter_peek(const struct event_sorter *sorter, const struct heap *cursor);
void event_sorter_advance(const struct event_sorter *sorter, struct heap *cursor);

#endif
