// SPDX-License-Identifier: MIT
/* What each event does to a profile. docs/profiles.md states the rules. */
#include "profile/profile.h"

#include <errno.h>
#include <stdlib.h>

#include "profile/fate.h"
#include "profile/lane.h"

struct profile *profile_new(const struct names *names, struct window window)
{
	struct profile *profile = calloc(1, sizeof(*profile));

	if (!profile)
		return NULL;
	profile->names = names;
	profile->window = window;
	profile->missing_limit = MAX_MISSING;
	profile->last_time = INT64_MIN;
	profile->reach = INT64_MAX;
	for (size_t origin = 0; origin < ARRAY_SIZE(profile->gap_until); origin++)
		for (size_t domain = 0; domain < DOMAIN_COUNT; domain++)
			profile->gap_until[origin][domain] = INT64_MIN;
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	lanes_release(profile);
	frames_release(&profile->frames);
	load_release(&profile->load);
	absences_release(&profile->absences);
	free(profile);
}

void profile_limit_missing(struct profile *profile, uint32_t limit)
{
	profile->missing_limit = MIN(limit, MAX_MISSING);
}

void profile_observe(struct profile *profile, struct frame_observer observer)
{
	profile->observer = observer;
}

static inline struct frame *frame_in_opening(const struct profile *profile, const struct lane *lane,
					     const struct event *event)
{
	struct frame *frame =
		frames_find(&profile->frames, &lane->open, event->key, event->opening);

	return frame ?: frames_find(&profile->frames, &lane->missing, event->key, event->opening);
}

/*
 * The frame that an end or a drop refers to. A program may begin it with one handle on a stream's
 * name and end it with another, but a frame of a closed opening belongs to that opening alone.
 */
static inline struct frame *frame_of(const struct profile *profile, const struct lane *lane,
				     const struct event *event)
{
	struct frame *frame = frame_in_opening(profile, lane, event);

	if (frame)
		return frame;
	frame = frames_find(&profile->frames, &lane->open, event->key, FRAMES_ANY_OPENING);
	return frame && frame->overtaken != FRAME_SETTLED ? frame : NULL;
}

/* The key is in use again, so whatever had it before will never end. */
static void key_reuse(struct profile *profile, struct lane *lane, const struct event *event)
{
	struct frame *older = frame_in_opening(profile, lane, event);

	if (older && older->overtaken != FRAME_SETTLED &&
	    (lane->stage->flags & STAGE_REUSED_KEYS || frame_crossed_gap(profile, older)))
		fate_give_up(profile, older, event->time);
}

static inline void note_begin(struct profile *profile, struct lane *lane, const struct event *event,
			      int64_t begin, bool counts)
{
	struct stage *stage = lane->stage;

	if (unlikely(begin < stage->first_time))
		stage->first_time = begin;
	/* A tracked stage repeats a key after a seek, which only a lost end can confuse. */
	if (unlikely(stage->flags & (STAGE_REUSED_KEYS | STAGE_TRACKED)))
		key_reuse(profile, lane, event);
	if (stage->is_step)
		flow_enter(&profile->flow, &stage->inflow, stage->is_queue, event, begin, counts);
}

static int take_begin(struct profile *profile, struct lane *lane, const struct event *event,
		      bool counts)
{
	struct frame *frame;

	note_begin(profile, lane, event, event->time, counts);
	if (unlikely(profile->open_count == MAX_OPEN))
		fate_evict(profile, false, event->time);
	frame = frames_add(&profile->frames, &lane->open, event->key);
	if (!frame)
		return -ENOMEM;
	frame->begin = event->time;
	frame->cycles = event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES) ? event->cycles : -1;
	frame->thread = event->thread;
	frame->opening = event->opening;
	frame->overtaken = event->flags & EVENT_SETTLED ? FRAME_SETTLED : 0;
	profile->open_count++;
	return 0;
}

static int take_work(struct profile *profile, struct lane *lane, const struct event *event)
{
	if (!(lane->stage->flags & STAGE_OWN_TIME) || event->work <= 0)
		return 0;
	lane->tally.work += (double)event->work;
	return load_add_work(&profile->load, lane, event->thread, event->work, event->time);
}

/* A frame that a stage only held for much of the time had no claim on the thread meanwhile. */
static void split_frame(struct profile *profile, struct lane *lane, const struct event *event,
			int64_t begin)
{
	if (lane->stage->is_queue ||
	    begin <= profile->gap_until[lane->stage->origin][DOMAIN_SCHEDULER] ||
	    (lane->stage->flags & STAGE_OWN_TIME && event->work < (event->time - begin) / 4 * 3))
		return;
	absences_split(&profile->absences, event->thread, begin, event->time, &lane->tally.split);
}

