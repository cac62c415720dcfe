// SPDX-License-Identifier: MIT
#include "source/memory/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/util.h"

#define MAX_TRIES 100
/* Runs may hold back at most this part of a pool. */
#define RUNS_DIVISOR 16

static int loan_add(struct pool *pool, uint32_t index)
{
	if (index >= pool->mapped || pool->loan_count == pool->mapped)
		return -EBADMSG;
	if (array_reserve(pool->loans, pool->loan_capacity, pool->loan_count + 1))
		return -ENOMEM;
	pool->loans[pool->loan_count++] = (struct loan){ .index = index };
	return 0;
}

static int loan_update(struct pool *pool, struct loan *loan)
{
	const struct chunk *chunk = region_chunk(pool->region, loan->index);
	uint32_t word = load_acquire(&chunk->count), count = word & ~CHUNK_CLOSED;

	pool->touched++;
	if (count > CHUNK_RECORDS || count < loan->available)
		return -EBADMSG;
	if (count && !loan->available) {
		loan->thread = load_relaxed(&chunk->thread);
		loan->depth = load_relaxed(&chunk->depth);
		loan->sequence = load_relaxed(&chunk->sequence);
	}
	loan->available = count;
	loan->finished = count == CHUNK_RECORDS || word & CHUNK_CLOSED;
	return 0;
}

static int loan_compare(const void *left, const void *right)
{
	const struct loan *a = left, *b = right;

	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Both counters are read as of one moment, so that no chunk is found without its forerunners. */
static int pool_find_loans(struct pool *pool)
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
		result = loan_add(pool, load_relaxed(&region->ring[pool->taken++ % REGION_CHUNKS]));
	while (!result && pool->fresh != fresh)
		result = loan_add(pool, pool->fresh++);
	return result;
}

/* Gives whether a chunk has shown its first record, or a negative errno. */
static int loans_update(struct pool *pool)
{
	bool started = false;

	for (struct loan *loan = pool->loans; loan < pool->loans + pool->loan_count; loan++) {
		bool was_empty = !loan->available;
		int result = loan->finished ? 0 : loan_update(pool, loan);

		if (result)
			return result;
		started |= was_empty && loan->available;
	}
	return started;
}

/*
 * A thread fills a chunk before it starts the next. So once each count has been read after all the
 * starts were seen, none of a thread's records is found without all of the earlier ones.
 */
int pool_scan(struct pool *pool)
{
	int result = pool_find_loans(pool), tries = 0;

	if (result || !pool->loan_count)
		return result;
	do
		result = loans_update(pool);
	while (result > 0 && ++tries < MAX_TRIES + POOL_RUN * POOL_MAX_RUNS);
	result = MIN(result, 0);
	if (!result)
		qsort(pool->loans, pool->loan_count, sizeof(*pool->loans), loan_compare);
	return result;
}

uint32_t pool_return(struct pool *pool)
{
	struct region *region = pool->region;
	uint32_t before = pool->returned;
	size_t kept = 0;

	for (size_t i = 0; i < pool->loan_count; i++) {
		const struct loan *loan = &pool->loans[i];

		if (!loan->finished || loan->read < loan->available) {
			pool->loans[kept++] = *loan;
		} else if (loan->index < pool->limit) {
			/* One at a time, so that a recorder that is killed mislays at most one. */
			store_relaxed(&region_chunk(region, loan->index)->count, 0);
			store_relaxed(&region->ring[pool->returned % REGION_CHUNKS], loan->index);
			store_release(&region->pool.returned, ++pool->returned);
		}
	}
	pool->loan_count = kept;
	return pool->returned - before;
}

void pool_adopt(struct pool *pool)
{
	pool->taken = pool->returned = load_relaxed(&pool->region->pool.returned);
	store_relaxed(&pool->region->pool.allows_runs,
		      pool->limit / RUNS_DIVISOR >= POOL_RUN * POOL_MAX_RUNS);
}

/* Take all that is in the ring and mark it finished, since our limit may be lower. */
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

int pool_reclaim(struct pool *pool)
{
	int result;

	pool_adopt(pool);
	result = pool_empty_ring(pool) ?: pool_scan(pool);
	if (result)
		return result;
	for (size_t i = 0; i < pool->loan_count; i++)
		pool->loans[i].read = pool->loans[i].available;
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
	free(pool->loans);
}
