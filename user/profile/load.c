// SPDX-License-Identifier: MIT
#include "profile/load.h"

#include <errno.h>
#include <stdlib.h>

#include "profile/state.h"

/* Threads past these go unweighed, which can cost a verdict but not a figure. */
#define MAX_WORKERS 4096
#define MAX_SHARES 65536

static void *table_put_new(struct table *table, uint64_t key, size_t size)
{
	void *value = calloc(1, size);

	if (value && table_put(table, key, value)) {
		free(value);
		return NULL;
	}
	return value;
}

static int share_add(struct load *load, struct lane *lane, uint32_t thread, uint64_t key)
{
	struct worker *worker = table_get(&load->workers, thread);

	if (!thread || load->shares.count == MAX_SHARES ||
	    (!worker && load->workers.count == MAX_WORKERS))
		return 0;
	if (!worker) {
		worker = table_put_new(&load->workers, thread, sizeof(*worker));
		if (!worker)
			return -ENOMEM;
		worker->first = INT64_MAX;
		worker->last = INT64_MIN;
	}
	lane->share = table_put_new(&load->shares, key, sizeof(*lane->share));
	if (!lane->share)
		return -ENOMEM;
	*lane->share = (struct share){ .worker = worker,
				       .stage = lane->stage,
				       .next = worker->shares,
				       .stream = lane->stream,
				       .one_stream = true };
	worker->shares = lane->share;
	return 0;
}

/* Point lane->share at this thread's, or at NULL if it goes unweighed. */
static inline int lane_take_thread(struct load *load, struct lane *lane, uint32_t thread)
{
	uint64_t key = (uint64_t)thread << 32 | lane->stage->id;
	struct share *share = table_get(&load->shares, key);

	lane->stage->wanders |= (lane->share != NULL) & (lane->share != share);
	lane->share = share;
	if (unlikely(!share))
		return share_add(load, lane, thread, key);
	share->one_stream &= share->stream == lane->stream;
	return 0;
}

static void share_charge(struct share *share, int64_t time, int64_t begin, int64_t end)
{
	struct worker *worker = share->worker;

	share->time += (double)time;
	worker->busy += (double)time;
	worker->first = MIN(worker->first, begin);
	worker->last = MAX(worker->last, end);
}

/* Gives the part of the interval that the thread has not been charged for yet. */
static int64_t worker_add_interval(struct worker *worker, int64_t begin, int64_t end)
{
	int64_t fresh = end - begin;

	if (worker->depth && end < worker->last) {
		/* Out of order: the thread reports work that it did not do itself. */
		worker->staggered += (double)fresh;
		return 0;
	}
	for (; worker->depth; worker->depth--, worker->top--) {
		int64_t other_begin = worker->history[worker->top % WORKER_HISTORY].begin;
		int64_t other_end = worker->history[worker->top % WORKER_HISTORY].end;

		if (other_end <= begin)
			break;
		if (other_begin < begin) {
			/* The frames of a batch overlap like this too, but add next to nothing. */
			fresh -= other_end - begin;
			worker->staggered += (double)fresh;
			begin = other_begin;
		} else {
			fresh -= other_end - other_begin;
		}
	}
	worker->top++;
	worker->history[worker->top % WORKER_HISTORY].begin = begin;
	worker->history[worker->top % WORKER_HISTORY].end = end;
	worker->depth += worker->depth < WORKER_HISTORY;
	return fresh;
}

int load_add_interval(struct load *load, struct lane *lane, uint32_t thread, int64_t begin,
		      int64_t end)
{
	int err = lane_take_thread(load, lane, thread);

	if (lane->share)
		share_charge(lane->share, worker_add_interval(lane->share->worker, begin, end),
			     begin, end);
	return err;
}

int load_add_work(struct load *load, struct lane *lane, uint32_t thread, int64_t work, int64_t end)
{
	int err = lane_take_thread(load, lane, thread);

	if (lane->share)
		share_charge(lane->share, work, end - work, end);
	return err;
}

static void table_free_all(struct table *table)
{
	void *value;

	table_for_each(table, value)
		free(value);
	table_release(table);
}

void load_release(struct load *load)
{
	table_free_all(&load->workers);
	table_free_all(&load->shares);
}
