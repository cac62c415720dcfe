/* SPDX-License-Identifier: MIT */
/* The reader's side of a perf event's ring. */
#ifndef BASE_PERF_RING_H
#define BASE_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

/* All zeroes is one that is not mapped. */
struct perf_ring {
	struct perf_event_mmap_page *page;
	size_t size;
};

/* @record is whole and aligned to 8 bytes, and lasts for the call. */
typedef void perf_record_handler(void *context, const struct perf_event_header *record);

/* @size is a power of two, and at least a page. Gives 0 or a negative errno. */
int perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

bool perf_ring_is_empty(const struct perf_ring *ring);

/*
 * Pass each new record to @take. Returns true if the ring had no room for a record of @largest
 * bytes, so that some may have been lost.
 */
bool perf_ring_read(struct perf_ring *ring, size_t largest, perf_record_handler *take,
		    void *context);

#endif
