// SPDX-License-Identifier: MIT
#include "base/allocations.h"

#include <stdlib.h>

#include "base/array.h"

void *allocations_own(struct allocations *allocations, void *block)
{
	if (!block ||
	    array_reserve(allocations->blocks, allocations->capacity, allocations->count + 1)) {
		free(block);
		allocations->failed = true;
		return NULL;
	}
	return allocations->blocks[allocations->count++] = block;
}

void allocations_release(struct allocations *allocations)
{
	while (allocations->count)
		free(allocations->blocks[--allocations->count]);
	free(allocations->blocks);
}
