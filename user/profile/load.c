// SPDX-License-Identifier: MIT
#include "profile/load.h"

#include <errno.h>
#include <stdlib.h>

#include "profile/state.h"

/* Threads beyond this many are not tracked. That can lose a finding, but changes no figure. */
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

static int share_add(struct load *load, struct stream_row *stream_row, uint32_t thread,
		     uint64_t key)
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
	stream_row->share = table_put_new(&load->shares, key, sizeof(*stream_row->share));
	if (!stream_row->share)
		return -ENOMEM;
	*stream_row->share = (struct share){ .worker = worker,
					     .stage = stream_row->stage,
					     .next = worker->shares,
					     .thread = thread,
					     .stream = stream_row->stream,
					     .one_stream = true };
	worker->shares = stream_row->share;
	return 0;
}

/* Point stream row->share at this thread's, or at NULL if it goes unweighed. */
static inline int stream_row_take_thread(struct load *load, struct stream_row *stream_row,
					 uint32_t thread)
{
	uint64_t key = (uint64_t)thread << 32 | stream_row->stage->id;
	struct share *share = table_get(&load->shares, key);

	if (unlikely(!share)) {
		stream_row->stage->wanders |= stream_row->share != NULL;
		stream_row->share = NULL;
		return share_add(load, stream_row, thread, key);
	}
	stream_row_take_share(stream_row, share);
	*share_cached(load, stream_row->stage_id, thread) = share;
	return 0;
}

static void share_charge(struct share *share, int64_t time, int64_t begin, int64_t end)
{
	struct worker *worker = share->worker;

	share->time += (double)time;
	worker->busy += (double)time;
	worker->longest_pause =
		MAX(worker->longest_pause, begin - MAX(worker->last, MIN(worker->first, begin)));
	worker->first = MIN(worker->first, begin);
	worker->last = MAX(worker->last, end);
}

/* Gives the part of the stint that the thread has not been charged for yet. */
static int64_t worker_add_stint(struct worker *worker, const struct event *event, int64_t begin)
{
	int64_t fresh = event->time - begin;

	if (worker->depth && event->time < worker->last) {
		/* Out of order: the thread reports work that it did not do itself. */
		worker->staggered += (double)fresh;
		return 0;
	}
	for (; worker->depth; worker->depth--, worker->top--) {
		const struct stint *other = &worker->history[worker->top % WORKER_HISTORY];

		if (other->end <= begin)
			break;
		if (other->begin < begin) {
			/* The frames of a batch overlap like this too, but add next to nothing. */
			fresh -= other->end - begin;
			worker->staggered += (double)fresh;
			begin = other->begin;
			continue;
		}
		fresh -= other->end - other->begin;
		/* A span may have run anywhere, and enclose another frame's by chance. */
		if (event->kind == EVENT_SPAN && other->key != (uint32_t)event->key &&
		    other->stage != event->stage)
			worker->staggered += (double)(other->end - other->begin);
	}
	worker_remember(worker, event, begin);
	return fresh;
}

void share_add_overlapping(struct share *share, const struct event *event, int64_t begin)
{
	share_charge(share, worker_add_stint(share->worker, event, begin), begin, event->time);
}

int load_add_interval(struct load *load, struct stream_row *stream_row, const struct event *event,
		      int64_t begin)
{
	int err = stream_row_take_thread(load, stream_row, event->thread);

	if (stream_row->share && !share_extend(stream_row->share, event, begin))
		share_add_overlapping(stream_row->share, event, begin);
	return err;
}

/* An element's work includes the stages that it calls, for which the thread has been charged. */
static int64_t worker_take_nested(struct worker *worker, int64_t begin, int64_t end)
{
	int64_t nested = 0;

	for (; worker->depth; worker->depth--, worker->top--) {
		const struct stint *stint = &worker->history[worker->top % WORKER_HISTORY];

		if (stint->end <= begin || stint->end > end)
			break;
		nested += stint->end - MAX(stint->begin, begin);
	}
	return MIN(nested, end - begin);
}

int load_add_work(struct load *load, struct stream_row *stream_row, uint32_t thread, int64_t work,
		  int64_t end)
{
	/* The stream row's own is in the cache already, and seldom another thread's. */
	int err = share_is(stream_row->share, stream_row, thread) ?
			  0 :
			  stream_row_take_thread(load, stream_row, thread);
	int64_t nested = 0;

	if (!stream_row->share)
		return err;
	if (unlikely(stream_row->share->worker->depth) &&
	    !(stream_row->stage->flags & STAGE_NET_LATENCY))
		nested = worker_take_nested(stream_row->share->worker, end - work, end);
	share_charge(stream_row->share, work - nested, end - work, end);
	return err;
}

static void worker_pause(struct worker *worker, int64_t length)
{
	worker->first = time_shift(worker->first, length);
	worker->last = time_shift(worker->last, length);
}

void load_pause(struct load *load, uint8_t origin, int64_t length)
{
	struct worker *worker;

	table_for_each(&load->workers, worker)
		if (worker->first <= worker->last && worker->shares->stage->origin == origin)
			worker_pause(worker, length);
}

void load_pause_stage(struct load *load, const struct stage *stage, int64_t from, int64_t length)
{
	struct worker *worker;

	table_for_each(&load->workers, worker)
		if (worker->first <= worker->last && worker->last <= from &&
		    worker->shares->stage == stage)
			worker_pause(worker, length);
}

void load_release(struct load *load)
{
	table_free_all(&load->workers);
	table_free_all(&load->shares);
}
