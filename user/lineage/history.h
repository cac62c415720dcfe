/* SPDX-License-Identifier: MIT */
/* Frame identity: puts each visit into the history, as the next hop of its frame or a new one. */
#ifndef LINEAGE_HISTORY_H
#define LINEAGE_HISTORY_H

#include "lineage/hop.h"

/* The ring is too large for the cache, so its slots are fetched this far ahead of their use. */
#define HOP_PREFETCH 8

/* With a @length of zero, it stays empty. Gives 0 or -ENOMEM. */
int history_init(struct history *history, uint32_t length);
void history_release(struct history *history);

/* The rare halves of the functions below. */
int64_t history_enter_slowly(struct lineage *lineage, struct site *site, const struct event *event,
			     int64_t begin);
void history_leave_slowly(struct lineage *lineage, struct hop *hop, const struct event *event,
			  bool timed);

static inline struct hop *history_add(struct history *history, uint32_t *chain)
{
	if (unlikely(!++history->newest))
		history->newest++;
	*chain = history->newest;
	__builtin_prefetch(hop_slot(history, history->newest + HOP_PREFETCH), 1);
	return hop_slot(history, history->newest);
}

/* Since when a frame that has been in @hop could have begun in the next stage. */
static inline int64_t hop_ready(const struct hop *hop)
{
	return hop->site->vertex->is_queue ? hop->begin : hop->end;
}

/*
 * The frame of @event has entered a site that is followed, at @begin. Its hop is then the newest.
 * Gives hop_ready() of the hop that it came from, or INT64_MAX.
 */
static inline int64_t history_enter(struct lineage *lineage, struct site *site,
				    const struct event *event, int64_t begin)
{
	struct history *history = &lineage->history;
	uint32_t *chain, before, root, next_chain;
	struct hop *last;
	int64_t ready;

	if (!site->usual.from)
		return history_enter_slowly(lineage, site, event, begin);
	chain = history_chain(history, site->stream, event->key);
	before = *chain;
	last = hop_slot(history, before);
	if (unlikely(last->site != site->usual.from || last->key != event->key ||
		     last->shape.all != site->usual.before.all ||
		     event->opening != site->usual.after.opening || last->end > begin ||
		     event->flags & EVENT_CARRIED))
		return history_enter_slowly(lineage, site, event, begin);
	root = last->root;
	next_chain = last->chain;
	ready = hop_ready(last);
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
						     .chain = next_chain,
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
	if (unlikely(site->is_watched || !timed || hop_is(hop, HOP_OVERLAPPED) ||
		     event->flags & EVENT_REPEATED))
		history_leave_slowly(lineage, hop, event, timed);
}

/* The hop @number will never complete, as became clear at @time. */
void history_fail(struct lineage *lineage, uint32_t number, int64_t time);

/* The newest hop of the frame that a @visit to the @overall stage is about, or NULL. */
struct hop *history_find(const struct lineage *lineage, const struct vertex *overall,
			 const struct visit *visit);

/* The frame of @visit has left the @overall stage, so a reused key is free again. */
void history_finish(struct lineage *lineage, const struct vertex *overall,
		    const struct visit *visit);

#endif
