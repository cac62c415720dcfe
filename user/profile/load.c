// SPDX-License-Identifier: MIT
#include "profile/load.h"

#include <errno.h>
#include <stdlib.h>

#include "profile/state.h"

/* Threads beyond this many are not tracked. That can lose a finding, but changes no figure. */
#define MAX_WORKERS 4096
#define MAX_SHARES 65536

static int share_add(struct load *load, struct stream_row *stream_row, uint32_t thread,
		     uint64_t key)
{
	struct worker *worker = table_get(&load->workers, thread);

	if (!thread || load->shares.count == MAX_SHARES ||
	    (!worker && load->workers.count == MAX_WORKERS))
		return 0;
	if (!worker) {
		worker = table_get_or_add(&load->workers, thread, sizeof(*worker));
		if (!worker)
			return -ENOMEM;
		worker->first = INT64_MAX;
		worker->last = INT64_MIN;
	}
	stream_row->share = table_get_or_add(&load->shares, key, sizeof(*stream_row->share));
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

/* Point @stream_row->share at this thread's share, or at NULL if the thread is not tracked. */
static inline int stream_row_take_thread(struct load *load, struct stream_row *stream_row,
					 uint32_t thread)
{
	uint64_t key = (uint64_t)thread << 32 | stream_row->stage->id;
	struct share *share = table_get(&load->shares, key);

	stream_row->stage->changes_threads |= stream_row->share && stream_row->share != share;
	if (unlikely(!share)) {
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

/*
 * Remember the interval from @begin to @event. Returns the part of it that is not yet counted in
 * the thread's busy time.
 */
static int64_t worker_add_interval(struct worker *worker, const struct event *event, int64_t begin)
{
	int64_t fresh = event->time - begin;

	if (worker->depth && event->time < worker->last) {
		/* Out of order: the thread reports work that it did not do itself. */
		worker->staggered += (double)fresh;
		return 0;
	}
	for (; worker->depth; worker->depth--, worker->top--) {
		const struct work_interval *other = &worker->history[worker->top % WORKER_HISTORY];

		if (other->end <= begin)
			break;
		if (other->begin < begin) {
			/*
			 * Two frames overlap without nesting. The frames of a batch do so too, but
			 * they add almost nothing to @staggered.
			 */
			fresh -= other->end - begin;
			worker->staggered += (double)fresh;
			begin = other->begin;
			continue;
		}
		fresh -= other->end - other->begin;
		/*
		 * A span may have run on any thread, and enclose another frame's interval by
		 * chance.
		 */
		if (event->kind == EVENT_SPAN && other->key != (uint32_t)event->key &&
		    other->stage != event->stage)
			worker->staggered += (double)(other->end - other->begin);
	}
	worker_remember(worker, event, begin);
	return fresh;
}

void share_add_overlapping(struct share *share, const struct event *event, int64_t begin)
{
	share_charge(share, worker_add_interval(share->worker, event, begin), begin, event->time);
}

int load_add_interval(struct load *load, struct stream_row *stream_row, const struct event *event,
		      int64_t begin)
{
	int err = stream_row_take_thread(load, stream_row, event->thread);

	if (stream_row->share && !share_extend(stream_row->share, event, begin))
		share_add_overlapping(stream_row->share, event, begin);
	return err;
}

/*
 * The work that an element reports includes the stages that it called, which are already counted
 * for the thread. Returns their time between @begin and @end.
 */
static int64_t worker_take_nested(struct worker *worker, int64_t begin, int64_t end)
{
	int64_t nested = 0;

	for (; worker->depth; worker->depth--, worker->top--) {
		const struct work_interval *interval =
			&worker->history[worker->top % WORKER_HISTORY];

		if (interval->end <= begin || interval->end > end)
			break;
		nested += interval->end - MAX(interval->begin, begin);
	}
	return MIN(nested, end - begin);
}

int load_add_work(struct load *load, struct stream_row *stream_row, uint32_t thread, int64_t work,
		  int64_t end)
{
	/* Try the row's latest share first: it is in the cache, and is usually this thread's. */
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
