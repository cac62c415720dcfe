/* SPDX-License-Identifier: MIT */
/* Growth for a plain C array with a size_t capacity beside it. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stddef.h>

/* Make room for @count elements, zeroing the new ones. Gives 0 or -ENOMEM. */
#define array_reserve(array, capacity, count) \
	((count) <= (capacity) ? 0 : array_grow(&(array), &(capacity), (count), sizeof(*(array))))

int array_grow(void *array_address, size_t *capacity, size_t count, size_t size);

#endif
