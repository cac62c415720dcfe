/* SPDX-License-Identifier: MIT */
/* The value that has a given part of the others below it. Of no values, it is zero. */
#ifndef BASE_QUANTILE_H
#define BASE_QUANTILE_H

#include <stddef.h>

static inline double sorted_quantile(const double *values, size_t count, double part)
{
	return count ? values[(size_t)(part * (double)(count - 1) + 0.5)] : 0;
}

void values_sort(double *values, size_t count);

/* It sorts them. */
static inline double values_quantile(double *values, size_t count, double part)
{
	values_sort(values, count);
	return sorted_quantile(values, count, part);
}

#endif