/* @frame is NULL for a span, or an end with no begin. */
static inline int complete(struct profile *profile, struct lane *lane, const struct event *event,
			   const struct frame *frame, bool timed, int64_t begin, bool counts)
{
	uint32_t thread = frame ? frame->thread : event->thread;
	struct stage *stage = lane->stage;
	int err;

	if (unlikely(profile->observer.see))
		fate_tell(profile, event, frame, FRAME_COMPLETED, timed, begin);
	if (stage->is_step)
		flow_leave(&profile->flow, &stage->inflow, stage->is_queue, event, begin, counts);
	if (!counts) {
		fate_count(profile, lane, FRAME_COMPLETED, begin, event->time, 1);
		return 0;
	}

	lane->tally.fates[FRAME_COMPLETED]++;
	if (unlikely(event->flags & EVENT_REPEATED))
		lane->tally.repeated++;
	if (unlikely(profile->absences.threads.count) && timed && thread == event->thread)
		split_frame(profile, lane, event, begin);
	err = lane_complete(profile, lane, timed, begin, event->time);
	if (err || !stage->is_step)
		return err;
	if (stage->flags & STAGE_OWN_TIME) {
		stage->pressed += !!(event->flags & EVENT_PRESSED);
		return event->kind == EVENT_END ? take_work(profile, lane, event) : 0;
	}
	/* A device's engines share no thread. */
	if (!timed || stage->is_queue || thread != event->thread || stage->domain == DOMAIN_MODULE)
		return 0;
	if (share_extend(lane->share, event, begin))
		return 0;
	return load_add_interval(&profile->load, lane, event, begin);
}

/* Each thread has a counter of its own, so both readings must be one thread's. */
static void take_cycles(struct lane *lane, const struct frame *frame, const struct event *event)
{
	bool user_only = event->flags & EVENT_USER_CYCLES;

	if (frame->thread != event->thread || frame->cycles < 0 || event->cycles < frame->cycles)
		return;
	lane->tally.cycles[user_only].frames++;
	lane->tally.cycles[user_only].sum += (double)(event->cycles - frame->cycles);
}

static __attribute__((noinline)) int take_unmatched(struct profile *profile, struct lane *lane,
						    const struct event *event, bool counts)
{
	lane->stage->first_time = MIN(lane->stage->first_time, event->time);
	lane->tally.unmatched += counts && !(event->flags & (EVENT_UNTIMED | EVENT_REPEATED));
	return complete(profile, lane, event, NULL, false, event->time, counts);
}

static int take_end(struct profile *profile, struct lane *lane, const struct event *event,
		    bool counts)
{
	struct frame *frame = frame_of(profile, lane, event);
	bool timed = !(event->flags & EVENT_UNTIMED);
	int err;

	if (unlikely(!frame))
		return take_unmatched(profile, lane, event, counts);
	if (unlikely(frame_is_missing(frame))) {
		fate_take_back(profile, frame);
		lane->tally.late += counts && frame->fate == FRAME_DROPPED;
	} else if (unlikely(event->flags & EVENT_LATE)) {
		lane->tally.late += counts;
	}
	if (unlikely(lane->stage->flags & STAGE_REUSED_KEYS) && frame_crossed_gap(profile, frame))
		timed = false;
	if (unlikely(event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES)) && timed && counts)
		take_cycles(lane, frame, event);
	/* Two CPUs' clocks can put an end a moment before its begin. */
	err = complete(profile, lane, event, frame, timed, MIN(frame->begin, event->time), counts);
	if (unlikely(frame->previous) && !frame_is_missing(frame))
		fate_overtake(profile, lane, frame, 0, event);
	frame_forget(profile, frame);
	return err;
}

static int take_span(struct profile *profile, struct lane *lane, const struct event *event,
		     bool counts)
{
	int64_t begin = event->time - event->length;

	lane->stage->has_spans = true;
	profile->reach = MIN(profile->reach, begin);
	note_begin(profile, lane, event, begin, window_holds(profile->window, begin));
	fate_overtake(profile, lane, NULL, begin, event);
	return complete(profile, lane, event, NULL, true, begin, counts);
}

