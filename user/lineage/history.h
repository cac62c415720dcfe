/* SPDX-License-Identifier: MIT */
/*
 * The history is a ring of the latest visits, stored as hops (see hop.h). This file decides whether
 * a visit continues a frame that an earlier stage has seen, or starts a new frame.
 */
#ifndef LINEAGE_HISTORY_H
#define LINEAGE_HISTORY_H

#include "lineage/hop.h"

/* The ring is too large for the cache, so its slots are fetched this far ahead of their use. */
#define HOP_PREFETCH 8
/* The most events for one history_fetch(). */
#define HISTORY_FETCH_SIZE 512U

/* Make room for @length hops. With zero, no history is kept. Returns 0 or -ENOMEM. */
int history_init(struct history *history, uint32_t length);
void history_release(struct history *history);

/*
 * Prefetch what the history will need for @events, which are about to be taken. The hash chain of a
 * new frame, and the hops on that chain, have left the cache since their last use. Fetched
 * together, they cost a fraction of what they do one by one.
 */
void history_fetch(const struct lineage *lineage, const struct event *events, size_t count);

/* The slow paths of the inline functions below. */
int64_t history_enter_slowly(struct lineage *lineage, struct site *site, const struct event *event,
			     int64_t begin);
void history_leave_slowly(struct lineage *lineage, struct hop *hop, const struct event *event,
			  bool timed);

static inline struct hop *history_add(struct history *history, uint32_t *chain)
{
	uint32_t number = history->newest + 1 ?: 1;
	struct hop *hop = hop_slot(history, number);

	*chain = history->newest = number;
	/* This may point past the ring, where a prefetch does no harm. */
	__builtin_prefetch(hop + HOP_PREFETCH, 1);
	return hop;
}

/*
 * The time from which a frame in @hop was ready for the next stage: when it left the stage, or, for
 * a queue, when it entered.
 */
static inline int64_t hop_ready(const struct hop *hop, bool is_queue)
{
	return is_queue ? hop->begin : hop->end;
}

/*
 * The fast path at a source: a key higher than any that the stream has had must be a new frame, so
 * there is no need to search for it.
 */
static inline int64_t history_start(struct lineage *lineage, struct site *site,
				    const struct event *event, int64_t begin, uint32_t *chain)
{
	struct stream_lineage *stream = &lineage->streams[site->stream];
	struct history *history = &lineage->history;
	uint32_t older = *chain;
	struct hop *hop;

	if (unlikely(event->key <= stream->highest_key || !site->starts ||
		     event->flags & EVENT_CARRIED))
		return history_enter_slowly(lineage, site, event, begin);
	stream->highest_key = event->key;
	site->hops++;
	site->unfed++;
	hop = history_add(history, chain);
	*hop = (struct hop){ .begin = begin,
			     .end = HOP_OPEN,
			     .key = event->key,
			     .shape = { .opening = event->opening, .depth = 1 },
			     .root = history->newest,
			     .chain = older,
			     .thread = event->thread,
			     .site = site };
	return INT64_MAX;
}

/*
 * Whether the frame of @event reaches @site in the same way as the previous frame did, which allows
 * the fast path. @last is taken to be the frame's newest hop.
 */
static inline bool is_usual(const struct site *site, const struct hop *last,
			    const struct event *event, int64_t begin)
{
	return last->site == site->usual.from && last->key == event->key &&
	       last->shape.all == site->usual.before.all &&
	       event->opening == site->usual.after.opening && !(event->flags & EVENT_CARRIED) &&
	       (likely(!site->usual.overlaps) ? last->end <= begin :
						last->end == HOP_OPEN && last->begin <= begin);
}

/*
 * Add a hop for the frame of @event, which entered @site at @begin. The site has @is_followed set,
 * and the new hop becomes the history's newest. Gives hop_ready() of the hop that the frame came
 * from, or INT64_MAX if there is none.
 */
static inline int64_t history_enter(struct lineage *lineage, struct site *site,
				    const struct event *event, int64_t begin)
{
	struct history *history = &lineage->history;
	uint32_t *chain = history_chain(history, site->shard, site->stream, event->key);
	uint32_t before, root, older;
	struct hop *last;
	int64_t ready;

	if (!site->usual.from)
		return history_start(lineage, site, event, begin, chain);
	before = *chain;
	last = hop_slot(history, before);
	if (unlikely(!is_usual(site, last, event, begin)))
		return history_enter_slowly(lineage, site, event, begin);
	root = last->root;
	older = last->chain;
	ready = hop_ready(last, site->usual.from_queue);
	if (unlikely(site->usual.overlaps))
		last->shape.flags |= HOP_OVERLAPPED;
	last->shape.successors = 1;
	last->site->continued++;
	site->usual.edge->frames++;
	site->hops++;
	*history_add(history, chain) = (struct hop){ .begin = begin,
						     .end = HOP_OPEN,
						     .key = event->key,
						     .shape = site->usual.after,
						     .root = root,
						     .earlier = before,
						     .from = before,
						     .chain = older,
						     .thread = event->thread,
						     .site = site };
	return ready;
}

/* The hop @number has completed with @event. Unless it is @timed, its begin is not known. */
static inline void history_leave(struct lineage *lineage, const struct site *site, uint32_t number,
				 const struct event *event, bool timed)
{
	struct hop *hop = hop_at(&lineage->history, number);

	if (unlikely(!hop))
		return;
	hop->end = MAX(event->time, hop->begin);
	hop->arg = (uint64_t)event->arg >> HOP_ARG_SHIFT;
	if (unlikely(site->is_watched || !timed || hop_is(hop, HOP_OVERLAPPED) ||
		     event->flags & EVENT_REPEATED))
		history_leave_slowly(lineage, hop, event, timed);
}

/* Record that the hop @number will never complete. That became known at @time. */
void history_fail(struct lineage *lineage, uint32_t number, int64_t time);

/* The newest hop of the frame that a @visit to the @overall stage is about, or NULL. */
struct hop *history_find(const struct lineage *lineage, const struct vertex *overall,
			 const struct visit *visit);

/* The frame of @visit has left the @overall stage, so a reused key is free again. */
void history_finish(struct lineage *lineage, const struct vertex *overall,
		    const struct visit *visit);

#endif
