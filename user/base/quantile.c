// SPDX-License-Identifier: MIT
#include "base/quantile.h"

#include <stdlib.h>

#include "base/util.h"

static int by_value(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* They are often in order already. */
void values_sort(double *values, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (values[i] < values[i - 1]) {
			qsort(values, count, sizeof(*values), by_value);
			return;
		}
	}
}
