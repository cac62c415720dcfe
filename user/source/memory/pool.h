/* SPDX-License-Identifier: MIT */
/*
 * The recorder's account of one region's chunks; sdk/layout.h has the protocol. The program may
 * write anything there, so each shared word is read once and bounded, and -EBADMSG says that one
 * made no sense.
 */
#ifndef SOURCE_MEMORY_POOL_H
#define SOURCE_MEMORY_POOL_H

#include "sdk/layout.h"

/* A chunk that a thread has taken. */
struct loan {
	uint32_t index;
	uint32_t read, available; /* records */
	bool finished; /* none will be added */
	uint32_t thread, depth, sequence; /* known once a record is available */
	int64_t latest; /* the time of the last record that was read */
	int64_t due; /* in a backlog, no unread record is earlier; otherwise zero */
};

struct pool {
	struct region *region;
	uint32_t mapped; /* chunks, as is the next */
	uint32_t limit;
	uint32_t taken, fresh, returned; /* as far as is known here */
	uint64_t touched; /* chunks that were looked at since pool_unmap_pages(), with repeats */
	struct loan *loans;
	size_t loan_count, loan_capacity;
};

/* For a region that has had no recorder: everything in it is to be read. */
void pool_adopt(struct pool *pool);

/* For one whose gate is shut: take stock of what an earlier recorder left, and skip its records. */
int pool_reclaim(struct pool *pool);

/* Find what can be read, and sort the loans so that each thread's are in the order of writing. */
int pool_scan(struct pool *pool);

/* Give back the chunks that have been read to their end. Gives how many. */
uint32_t pool_return(struct pool *pool);

/* The chunks' pages stop counting as ours, until they are next looked at. */
void pool_unmap_pages(struct pool *pool);

void pool_release(struct pool *pool);

#endif
