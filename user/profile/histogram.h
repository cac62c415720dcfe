/* SPDX-License-Identifier: MIT */
/*
 * Latencies in log-linear buckets. With 64 to each power of two, a bucket's middle is within
 * 0.8% of all that it holds. Only the range in use has memory. All zeroes is an empty one.
 */
#ifndef PROFILE_HISTOGRAM_H
#define PROFILE_HISTOGRAM_H

#include <stdint.h>

#include "base/util.h"

#define HISTOGRAM_BITS 6

struct histogram {
	uint64_t *counts;
	uint32_t first; /* the bucket of counts[0] */
	uint32_t length;
};

int histogram_include(struct histogram *histogram, uint32_t bucket);

static inline uint32_t histogram_bucket(uint64_t value)
{
	int shift = 63 - __builtin_clzll(value | 1U << HISTOGRAM_BITS) - HISTOGRAM_BITS;

	return (shift << HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

static inline int histogram_add(struct histogram *histogram, uint64_t value)
{
	uint32_t bucket = histogram_bucket(value);

	if (unlikely(bucket - histogram->first >= histogram->length)) {
		int err = histogram_include(histogram, bucket);

		if (err)
			return err;
	}
	histogram->counts[bucket - histogram->first]++;
	return 0;
}

/*
 * Increments that are applied later, in a batch. A bucket is seldom in the cache. Taken one at a
 * time, those misses would cost a tenth of a report's time, but in a tight loop the CPU overlaps
 * them.
 */
struct histogram_queue {
	uint64_t *counts[256];
	size_t count;
};

/* Apply the queued additions. Call it before any of the histograms is read, grown or released. */
static inline void histogram_queue_flush(struct histogram_queue *queue)
{
	for (size_t i = queue->count; i--;)
		++*queue->counts[i];
	queue->count = 0;
}

static inline int histogram_queue_add(struct histogram_queue *queue, struct histogram *histogram,
				      uint64_t value)
{
	uint32_t index = histogram_bucket(value) - histogram->first;

	if (unlikely(index >= histogram->length || queue->count == ARRAY_SIZE(queue->counts))) {
		histogram_queue_flush(queue);
		return histogram_add(histogram, value);
	}
	queue->counts[queue->count++] = &histogram->counts[index];
	return 0;
}

int histogram_merge(struct histogram *into, const struct histogram *from);

/* The @rank-th smallest value, counting from one. */
int64_t histogram_value(const struct histogram *histogram, uint64_t rank);

/* How many values lie in the buckets that begin at or below @value. */
uint64_t histogram_count_to(const struct histogram *histogram, uint64_t value);

void histogram_release(struct histogram *histogram);

#endif
