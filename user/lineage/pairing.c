// SPDX-License-Identifier: MIT
#include "lineage/pairing.h"

#define MAX_SKIPPED 256
#define EVICTION_SAMPLES 8

static void tell(const struct lineage *lineage, const struct visit *visit)
{
	if (lineage->observer.see &&
	    (visit->fate != FRAME_WITHDRAWN || lineage->observer.withdrawals))
		lineage->observer.see(lineage->observer.context, visit);
}

/* Tell the observer of a fate that did not come from an end or a drop of the frame itself. */
static void observe_frame(const struct lineage *lineage, const struct frame *frame,
			  enum frame_fate fate, int64_t time, bool left_open)
{
	const struct site *site = frame->list->site;

	tell(lineage, &(struct visit){ .fate = fate,
				       .timed = true,
				       .left_open = left_open,
				       .begin = frame->begin,
				       .end = MAX(time, frame->begin),
				       .key = frame->key,
				       .stage = site->stage,
				       .stream = site->stream,
				       .thread = frame->thread,
				       .hop = frame->hop,
				       .opening = frame->opening,
				       .opened = { true, frame->thread, frame->begin } });
}

void pairing_tell_end(const struct lineage *lineage, const struct frame *frame,
		      const struct event *event)
{
	struct visit visit;

	visit_init(&visit, event, frame, FRAME_COMPLETED, true);
	tell(lineage, &visit);
}

static void frame_forget(struct lineage *lineage, struct frame *frame)
{
	--*(frame_is_missing(frame) ? &lineage->missing_count : &lineage->open_count);
	frames_remove(&lineage->frames, frame);
}

static void frame_count(const struct lineage *lineage, const struct frame *frame,
			enum frame_fate fate, int64_t time, int step)
{
	if (lineage->owner.count)
		lineage->owner.count(lineage->owner.context, frame->list->site, fate, frame->begin,
				     time, step);
}

/*
 * Give a frame its final fate, and free it. A missing frame keeps the fate that it got when it went
 * missing.
 */
static void frame_settle(struct lineage *lineage, struct frame *frame, enum frame_fate fate,
			 int64_t time)
{
	if (frame_is_missing(frame)) {
		observe_frame(lineage, frame, frame->fate, frame->missed, false);
	} else {
		frame_count(lineage, frame, fate, time, 1);
		observe_frame(lineage, frame, fate, time, false);
		history_fail(lineage, frame->hop, time);
	}
	frame_forget(lineage, frame);
}

/*
 * Make room by giving up the oldest frame of the longest among a few sampled lists. A stage that
 * never ends its frames then loses its own, and does not push out those of other stages.
 */
void pairing_evict(struct lineage *lineage, bool missing, int64_t time)
{
	const struct frame_list *longest = NULL;

	for (int samples = 0; samples < EVICTION_SAMPLES;) {
		const struct frame *frame;

		lineage->eviction_hand = lineage->eviction_hand % lineage->frames.used + 1;
		frame = &lineage->frames.pool[lineage->eviction_hand];
		if (!frame->list || frame_is_missing(frame) != missing)
			continue;
		if (!longest || frame->list->count > longest->count)
			longest = frame->list;
		samples++;
	}
	frame_settle(lineage, &lineage->frames.pool[longest->head], FRAME_UNKNOWN, time);
}

/*
 * If the tracer lost events while the frame was open, its end may have been among them. Its fate is
 * then unknown, and it is never counted as dropped.
 */
static enum frame_fate inferred_fate(const struct lineage *lineage, const struct frame *frame,
				     enum frame_fate fate)
{
	return frame_crossed_gap(lineage, frame) ? FRAME_UNKNOWN : fate;
}

static void frame_miss(struct lineage *lineage, struct frame *frame, enum frame_fate fate,
		       int64_t time)
{
	if (lineage->missing_count == lineage->missing_limit)
		pairing_evict(lineage, true, time);
	frame->fate = inferred_fate(lineage, frame, fate);
	frame->missed = time;
	frame_count(lineage, frame, frame->fate, time, 1);
	history_fail(lineage, frame->hop, time);
	frames_move(&lineage->frames, frame, &frame->list->site->missing);
	lineage->open_count--;
	lineage->missing_count++;
}

