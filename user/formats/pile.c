// SPDX-License-Identifier: MIT
#include "formats/pile.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

#define CHUNK_ITEMS 16384

static struct pile_item *item_at(const struct pile *pile, size_t index)
{
	return &pile->chunks[index / CHUNK_ITEMS][index % CHUNK_ITEMS];
}

static int by_time(const void *left, const void *right)
{
	const struct pile_item *a = left, *b = right;

	if (a->event.time != b->event.time)
		return a->event.time < b->event.time ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static void sort_last(struct pile *pile, size_t count)
{
	struct pile_item *items = item_at(pile, pile->count - count);
	size_t sorted = 1;

	while (sorted < count && by_time(&items[sorted - 1], &items[sorted]) <= 0)
		sorted++;
	if (sorted < count)
		qsort(items, count, sizeof(*items), by_time);
}

int pile_add(struct pile *pile, const struct event *event, uint64_t order)
{
	size_t chunk = pile->count / CHUNK_ITEMS;

	if (pile->count % CHUNK_ITEMS == 0) {
		if (array_reserve(pile->chunks, pile->capacity, chunk + 1))
			return -ENOMEM;
		pile->chunks[chunk] = malloc(CHUNK_ITEMS * sizeof(struct pile_item));
		if (!pile->chunks[chunk])
			return -ENOMEM;
	}
	*item_at(pile, pile->count++) = (struct pile_item){ *event, order };
	if (pile->count % CHUNK_ITEMS == 0)
		sort_last(pile, CHUNK_ITEMS);
	return 0;
}

void pile_seal(struct pile *pile)
{
	if (pile->count % CHUNK_ITEMS)
		sort_last(pile, pile->count % CHUNK_ITEMS);
}

void pile_release(struct pile *pile)
{
	for (size_t i = 0; i < pile->capacity; i++)
		free(pile->chunks[i]);
	free(pile->chunks);
}

static struct heap_entry entry_for(const struct pile *pile, size_t index)
{
	const struct pile_item *item = item_at(pile, index);

	return (struct heap_entry){ item->event.time, item->order, index };
}

int pile_start(const struct pile *pile, struct heap *cursor)
{
	for (size_t i = 0; i < pile->count; i += CHUNK_ITEMS)
		if (heap_push(cursor, entry_for(pile, i)))
			return -ENOMEM;
	return 0;
}

const struct pile_item *pile_peek(const struct pile *pile, const struct heap *cursor)
{
	return cursor->count ? item_at(pile, cursor->entries[0].value) : NULL;
}

void pile_advance(const struct pile *pile, struct heap *cursor)
{
	size_t next = cursor->entries[0].value + 1;

	if (next == pile->count || next % CHUNK_ITEMS == 0)
		heap_pop(cursor);
	else
		heap_replace(cursor, entry_for(pile, next));
}
