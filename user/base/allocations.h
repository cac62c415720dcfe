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

/*
 * Add @block to the set, and return it. If @block is NULL or there is no room to note it, free it,
 * mark the set as failed and return NULL. So the result of malloc() can be passed in unchecked.
 */
void *allocations_own(struct allocations *allocations, void *block);

void allocations_release(struct allocations *allocations);

#endif