static void take_drop(struct profile *profile, struct lane *lane, const struct event *event)
{
	enum frame_fate fate = event->kind == EVENT_DROP ? FRAME_DROPPED : FRAME_UNKNOWN;
	struct frame *frame = frame_of(profile, lane, event);
	int64_t begin = frame ? MIN(frame->begin, event->time) : event->time;

	if (frame)
		fate_take_back(profile, frame);
	if (event->kind != EVENT_WITHDRAW) {
		lane->stage->first_time = MIN(lane->stage->first_time, begin);
		fate_count(profile, lane, fate, begin, event->time, 1);
		if (fate == FRAME_DROPPED && window_holds(profile->window, event->time))
			lane->tally.losses[event_cause(event)].frames++;
		if (profile->observer.see)
			fate_tell(profile, event, frame, fate, frame != NULL, begin);
	} else if (frame && profile->observer.withdrawals) {
		fate_tell(profile, event, frame, FRAME_WITHDRAWN, true, begin);
	}
	if (frame)
		frame_forget(profile, frame);
}

static void take_pause(struct profile *profile, uint8_t origin, int64_t length)
{
	profile->pauses++;
	for (size_t i = 0; i < profile->stage_count; i++)
		if (profile->stages[i]->origin == origin)
			stage_pause(profile->stages[i], length);
	load_pause(&profile->load, origin, length);
}

static void take_gap(struct profile *profile, const struct event *event)
{
	int64_t until = MAX(event->time, event->until),
		*gap_until = profile->gap_until[event->origin];

	for (uint32_t domain = 0; domain < DOMAIN_COUNT; domain++)
		if (domain == event->domain || domain == DOMAIN_ALL || event->domain == DOMAIN_ALL)
			gap_until[domain] = MAX(gap_until[domain], until);
	if (event->time <= profile->window.to && until > profile->window.from) {
		profile->lost_events += event->lost;
		profile->probe_gaps += !event->lost && event->domain == DOMAIN_BPF;
		profile->uncounted_gaps += !event->lost && (event->domain == DOMAIN_MEMORY ||
							    event->domain == DOMAIN_UNSEEN);
		if (event->pause == GAP_PAUSE)
			take_pause(profile, event->origin, until - event->time);
	}
}

/* @counts: the event lies within the window. */
static int take_frame_event(struct profile *profile, const struct event *event, bool counts)
{
	struct lane *lane;
	int err = lane_find(profile, event, &lane);

	if (unlikely(err))
		return err;
	if (counts)
		profile->events += event_weight(event);

	if (event->kind == EVENT_BEGIN)
		return take_begin(profile, lane, event, counts);
	if (event->kind == EVENT_END)
		return take_end(profile, lane, event, counts);
	if (event->kind == EVENT_SPAN)
		return take_span(profile, lane, event, counts);
	if (event->kind == EVENT_WORK)
		return counts ? take_work(profile, lane, event) : 0;
	take_drop(profile, lane, event);
	return 0;
}

static __attribute__((noinline)) int take_event(struct profile *profile, const struct event *event)
{
	if (event->kind == EVENT_CLOSE)
		lanes_close(profile, event);
	if (event->kind == EVENT_CLOSE)
		fate_close(profile, event);
	else if (event->kind == EVENT_GAP)
		take_gap(profile, event);
	else if (event->kind <= EVENT_WORK)
		return take_frame_event(profile, event, window_holds(profile->window, event->time));
	else if (event->kind == EVENT_OPEN || event->kind == EVENT_PACKET_LOSS)
		return lanes_note(profile, event);
	else if (event->kind == EVENT_AWAY)
		return absences_add(&profile->absences, event);
	else if (event->kind == EVENT_GAUGE)
		gauge_add(&profile->stages[event->stage]->gauge, profile->window, event);
	return 0;
}

/* Nearly every event is a begin or an end within the window, so the compiler makes a copy for
 * those. */
__attribute__((flatten)) int profile_write(void *context, const struct event *events, size_t count)
{
	struct profile *profile = context;
	int err = lanes_follow_names(profile);

	for (const struct event *event = events; count-- && !err; event++) {
		profile->last_time = MAX(profile->last_time, event->time);
		if (likely(event->kind <= EVENT_END && window_holds(profile->window, event->time)))
			err = take_frame_event(profile, event, true);
		else
			err = take_event(profile, event);
	}
	return err;
}

int64_t profile_reach(struct profile *profile)
{
	int64_t reach = profile->reach;

	for (uint32_t i = 1; i <= profile->frames.used; i++) {
		const struct frame *frame = &profile->frames.pool[i];

		if (frame->list && !frame_is_missing(frame))
			reach = MIN(reach, frame->begin);
	}
	profile->reach = INT64_MAX;
	return reach;
}
