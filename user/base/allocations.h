/* SPDX-License-Identifier: MIT */
/* Blocks from malloc() that are freed together. All zeroes is an empty set. */
#ifndef BASE_ALLOCATIONS_H
#define BASE_ALLOCATIONS_H

#include <stdbool.h>
#include <stddef.h>

struct allocations {
	void **blocks;
	size_t count, capacity;
	bool failed; /* memory has run out, so some call gave NULL */
};

/* Take over @block, which is NULL if its allocation failed. Gives it back, or NULL. */
void *allocations_own(struct allocations *allocations, void *block);

void allocations_release(struct allocations *allocations);

#endif
