/* SPDX-License-Identifier: MIT */
/*
 * Pairing: begins and ends become visits, and a fate is inferred for the frames that no event
 * settles. docs/reference/figures.md states the rules. The usual cases are inline, for the
 * profile's loop.
 */
#ifndef LINEAGE_PAIRING_H
#define LINEAGE_PAIRING_H

#include "lineage/history.h"

/*
 * These two and the unused frame zero add up to a power of two, which is the pool's largest size.
 */
#define MAX_OPEN 196608
#define MAX_MISSING 65535

static inline bool frame_is_missing(const struct frame *frame)
{
	return frame->list == &frame->list->site->missing;
}

/* Events of this stage were lost since @frame began, so its end may have been among them. */
static inline bool frame_crossed_gap(const struct lineage *lineage, const struct frame *frame)
{
	const struct vertex *vertex = frame->list->site->vertex;

	return frame->begin <= lineage->gap_until[vertex->origin][vertex->domain] &&
	       frame->overtaken != FRAME_SETTLED;
}

/* The slow paths of the inline functions below. */
void pairing_reuse_key(struct lineage *lineage, struct site *site, const struct event *event);
void pairing_evict(struct lineage *lineage, bool missing, int64_t time);
void pairing_tell_end(const struct lineage *lineage, const struct frame *frame,
		      const struct event *event);
void pairing_close_slowly(struct lineage *lineage, struct site *site, struct frame *frame,
			  const struct event *event);

/*
 * @frame is the one that @event settles, or NULL. The members are set one by one: from a compound
 * literal, GCC builds a copy and reads it back with wider loads, which stall for 20 ns.
 */
static inline void visit_init(struct visit *visit, const struct event *event,
			      const struct frame *frame, enum frame_fate fate, bool timed)
{
	visit->fate = fate;
	visit->timed = timed;
	visit->late = visit->left_open = false;
	/* Two CPUs' clocks can put an end a moment before its begin. */
	visit->begin = timed && frame ? MIN(frame->begin, event->time) : event->time;
	visit->end = event->time;
	visit->key = event->key;
	visit->work = event->kind == EVENT_END ? event->work : 0;
	visit->stage = event->stage;
	visit->stream = event->stream;
	visit->thread = event->thread;
	visit->hop = frame ? frame->hop : 0;
	visit->opening = event->opening;
	visit->event = event;
	visit->opened.seen = frame != NULL;
	visit->opened.thread = frame ? frame->thread : 0;
	visit->opened.time = frame ? frame->begin : 0;
}

/*
 * Open a frame. *@ready becomes the time since which it has waited for this stage, or INT64_MAX.
 * NULL when out of memory.
 */
static inline struct frame *pairing_begin(struct lineage *lineage, struct site *site,
					  const struct event *event, int64_t *ready)
{
	struct frame *frame;
	uint32_t hop = 0;

	/* A tracked stage repeats a key after a seek, which only a lost end can confuse. */
	if (unlikely(site->vertex->flags & (STAGE_REUSED_KEYS | STAGE_TRACKED)) &&
	    (site->open.head || site->missing.head))
		pairing_reuse_key(lineage, site, event);
	if (unlikely(lineage->open_count == MAX_OPEN))
		pairing_evict(lineage, false, event->time);
	*ready = INT64_MAX;
	if (likely(site->is_followed)) {
		*ready = history_enter(lineage, site, event, event->time);
		hop = lineage->history.newest;
	}
	frame = frames_add(&lineage->frames, &site->open, event->key);
	if (!frame)
		return NULL;
	frame->begin = event->time;
	frame->cycles = -1;
	frame->thread = event->thread;
	frame->hop = hop;
	frame->opening = event->opening;
	frame->overtaken = 0;
	if (unlikely(event->flags)) {
		if (event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES))
			frame->cycles = event->cycles;
		if (event->flags & EVENT_SETTLED)
			frame->overtaken = FRAME_SETTLED;
	}
	lineage->open_count++;
	return frame;
}

/*
 * Take an EVENT_END, and fill in its @visit. Gives its frame, or NULL if it had no begin. The frame
 * stays among the site's frames until pairing_close().
 */
struct frame *pairing_end(struct lineage *lineage, struct site *site, const struct event *event,
			  struct visit *visit);

/*
 * The same for the usual end, which has no flags and belongs to an open frame. For any other it
 * does nothing, and gives NULL.
 */
static inline struct frame *pairing_end_plainly(struct lineage *lineage, struct site *site,
						const struct event *event, struct visit *visit)
{
	struct frame *frame;

	if (unlikely(event->flags) || unlikely(site->vertex->flags & STAGE_REUSED_KEYS) ||
	    unlikely(lineage->history.reuses_keys && !site->vertex->is_step))
		return NULL;
	frame = frames_find(&lineage->frames, &site->open, event->key, event->opening);
	if (unlikely(!frame))
		return NULL;
	visit_init(visit, event, frame, FRAME_COMPLETED, true);
	history_leave(lineage, site, frame->hop, event, true);
	if (unlikely(lineage->observer.see))
		pairing_tell_end(lineage, frame, event);
	return frame;
}

static inline void pairing_close(struct lineage *lineage, struct site *site, struct frame *frame,
				 const struct event *event)
{
	if (unlikely(!frame))
		return;
	if (unlikely(frame->list != &site->open || frame->previous)) {
		pairing_close_slowly(lineage, site, frame, event);
		return;
	}
	frames_remove(&lineage->frames, frame);
	lineage->open_count--;
}

/* Take an EVENT_SPAN, and fill in its @visit. Gives what pairing_begin() puts in *@ready. */
int64_t pairing_span(struct lineage *lineage, struct site *site, const struct event *event,
		     struct visit *visit);

/* Take an EVENT_DROP, _WITHDRAW, _ABANDON or _STOP. False if it was about no frame at all. */
bool pairing_drop(struct lineage *lineage, struct site *site, const struct event *event,
		  struct visit *visit);

/* Take an EVENT_CLOSE. */
void pairing_close_stream(struct lineage *lineage, const struct event *event);

/* Give each frame of @site its last fate. One that is still open stays ongoing. */
void pairing_clear(struct lineage *lineage, struct site *site, int64_t time);

/* Tell the observer about the frames whose fate is still pending. No event may follow. */
void pairing_finish(const struct lineage *lineage);

#endif
