/* SPDX-License-Identifier: MIT */
/* A thread, and its share of the work of each stage. load.h adds to them. */
#ifndef PROFILE_WORKER_H
#define PROFILE_WORKER_H

#include <stdbool.h>

#include "base/table.h"
#include "base/util.h"
#include "model/event.h"

#define WORKER_HISTORY 16
#define SHARE_CACHE_SIZE 1024
#define SHARE_CACHE_STRIDE 67

struct work_interval {
	int64_t begin, end;
	uint32_t key; /* its low half */
	uint32_t stage;
};

/* A thread. Times are ns. */
struct worker {
	int64_t first, last;
	int64_t longest_pause;
	double busy;
	/*
	 * The part of @busy that comes from frames which overlapped without nesting. One thread
	 * cannot work like that, so a large value means that @busy is not really this thread's
	 * work.
	 */
	double staggered;
	struct share *shares;
	/* The latest outermost intervals, as a ring, in case the next one encloses them. */
	unsigned int top, depth;
	struct work_interval history[WORKER_HISTORY];
};

/* One thread's work for one stage, without the stages nested in it. */
struct share {
	struct worker *worker;
	struct stage *stage;
	struct share *next;
	uint32_t thread;
	uint32_t stream;
	bool one_stream;
	double time;
	double time_logged; /* how much of it is in the log of activity */
};

struct load {
	struct table workers; /* by thread */
	struct table shares; /* by thread and stage */
	struct share *cached_shares[SHARE_CACHE_SIZE];
};

static inline struct share **share_cached(struct load *load, uint32_t stage, uint32_t thread)
{
	return &load->cached_shares[(stage * SHARE_CACHE_STRIDE + thread) % SHARE_CACHE_SIZE];
}

static inline void worker_remember(struct worker *worker, const struct event *event, int64_t begin)
{
	worker->history[++worker->top % WORKER_HISTORY] =
		(struct work_interval){ begin, event->time, (uint32_t)event->key, event->stage };
	if (unlikely(worker->depth < WORKER_HISTORY))
		worker->depth++;
}

/*
 * The fast path of load_add_interval(), for a thread that has done nothing else since @begin.
 * Returns false, and changes nothing, if it does not apply.
 */
static inline bool share_extend(struct share *share, const struct event *event, int64_t begin)
{
	struct worker *worker = share->worker;
	int64_t end = event->time, pause;

	if (unlikely(begin < worker->last || !worker->depth))
		return false;
	pause = begin - worker->last;
	worker_remember(worker, event, begin);
	share->time += (double)(end - begin);
	worker->busy += (double)(end - begin);
	if (unlikely(pause > worker->longest_pause))
		worker->longest_pause = pause;
	worker->last = end;
	return true;
}

#endif
