// SPDX-License-Identifier: MIT
#include "base/array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

int array_grow(void *array_address, size_t *capacity, size_t count, size_t size)
{
	size_t wanted = MAX(count, *capacity * 2);
	char *array;

	memcpy(&array, array_address, sizeof(array));
	array = reallocarray(array, wanted, size);
	if (!array)
		return -ENOMEM;
	memset(array + *capacity * size, 0, (wanted - *capacity) * size);
	memcpy(array_address, &array, sizeof(array));
	*capacity = wanted;
	return 0;
}
