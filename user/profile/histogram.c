// SPDX-License-Identifier: MIT
#include "profile/histogram.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The range grows by whole steps of this many buckets. */
#define STEP 16U

int histogram_include(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket / STEP * STEP, end = first + STEP;
	uint64_t *counts;

	if (histogram->length) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->length);
	}
	if (end - first == histogram->length)
		return 0;
	counts = calloc(end - first, sizeof(*counts));
	if (!counts)
		return -ENOMEM;
	if (histogram->length)
		memcpy(counts + (histogram->first - first), histogram->counts,
		       histogram->length * sizeof(*counts));
	free(histogram->counts);
	*histogram = (struct histogram){ counts, first, end - first };
	return 0;
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->length)
		return 0;
	if (histogram_include(into, from->first) ||
	    histogram_include(into, from->first + from->length - 1))
		return -ENOMEM;
	for (uint32_t i = 0; i < from->length; i++)
		into->counts[from->first - into->first + i] += from->counts[i];
	return 0;
}

int64_t histogram_value(const struct histogram *histogram, uint64_t rank)
{
	uint32_t i = 0, bucket, shift;
	uint64_t low;

	for (; i + 1 < histogram->length && histogram->counts[i] < rank; i++)
		rank -= histogram->counts[i];
	bucket = histogram->first + i;
	shift = MAX(bucket >> HISTOGRAM_BITS, 1U) - 1;
	low = (uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift;
	return (int64_t)(low + (1ULL << shift) / 2);
}

uint64_t histogram_count_to(const struct histogram *histogram, uint64_t value)
{
	uint32_t last = histogram_bucket(value);
	uint64_t count = 0;

	for (uint32_t i = 0; i < histogram->length && histogram->first + i <= last; i++)
		count += histogram->counts[i];
	return count;
}

void histogram_release(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){ 0 };
}
