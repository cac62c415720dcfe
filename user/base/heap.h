/* SPDX-License-Identifier: MIT */
/* A priority queue by time, and then by order. All zeroes is an empty one. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_entry {
	int64_t time;
	uint64_t order;
	uint64_t value;
};

struct heap {
	struct heap_entry *entries; /* the first is the least */
	size_t count, capacity;
};

/* Gives 0 or -ENOMEM. */
int heap_push(struct heap *heap, struct heap_entry entry);

/* Put @entry in the place of the least. */
void heap_replace(struct heap *heap, struct heap_entry entry);

void heap_pop(struct heap *heap);
void heap_release(struct heap *heap);

#endif
