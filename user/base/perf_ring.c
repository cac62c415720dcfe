// SPDX-License-Identifier: MIT
/* The kernel writes a ring's head, and we write its tail. Each store releases what came before. */
#include "base/perf_ring.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
	void *page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return -errno;
	*ring = (struct perf_ring){ page, size };
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->page)
		munmap(ring->page, getpagesize() + ring->size);
	ring->page = NULL;
}

bool perf_ring_is_empty(const struct perf_ring *ring)
{
	return !ring->page ||
	       __atomic_load_n(&ring->page->data_head, __ATOMIC_RELAXED) == ring->page->data_tail;
}

bool perf_ring_read(struct perf_ring *ring, size_t largest, perf_record_handler *take,
		    void *context)
{
	const char *data = (const char *)ring->page + getpagesize();
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t start = ring->page->data_tail, tail = start;
	uint64_t joined[(UINT16_MAX + 1) / sizeof(uint64_t)];

	/* Sizes are multiples of 8, so a header never wraps. */
	while (tail < head) {
		size_t at = tail & (ring->size - 1), first = ring->size - at;
		const struct perf_event_header *record = (const void *)(data + at);

		if (record->size > first) {
			memcpy(joined, record, first);
			memcpy((char *)joined + first, data, record->size - first);
			record = (const void *)joined;
		}
		take(context, record);
		tail += record->size;
	}
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	/* Until that store, the kernel could not use what we had read. */
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - start + largest >=
	       ring->size;
}
