// SPDX-License-Identifier: MIT
#include "source/memory/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/util.h"

#define MAX_TRIES 100
/* Threads may take chunks in runs only if those can tie up at most 1/RUNS_DIVISOR of the pool. */
#define RUNS_DIVISOR 16

static int cursor_add(struct pool *pool, uint32_t index)
{
	if (index >= pool->mapped || pool->cursor_count == pool->mapped)
		return -EBADMSG;
	if (array_reserve(pool->cursors, pool->cursor_capacity, pool->cursor_count + 1))
		return -ENOMEM;
	pool->cursors[pool->cursor_count++] = (struct chunk_cursor){ .index = index };
	return 0;
}

static int cursor_update(struct pool *pool, struct chunk_cursor *cursor)
{
	const struct chunk *chunk = region_chunk(pool->region, cursor->index);
	uint32_t word = load_acquire(&chunk->count), count = word & ~CHUNK_CLOSED;

	pool->touched++;
	if (count > CHUNK_RECORDS || count < cursor->available)
		return -EBADMSG;
	if (count && !cursor->available) {
		cursor->thread = load_relaxed(&chunk->thread);
		cursor->depth = load_relaxed(&chunk->depth);
		cursor->sequence = load_relaxed(&chunk->sequence);
	}
	cursor->available = count;
	cursor->finished = count == CHUNK_RECORDS || word & CHUNK_CLOSED;
	return 0;
}

