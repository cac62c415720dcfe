/* SPDX-License-Identifier: MIT */
/*
 * The recorder's account of one region's chunks; sdk/layout.h has the protocol. The program may
 * write anything there, so each shared word is read once and bounded, and -EBADMSG says that one
 * made no sense.
 */
#ifndef SOURCE_MEMORY_POOL_H
#define SOURCE_MEMORY_POOL_H

#include "sdk/layout.h"

/* How far the recorder has read a chunk that a thread has taken. */
struct chunk_cursor {
	uint32_t index;
	uint32_t read, available; /* counts of records */
	bool finished; /* no more records will be added */
	uint32_t thread, depth, sequence; /* known once a record is available */
	int64_t latest; /* the time of the last record that was read */
	int64_t due; /* in a backlog, no unread record is earlier; otherwise zero */
};

struct pool {
	struct region *region;
	uint32_t mapped; /* how many chunks are mapped here */
	uint32_t limit;
	uint32_t taken, fresh, returned; /* our copies of the region's counters */
	uint64_t touched; /* chunks that were looked at since pool_unmap_pages(), with repeats */
	struct chunk_cursor *cursors;
	size_t cursor_count, cursor_capacity;
};

/* Start on a region that has had no recorder before: all of its records are to be read. */
void pool_adopt(struct pool *pool);

/*
 * Start on a region whose gate is shut. Take over the chunks that an earlier recorder left, and
 * skip their records.
 */
int pool_reclaim(struct pool *pool);

/* Find what can be read, and sort the cursors so that each thread's are in the order of writing. */
int pool_scan(struct pool *pool);

/* Give back the chunks that have been read to their end. Gives how many. */
uint32_t pool_return(struct pool *pool);

/*
 * Drop the chunks' pages from the recorder's resident memory, until they are next read. Their
 * contents stay.
 */
void pool_unmap_pages(struct pool *pool);

void pool_release(struct pool *pool);

#endif
