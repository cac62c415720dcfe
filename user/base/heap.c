// SPDX-License-Identifier: MIT
#include "base/heap.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

static bool is_before(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->order < b->order);
}

int heap_push(struct heap *heap, struct heap_entry entry)
{
	size_t i = heap->count;

	if (array_reserve(heap->entries, heap->capacity, heap->count + 1))
		return -ENOMEM;
	for (; i && is_before(&entry, &heap->entries[(i - 1) / 2]); i = (i - 1) / 2)
		heap->entries[i] = heap->entries[(i - 1) / 2];
	heap->entries[i] = entry;
	heap->count++;
	return 0;
}

void heap_replace(struct heap *heap, struct heap_entry entry)
{
	struct heap_entry *entries = heap->entries;
	size_t i = 0, child;

	for (; (child = 2 * i + 1) < heap->count; i = child) {
		child += child + 1 < heap->count && is_before(&entries[child + 1], &entries[child]);
		if (!is_before(&entries[child], &entry))
			break;
		entries[i] = entries[child];
	}
	entries[i] = entry;
}

void heap_pop(struct heap *heap)
{
	heap_replace(heap, heap->entries[--heap->count]);
}

void heap_release(struct heap *heap)
{
	free(heap->entries);
	*heap = (struct heap){ 0 };
}
