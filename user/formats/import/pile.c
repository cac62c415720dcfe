// SPDX-License-Identifier: MIT
#include "formats/import/pile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define CHUNK_ITEMS 16384

static void *item_at(const struct pile *pile, size_t index)
{
	return pile->chunks[index / CHUNK_ITEMS] + index % CHUNK_ITEMS * pile->item_size;
}

static uint64_t order_of(const struct pile *pile, const void *item)
{
	return ((const uint64_t *)item)[pile->item_size / sizeof(uint64_t) - 1];
}

static uint64_t rank_of(const struct pile *pile, const void *item)
{
	return pile->rank ? pile->rank(item) : order_of(pile, item);
}

static int by_time(const void *left, const void *right, void *pile)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	if (a != b)
		return a < b ? -1 : 1;
	if (rank_of(pile, left) != rank_of(pile, right))
		return rank_of(pile, left) < rank_of(pile, right) ? -1 : 1;
	return order_of(pile, left) < order_of(pile, right) ? -1 : 1;
}

static void sort_last(struct pile *pile, size_t count)
{
	size_t first = pile->count - count, next = first + 1;

	while (next < pile->count &&
	       by_time(item_at(pile, next - 1), item_at(pile, next), pile) < 0)
		next++;
	if (next < pile->count)
		qsort_r(item_at(pile, first), count, pile->item_size, by_time, pile);
}

int pile_add(struct pile *pile, const void *item)
{
	size_t chunk = pile->count / CHUNK_ITEMS;

	if (pile->count % CHUNK_ITEMS == 0) {
		if (array_reserve(pile->chunks, pile->capacity, chunk + 1))
			return -ENOMEM;
		pile->chunks[chunk] = malloc(CHUNK_ITEMS * pile->item_size);
		if (!pile->chunks[chunk])
			return -ENOMEM;
	}
	memcpy(item_at(pile, pile->count++), item, pile->item_size);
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
	const int64_t *item = item_at(pile, index);

	return (struct heap_entry){ *item, rank_of(pile, item), index };
}

int pile_start(const struct pile *pile, struct heap *cursor)
{
	for (size_t i = 0; i < pile->count; i += CHUNK_ITEMS)
		if (heap_push(cursor, entry_for(pile, i)))
			return -ENOMEM;
	return 0;
}

const void *pile_peek(const struct pile *pile, const struct heap *cursor)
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
