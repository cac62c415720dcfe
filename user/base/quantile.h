/* SPDX-License-Identifier: MIT */
/* Quantiles of an array: a @part of 0.5 gives the median. An empty array gives zero. */
#ifndef BASE_QUANTILE_H
#define BASE_QUANTILE_H

#include <stddef.h>

static inline double sorted_quantile(const double *values, size_t count, double part)
{
	return count ? values[(size_t)(part * (double)(count - 1) + 0.5)] : 0;
}

void values_sort(double *values, size_t count);

/* The same for @values in any order. It sorts them in place. */
static inline double values_quantile(double *values, size_t count, double part)
{
	values_sort(values, count);
	return sorted_quantile(values, count, part);
}

#endif