/*
 * An end or a drop has come for @frame. If the frame was missing, undo the fate that was inferred
 * for it.
 */
static void frame_take_back(struct lineage *lineage, const struct frame *frame)
{
	struct hop *hop = hop_at(&lineage->history, frame->hop);

	if (!frame_is_missing(frame))
		return;
	frame_count(lineage, frame, frame->fate, frame->missed, -1);
	lineage->reach = MIN(lineage->reach, frame->begin);
	if (hop)
		hop->shape.flags &= ~(HOP_FAILED | HOP_UNSETTLED);
}

static struct frame *frame_in_opening(const struct lineage *lineage, const struct site *site,
				      const struct event *event)
{
	struct frame *frame =
		frames_find(&lineage->frames, &site->open, event->key, event->opening);

	return frame ?: frames_find(&lineage->frames, &site->missing, event->key, event->opening);
}

/*
 * The frame that an end or a drop refers to. A program may begin it with one handle on a stream's
 * name and end it with another, but a frame of a closed opening belongs to that opening alone.
 */
static struct frame *frame_of(const struct lineage *lineage, const struct site *site,
			      const struct event *event)
{
	struct frame *frame = frame_in_opening(lineage, site, event);

	if (frame)
		return frame;
	frame = frames_find(&lineage->frames, &site->open, event->key, FRAMES_ANY_OPENING);
	return frame && frame->overtaken != FRAME_SETTLED ? frame : NULL;
}

/* The key is in use again, so whatever had it before will never end. */
__attribute__((noinline)) void pairing_reuse_key(struct lineage *lineage, struct site *site,
						 const struct event *event)
{
	struct frame *older = frame_in_opening(lineage, site, event);

	if (older && older->overtaken != FRAME_SETTLED &&
	    (site->vertex->flags & STAGE_REUSED_KEYS || frame_crossed_gap(lineage, older)))
		frame_settle(lineage, older, inferred_fate(lineage, older, FRAME_DROPPED),
			     event->time);
}

/* For a visit with no EVENT_BEGIN. Gives what history_enter() does. */
static int64_t visit_enter(struct lineage *lineage, struct site *site, struct visit *visit)
{
	int64_t ready;

	if (!site->is_followed)
		return INT64_MAX;
	ready = history_enter(lineage, site, visit->event, visit->begin);
	visit->hop = lineage->history.newest;
	return ready;
}

static void visit_leave(struct lineage *lineage, struct site *site, const struct visit *visit)
{
	if (visit->fate == FRAME_COMPLETED)
		history_leave(lineage, site, visit->hop, visit->event, visit->timed);
	else
		history_fail(lineage, visit->hop, visit->end);
	if (!site->vertex->is_step && lineage->history.reuses_keys)
		history_finish(lineage, site->vertex, visit);
	tell(lineage, visit);
}

struct frame *pairing_end(struct lineage *lineage, struct site *site, const struct event *event,
			  struct visit *visit)
{
	struct frame *frame = frame_of(lineage, site, event);
	/* A camera that is connected again repeats its keys too, and a loss may hide its close. */
	bool timed =
		frame && !(event->flags & EVENT_UNTIMED) &&
		!((site->vertex->flags & STAGE_REUSED_KEYS || frame->opening != event->opening) &&
		  frame_crossed_gap(lineage, frame));

	visit_init(visit, event, frame, FRAME_COMPLETED, timed);
	if (frame) {
		visit->late = frame_is_missing(frame) ? frame->fate == FRAME_DROPPED :
							event->flags & EVENT_LATE;
		frame_take_back(lineage, frame);
	} else {
		visit_enter(lineage, site, visit);
	}
	visit_leave(lineage, site, visit);
	return frame;
}

/*
 * A frame has ended while older ones are still open: those before @ended, or for a span those that
 * began before @begin. Count that against each of them. A frame that is overtaken more than
 * EVENT_MAX_REORDERING times is taken for dropped, so each is visited at most 17 times and the cost
 * per frame is constant. Frames of other openings are not overtaken, and at most MAX_SKIPPED of
 * them are stepped over.
 */
