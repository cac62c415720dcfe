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
void pairing_overtake(struct lineage *lineage, struct site *site, const struct frame *ended,
		      int64_t begin, const struct event *event);
struct frame *pairing_end_slowly(struct lineage *lineage, struct site *site,
				 const struct event *event, struct visit *visit);

static inline void frame_forget(struct lineage *lineage, struct frame *frame)
{
	--*(frame_is_missing(frame) ? &lineage->missing_count : &lineage->open_count);
	frames_remove(&lineage->frames, frame);
}

/* @frame is the one that @event settles, or NULL. */
static inline struct visit visit_of(const struct event *event, const struct frame *frame,
				    enum frame_fate fate, bool timed)
{
	/* Two CPUs' clocks can put an end a moment before its begin. */
	return (struct visit){
		.fate = fate,
		.timed = timed,
		.begin = timed && frame ? MIN(frame->begin, event->time) : event->time,
		.end = event->time,
		.key = event->key,
		.work = event->kind == EVENT_END ? event->work : 0,
		.stage = event->stage,
		.stream = event->stream,
		.thread = event->thread,
		.hop = frame ? frame->hop : 0,
		.opening = event->opening,
		.event = event,
		.opened = { frame != NULL, frame ? frame->thread : 0, frame ? frame->begin : 0 }
	};
}

/*
 * Open a frame. *@ready becomes the time since which it has waited for this stage, or INT64_MAX.
 * NULL when out of memory.
 */
static inline struct frame *pairing_begin(struct lineage *lineage, struct site *site,
					  const struct event *event, int64_t *ready)
{
	uint32_t flags = site->vertex->flags;
	struct frame *frame;

	/* A tracked stage repeats a key after a seek, which only a lost end can confuse. */
	if (unlikely(flags & (STAGE_REUSED_KEYS | STAGE_TRACKED)) &&
	    (site->open.head || site->missing.head))
		pairing_reuse_key(lineage, site, event);
	if (unlikely(lineage->open_count == MAX_OPEN))
		pairing_evict(lineage, false, event->time);
	*ready = site->is_followed ? history_enter(lineage, site, event, event->time) : INT64_MAX;
	frame = frames_add(&lineage->frames, &site->open, event->key);
	if (!frame)
		return NULL;
	frame->begin = event->time;
	frame->cycles = event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES) ? event->cycles : -1;
	frame->thread = event->thread;
	frame->hop = site->is_followed ? lineage->history.newest : 0;
	frame->opening = event->opening;
	frame->overtaken = event->flags & EVENT_SETTLED ? FRAME_SETTLED : 0;
	lineage->open_count++;
	return frame;
}

/*
 * Take an EVENT_END, and fill in its @visit. Gives its frame, or NULL if it had no begin. The frame
 * stays among the site's frames until pairing_close().
 */
static inline struct frame *pairing_end(struct lineage *lineage, struct site *site,
					const struct event *event, struct visit *visit)
{
	struct frame *frame =
		frames_find(&lineage->frames, &site->open, event->key, event->opening);

	if (unlikely(!frame || event->flags & (EVENT_UNTIMED | EVENT_LATE) ||
		     lineage->observer.see || lineage->history.reuses_keys ||
		     site->vertex->flags & STAGE_REUSED_KEYS)) {
		/* A copy, so that the usual case can keep its visit in registers. */
		struct visit unusual;

		frame = pairing_end_slowly(lineage, site, event, &unusual);
		*visit = unusual;
		return frame;
	}
	*visit = visit_of(event, frame, FRAME_COMPLETED, true);
	history_leave(lineage, site, frame->hop, event, true);
	return frame;
}

static inline void pairing_close(struct lineage *lineage, struct site *site, struct frame *frame,
				 const struct event *event)
{
	if (unlikely(!frame))
		return;
	if (unlikely(frame->previous) && !frame_is_missing(frame))
		pairing_overtake(lineage, site, frame, 0, event);
	frame_forget(lineage, frame);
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
