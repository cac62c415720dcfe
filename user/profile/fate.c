// SPDX-License-Identifier: MIT
#include "profile/fate.h"

#define MAX_STRANGERS 256
#define EVICTION_SAMPLES 8

static void outcome_note_begin(struct frame_outcome *outcome, const struct frame *frame)
{
	outcome->opened.seen = true;
	outcome->opened.thread = frame->thread;
	outcome->opened.time = frame->begin;
}

static void observe_frame(const struct profile *profile, const struct frame *frame,
			  enum frame_fate fate, int64_t time, bool left_open)
{
	const struct lane *lane = frame->list->lane;
	struct frame_outcome outcome = { .fate = fate,
					 .timed = true,
					 .left_open = left_open,
					 .begin = frame->begin,
					 .end = MAX(time, frame->begin),
					 .key = frame->key,
					 .stage = lane->stage->id,
					 .stream = lane->stream,
					 .thread = frame->thread,
					 .opening = frame->opening };

	outcome_note_begin(&outcome, frame);
	if (profile->observer.see)
		profile->observer.see(profile->observer.context, &outcome);
}

void fate_tell(const struct profile *profile, const struct event *event, const struct frame *frame,
	       enum frame_fate fate, bool timed, int64_t begin)
{
	struct frame_outcome outcome = { .fate = fate,
					 .timed = timed,
					 .begin = timed ? begin : event->time,
					 .end = event->time,
					 .key = event->key,
					 .work = event->kind == EVENT_END ? event->work : 0,
					 .stage = event->stage,
					 .stream = event->stream,
					 .thread = event->thread,
					 .opening = event->opening,
					 .event = event };

	if (frame) {
		outcome_note_begin(&outcome, frame);
		outcome.late = frame_is_missing(frame) && frame->fate == FRAME_DROPPED;
	}
	profile->observer.see(profile->observer.context, &outcome);
}

/* Give a frame its last fate. A missing frame has had one since it went missing. */
static void frame_settle(struct profile *profile, struct frame *frame, enum frame_fate fate,
			 int64_t time)
{
	if (frame_is_missing(frame)) {
		observe_frame(profile, frame, frame->fate, frame->missed, false);
	} else {
		fate_count(profile, frame->list->lane, fate, frame->begin, time, 1);
		observe_frame(profile, frame, fate, time, false);
	}
	frame_forget(profile, frame);
}

/* Settle the oldest frame of a long list, so that a stage that leaks harms no other. */
void fate_evict(struct profile *profile, bool missing, int64_t time)
{
	const struct frame_list *longest = NULL;

	for (int samples = 0; samples < EVICTION_SAMPLES;) {
		const struct frame *frame;

		profile->eviction_hand = profile->eviction_hand % profile->frames.used + 1;
		frame = &profile->frames.pool[profile->eviction_hand];
		if (!frame->list || frame_is_missing(frame) != missing)
			continue;
		if (!longest || frame->list->count > longest->count)
			longest = frame->list;
		samples++;
	}
	frame_settle(profile, &profile->frames.pool[longest->head], FRAME_UNKNOWN, time);
}

/* The tracer's own losses never turn into drops. */
static enum frame_fate inferred_fate(const struct profile *profile, const struct frame *frame)
{
	return frame_crossed_gap(profile, frame) ? FRAME_UNKNOWN : FRAME_DROPPED;
}

void fate_give_up(struct profile *profile, struct frame *frame, int64_t time)
{
	frame_settle(profile, frame, inferred_fate(profile, frame), time);
}

static void frame_miss(struct profile *profile, struct frame *frame, int64_t time)
{
	struct lane *lane = frame->list->lane;

	if (profile->missing_count == profile->missing_limit)
		fate_evict(profile, true, time);
	frame->fate = inferred_fate(profile, frame);
	frame->missed = time;
	fate_count(profile, lane, frame->fate, frame->begin, time, 1);
	frames_move(&profile->frames, frame, &lane->missing);
	profile->open_count--;
	profile->missing_count++;
}

void fate_take_back(struct profile *profile, const struct frame *frame)
{
	if (!frame_is_missing(frame))
		return;
	fate_count(profile, frame->list->lane, frame->fate, frame->begin, frame->missed, -1);
	profile->reach = MIN(profile->reach, frame->begin);
}

/*
 * Each frame is passed 17 times at most, so the cost for each frame is constant. Frames of other
 * openings are not overtaken, and only so many of them are stepped over.
 */
void fate_overtake(struct profile *profile, struct lane *lane, const struct frame *ended,
		   int64_t begin, const struct event *event)
{
	struct frame *frame = frames_get(&profile->frames, lane->open.head), *next;
	uint16_t opening = ended ? ended->opening : event->opening;
	int strangers = MAX_STRANGERS;

	if (lane->stage->flags & STAGE_TRACKED)
		return;
	for (; frame && strangers && (ended ? frame != ended : frame->begin < begin);
	     frame = next) {
		next = frames_get(&profile->frames, frame->next);
		if (frame->opening != opening || frame->overtaken == FRAME_SETTLED)
			strangers--;
		else if (++frame->overtaken > EVENT_MAX_REORDERING)
			frame_miss(profile, frame, event->time);
	}
}

void fate_close(struct profile *profile, const struct event *event)
{
	for (struct lane *lane = profile->streams[event->stream]; lane;
	     lane = lane->next_of_stream) {
		struct frame *frame = frames_get(&profile->frames, lane->open.head), *next;

		for (; frame && lane->stage->origin == event->origin; frame = next) {
			next = frames_get(&profile->frames, frame->next);
			if (frame->opening == event->opening && frame->overtaken != FRAME_SETTLED)
				frame_miss(profile, frame, event->time);
		}
	}
}

void profile_finish(struct profile *profile)
{
	for (uint32_t i = 1; i <= profile->frames.used; i++) {
		const struct frame *frame = &profile->frames.pool[i];

		if (!frame->list)
			continue;
		if (frame_is_missing(frame))
			observe_frame(profile, frame, frame->fate, frame->missed, false);
		else if (frame_crossed_gap(profile, frame))
			observe_frame(profile, frame, FRAME_UNKNOWN, profile->last_time, true);
		else
			observe_frame(profile, frame, FRAME_ONGOING, profile->last_time, true);
	}
}