static __attribute__((noinline)) void overtake(struct lineage *lineage, struct site *site,
					       const struct frame *ended, int64_t begin,
					       const struct event *event)
{
	struct frame *frame = frames_get(&lineage->frames, site->open.head), *next;
	uint16_t opening = ended ? ended->opening : event->opening;
	int skips_left = MAX_SKIPPED;

	if (site->vertex->flags & STAGE_TRACKED)
		return;
	for (; frame && skips_left && (ended ? frame != ended : frame->begin < begin);
	     frame = next) {
		next = frames_get(&lineage->frames, frame->next);
		if (frame->opening != opening || frame->overtaken == FRAME_SETTLED)
			skips_left--;
		else if (++frame->overtaken > EVENT_MAX_REORDERING)
			frame_miss(lineage, frame, FRAME_DROPPED, event->time);
	}
}

void pairing_close_slowly(struct lineage *lineage, struct site *site, struct frame *frame,
			  const struct event *event)
{
	if (!frame_is_missing(frame))
		overtake(lineage, site, frame, 0, event);
	frame_forget(lineage, frame);
}

__attribute__((flatten)) int64_t pairing_span(struct lineage *lineage, struct site *site,
					      const struct event *event, struct visit *visit)
{
	int64_t ready;

	visit_init(visit, event, NULL, FRAME_COMPLETED, true);
	visit->begin -= event->length;
	lineage->reach = MIN(lineage->reach, visit->begin);
	if (site->vertex->flags & (STAGE_REUSED_KEYS | STAGE_TRACKED))
		pairing_reuse_key(lineage, site, event);
	ready = visit_enter(lineage, site, visit);
	if (site->open.head)
		overtake(lineage, site, NULL, visit->begin, event);
	visit_leave(lineage, site, visit);
	return ready;
}

bool pairing_drop(struct lineage *lineage, struct site *site, const struct event *event,
		  struct visit *visit)
{
	struct frame *frame = frame_of(lineage, site, event);
	enum frame_fate fate = event->kind == EVENT_DROP    ? FRAME_DROPPED :
			       event->kind == EVENT_ABANDON ? FRAME_UNKNOWN :
			       event->kind == EVENT_STOP    ? FRAME_ONGOING :
							      FRAME_WITHDRAWN;

	if (!frame && fate >= FRAME_ONGOING)
		return false;
	visit_init(visit, event, frame, fate, frame != NULL);
	if (frame) {
		visit->late = frame_is_missing(frame) && frame->fate == FRAME_DROPPED;
		frame_take_back(lineage, frame);
	} else {
		visit_enter(lineage, site, visit);
	}
	if (fate == FRAME_ONGOING) {
		history_fail(lineage, frame->hop, event->time);
		observe_frame(lineage, frame, fate, event->time, false);
	} else {
		visit_leave(lineage, site, visit);
	}
	if (frame)
		frame_forget(lineage, frame);
	return fate != FRAME_WITHDRAWN;
}

void pairing_close_stream(struct lineage *lineage, const struct event *event)
{
	for (struct site *site = lineage->streams[event->stream].sites; site;
	     site = site->next_of_stream) {
		struct frame *frame = frames_get(&lineage->frames, site->open.head), *next;

		for (; frame && site->vertex->origin == event->origin; frame = next) {
			next = frames_get(&lineage->frames, frame->next);
			if (frame->opening == event->opening && frame->overtaken != FRAME_SETTLED)
				frame_miss(lineage, frame,
					   event->stopped ? FRAME_ONGOING : FRAME_DROPPED,
					   event->time);
		}
	}
}

void pairing_clear(struct lineage *lineage, struct site *site, int64_t time)
{
	struct frame *frame;

	while ((frame = frames_get(&lineage->frames, site->open.head ?: site->missing.head)))
		frame_settle(lineage, frame, inferred_fate(lineage, frame, FRAME_ONGOING), time);
}

void pairing_finish(const struct lineage *lineage)
{
	for (uint32_t i = 1; i <= lineage->frames.used; i++) {
		const struct frame *frame = &lineage->frames.pool[i];

		if (!frame->list)
			continue;
		if (frame_is_missing(frame))
			observe_frame(lineage, frame, frame->fate, frame->missed, false);
		else if (frame_crossed_gap(lineage, frame))
			observe_frame(lineage, frame, FRAME_UNKNOWN, lineage->last_time, true);
		else
			observe_frame(lineage, frame, FRAME_ONGOING, lineage->last_time, true);
	}
}
