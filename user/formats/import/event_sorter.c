// SPDX-License-Identifier: MIT
#include "formats/import/event_sorter.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define CHUNK_ITEMS 16384

static void *item_at(const struct event_sorter *sorter, size_t index)
{
	return sorter->chunks[index / CHUNK_ITEMS] + index % CHUNK_ITEMS * sorter->item_size;
}

static uint64_t order_of(const struct event_sorter *sorter, const void *item)
{
	return ((const uint64_t *)item)[sorter->item_size / sizeof(uint64_t) - 1];
}

static uint64_t rank_of(const struct event_sorter *sorter, const void *item)
{
	return sorter->rank ? sorter->rank(item) : order_of(sorter, item);
}

static int by_time(const void *left, const void *right, void *sorter)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	if (a != b)
		return a < b ? -1 : 1;
	if (rank_of(sorter, left) != rank_of(sorter, right))
		return rank_of(sorter, left) < rank_of(sorter, right) ? -1 : 1;
	return order_of(sorter, left) < order_of(sorter, right) ? -1 : 1;
}

static void sort_last(struct event_sorter *sorter, size_t count)
{
	size_t first = sorter->count - count, next = first + 1;

	while (next < sorter->count &&
	       by_time(item_at(sorter, next - 1), item_at(sorter, next), sorter) < 0)
		next++;
	if (next < sorter->count)
		qsort_r(item_at(sorter, first), count, sorter->item_size, by_time, sorter);
}

int event_sorter_add(struct event_sorter *sorter, const void *item)
{
	size_t chunk = sorter->count / CHUNK_ITEMS;

	if (sorter->count % CHUNK_ITEMS == 0) {
		if (array_reserve(sorter->chunks, sorter->capacity, chunk + 1))
			return -ENOMEM;
		sorter->chunks[chunk] = malloc(CHUNK_ITEMS * sorter->item_size);
		if (!sorter->chunks[chunk])
			return -ENOMEM;
	}
	memcpy(item_at(sorter, sorter->count++), item, sorter->item_size);
	if (sorter->count % CHUNK_ITEMS == 0)
		sort_last(sorter, CHUNK_ITEMS);
	return 0;
}

void event_sorter_seal(struct event_sorter *sorter)
{
	if (sorter->count % CHUNK_ITEMS)
		sort_last(sorter, sorter->count % CHUNK_ITEMS);
}

void event_sorter_release(struct event_sorter *sorter)
{
	for (size_t i = 0; i < sorter->capacity; i++)
		free(sorter->chunks[i]);
	free(sorter->chunks);
}

static struct heap_entry entry_for(const struct event_sorter *sorter, size_t index)
{
	const int64_t *item = item_at(sorter, index);

	return (struct heap_entry){ *item, rank_of(sorter, item), index };
}

int event_sorter_start(const struct event_sorter *sorter, struct heap *cursor)
{
	for (size_t i = 0; i < sorter->count; i += CHUNK_ITEMS)
		if (heap_push(cursor, entry_for(sorter, i)))
			return -ENOMEM;
	return 0;
}

const void *event_sorter_peek(const struct event_sorter *sorter, const struct heap *cursor)
{
	return cursor->count ? item_at(sorter, cursor->entries[0].value) : NULL;
}

void event_sorter_advance(const struct event_sorter *sorter, struct heap *cursor)
{
	size_t next = cursor->entries[0].value + 1;

	if (next == sorter->count || next % CHUNK_ITEMS == 0)
		heap_pop(cursor);
	else
		heap_replace(cursor, entry_for(sorter, next));
}