static int cursor_compare(const void *left, const void *right)
{
	const struct chunk_cursor *a = left, *b = right;

	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/*
 * Both counters are read as of one moment, so that no chunk is found without those that were taken
 * before it.
 */
static int pool_find_cursors(struct pool *pool)
{
	struct region *region = pool->region;
	uint32_t taken, fresh;
	int result = 0, tries = 0;

	do {
		taken = load_acquire(&region->pool.taken);
		fresh = load_acquire(&region->pool.fresh);
	} while (taken != load_acquire(&region->pool.taken) && ++tries < MAX_TRIES);

	if (taken - pool->taken > pool->returned - pool->taken || fresh < pool->fresh ||
	    fresh > pool->mapped || load_relaxed(&region->pool.returned) != pool->returned)
		return -EBADMSG;
	while (!result && pool->taken != taken)
		result = cursor_add(pool,
				    load_relaxed(&region->ring[pool->taken++ % REGION_CHUNKS]));
	while (!result && pool->fresh != fresh)
		result = cursor_add(pool, pool->fresh++);
	return result;
}

/* Gives whether a chunk has shown its first record, or a negative errno. */
static int cursors_update(struct pool *pool)
{
	bool started = false;

	for (struct chunk_cursor *cursor = pool->cursors;
	     cursor < pool->cursors + pool->cursor_count; cursor++) {
		bool was_empty = !cursor->available;
		int result = cursor->finished ? 0 : cursor_update(pool, cursor);

		if (result)
			return result;
		started |= was_empty && cursor->available;
	}
	return started;
}

/*
 * A thread fills a chunk before it starts the next. So once each count has been read after all the
 * starts were seen, none of a thread's records is found without all of the earlier ones.
 */
int pool_scan(struct pool *pool)
{
	int result = pool_find_cursors(pool), tries = 0;

	if (result || !pool->cursor_count)
		return result;
	do
		result = cursors_update(pool);
	while (result > 0 && ++tries < MAX_TRIES + POOL_RUN * POOL_MAX_RUNS);
	result = MIN(result, 0);
	if (!result)
		qsort(pool->cursors, pool->cursor_count, sizeof(*pool->cursors), cursor_compare);
	return result;
}

uint32_t pool_return(struct pool *pool)
{
	struct region *region = pool->region;
	uint32_t before = pool->returned;
	size_t kept = 0;

	for (size_t i = 0; i < pool->cursor_count; i++) {
		const struct chunk_cursor *cursor = &pool->cursors[i];

		if (!cursor->finished || cursor->read < cursor->available) {
			pool->cursors[kept++] = *cursor;
		} else if (cursor->index < pool->limit) {
			/*
			 * In this order, so that pool_reclaim() finds the chunk if we are killed.
			 */
			store_relaxed(&region->ring[pool->returned % REGION_CHUNKS], cursor->index);
			store_release(&region->pool.returning, pool->returned + 1);
			store_release(&region_chunk(region, cursor->index)->count, 0);
			store_release(&region->pool.returned, ++pool->returned);
		}
	}
	pool->cursor_count = kept;
	return pool->returned - before;
}

void pool_adopt(struct pool *pool)
{
	pool->taken = pool->returned = load_relaxed(&pool->region->pool.returned);
	store_relaxed(&pool->region->pool.allows_runs,
		      pool->limit / RUNS_DIVISOR >= POOL_RUN * POOL_MAX_RUNS);
}

/*
 * Take every free chunk out of the ring, and mark it finished. pool_return() then puts back only
 * those within our limit. This is only done if that is lower than the earlier recorder's, since
 * the chunks would be mislaid if we were killed in the middle.
 */
static int pool_empty_ring(struct pool *pool)
{
	struct region *region = pool->region;
	uint32_t taken = load_acquire(&region->pool.taken);

	for (int tries = 0; !compare_swap(&region->pool.taken, &taken, pool->returned); tries++)
		if (tries == MAX_TRIES)
			return -EBADMSG;
	if (pool->returned - taken > pool->mapped)
		return -EBADMSG;
	for (; taken != pool->returned; taken++) {
		uint32_t index = load_relaxed(&region->ring[taken % REGION_CHUNKS]);

		if (index >= pool->mapped)
			return -EBADMSG;
		store_relaxed(&region_chunk(region, index)->count, CHUNK_CLOSED);
	}
	return 0;
}

/*
 * An earlier recorder may have been killed after it emptied a chunk, and before it put that into
 * the ring. The chunk would look like one that a thread has only just taken.
 */
static int pool_finish_returning(struct pool *pool)
{
	struct region *region = pool->region;
	uint32_t index = load_relaxed(&region->ring[pool->returned % REGION_CHUNKS]);

	if (load_relaxed(&region->pool.returning) != pool->returned + 1)
		return 0;
	if (index >= pool->mapped)
		return -EBADMSG;
	store_relaxed(&region_chunk(region, index)->count, CHUNK_CLOSED);
	return 0;
}

/* Make a cursor for each chunk that has been used, and is not free in the ring. */
static int pool_find_taken(struct pool *pool)
{
	struct region *region = pool->region;
	uint32_t fresh = load_acquire(&region->pool.fresh);
	size_t kept = 0;
	int result = 0;

	pool->taken = load_acquire(&region->pool.taken);
	if (pool->returned - pool->taken > fresh)
		return -EBADMSG;
	while (!result && pool->fresh != fresh)
		result = cursor_add(pool, pool->fresh++);
	for (uint32_t at = pool->taken; !result && at != pool->returned; at++) {
		uint32_t index = load_relaxed(&region->ring[at % REGION_CHUNKS]);

		if (index >= fresh)
			return -EBADMSG;
		pool->cursors[index].finished = true;
	}
	for (size_t i = 0; i < pool->cursor_count; i++)
		if (!pool->cursors[i].finished)
			pool->cursors[kept++] = pool->cursors[i];
	pool->cursor_count = kept;
	return result;
}

int pool_reclaim(struct pool *pool)
{
	int result;

	pool_adopt(pool);
	result = pool_finish_returning(pool);
	if (!result && load_relaxed(&pool->region->pool.fresh) > pool->limit)
		result = pool_empty_ring(pool);
	result = result ?: pool_find_taken(pool);
	result = result ?: pool_scan(pool);
	if (result)
		return result;
	for (size_t i = 0; i < pool->cursor_count; i++)
		pool->cursors[i].read = pool->cursors[i].available;
	pool_return(pool);
	return 0;
}

void pool_unmap_pages(struct pool *pool)
{
	if (pool->touched)
		madvise(region_chunk(pool->region, 0), pool->mapped * sizeof(struct chunk),
			MADV_DONTNEED);
	pool->touched = 0;
}

void pool_release(struct pool *pool)
{
	free(pool->cursors);
}
