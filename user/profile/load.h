/* SPDX-License-Identifier: MIT */
/* How each thread divides its time among the stages. This is evidence for the verdict. */
#ifndef PROFILE_LOAD_H
#define PROFILE_LOAD_H

#include <stdbool.h>

#include "base/table.h"
#include "base/util.h"
#include "model/event.h"

#define WORKER_HISTORY 16
#define SHARE_CACHE_SIZE 1024
#define SHARE_CACHE_STRIDE 67

struct lane;

struct stint {
	int64_t begin, end;
	uint32_t key; /* its low half */
	uint32_t stage;
};

/* A thread. Times are ns. */
struct worker {
	int64_t first, last;
	int64_t longest_pause;
	double busy;
	/* The part of @busy from frames that overlapped without nesting, as no thread's work can.
	 */
	double staggered;
	struct share *shares;
	/* The latest outermost intervals, as a ring, in case the next one encloses them. */
	unsigned int top, depth;
	struct stint history[WORKER_HISTORY];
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
		(struct stint){ begin, event->time, (uint32_t)event->key, event->stage };
	worker->depth += worker->depth < WORKER_HISTORY;
}

/* The usual case of load_add_interval(): the thread has done nothing since @begin. Or else false.
 */
static inline bool share_extend(struct share *share, const struct event *event, int64_t begin)
{
	struct worker *worker = share->worker;

	if (unlikely(begin < worker->last || !worker->depth))
		return false;
	worker_remember(worker, event, begin);
	share->time += (double)(event->time - begin);
	worker->busy += (double)(event->time - begin);
	worker->longest_pause = MAX(worker->longest_pause, begin - worker->last);
	worker->last = event->time;
	return true;
}

/* The thread of @event, an end or a span, also began the frame. */
int load_add_interval(struct load *load, struct lane *lane, const struct event *event,
		      int64_t begin);

/* The thread did so much work, by the source's own account, at some time up to @end. */
int load_add_work(struct load *load, struct lane *lane, uint32_t thread, int64_t work, int64_t end);

/* As stage_pause(), for the threads of one origin. */
void load_pause(struct load *load, uint8_t origin, int64_t length);

/* The same for the threads of @stage that have not worked since @from. */
void load_pause_stage(struct load *load, const struct stage *stage, int64_t from, int64_t length);

void load_release(struct load *load);

#endif
