// SPDX-License-Identifier: MIT
/* What each event does to a profile. docs/reference/figures.md states the rules. */
#include "profile/profile.h"

#include <errno.h>
#include <stdlib.h>

#include "profile/activity.h"
#include "profile/forgotten_streams.h"
#include "profile/stream_row.h"
#include "profile/nested_spans.h"
#include "profile/path_tally.h"
#include "profile/stack_tally.h"
#include "profile/silence.h"

/* After each batch of this many events, the lineage finishes the visits that are old enough. */
#define BATCH_SIZE 2048U

/*
 * Count a fate in the window, or take it back with a @step of -1. A frame that meets its fate
 * after the window was ongoing at the window's end.
 */
static void fate_count(void *context, struct site *site, enum frame_fate fate, int64_t begin,
		       int64_t time, int step)
{
	const struct profile *profile = context;
	struct tally *tally = &stream_row_of(site)->tally;

	if (window_holds(profile->window, time))
		tally->fates[fate] += step;
	else if (time > profile->window.to && begin <= profile->window.to)
		tally->fates[FRAME_ONGOING] += step;
}

static int take_route(void *context, const struct route *route)
{
	struct profile *profile = context;

	if (profile->route_observer.see)
		profile->route_observer.see(profile->route_observer.context, route);
	return path_tallies_add(profile->paths, route);
}

struct profile *profile_new_live(const struct names *names, struct window window,
				 uint32_t history_length)
{
	struct profile *profile = calloc(1, sizeof(*profile));
	struct lineage_owner owner = { profile, sizeof(struct stream_row), stream_row_add,
				       fate_count, take_route };

	if (!profile)
		return NULL;
	profile->names = names;
	profile->window = window;
	profile->paths = calloc(1, sizeof(*profile->paths));
	if (lineage_init(&profile->lineage, names, window, history_length, owner) ||
	    !profile->paths) {
		profile_free(profile);
		return NULL;
	}
	profile->paths->window = window;
	return profile;
}

struct profile *profile_new(const struct names *names, struct window window)
{
	return profile_new_live(names, window, HISTORY_WHOLE);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	if (profile->paths)
		path_tallies_release(profile->paths);
	free(profile->paths);
	stack_tally_free(profile->stacks);
	nested_spans_free(profile->nested);
	stream_rows_release(profile);
	lineage_release(&profile->lineage);
	load_release(&profile->load);
	off_cpu_release(&profile->off_cpu);
	activity_release(&profile->activity);
	stuck_spans_release(&profile->stuck_spans);
	free(profile->silences.items);
	table_release(&profile->pipelines);
	free(profile);
}

void profile_limit_missing(struct profile *profile, uint32_t limit)
{
	profile->lineage.missing_limit = MIN(limit, MAX_MISSING);
}

void profile_keep_calls(struct profile *profile)
{
	profile->keeps_calls = true;
}

void profile_set_cores(struct profile *profile, uint32_t millicores)
{
	profile->millicores = millicores;
}

void profile_observe(struct profile *profile, struct visit_observer observer)
{
	profile->lineage.observer = observer;
}

void profile_observe_hops(struct profile *profile, struct hop_observer observer)
{
	profile->lineage.hop_observer = observer;
}

void profile_observe_routes(struct profile *profile, struct route_observer observer)
{
	profile->route_observer = observer;
}

const struct lineage *profile_lineage(const struct profile *profile)
{
	return &profile->lineage;
}

static inline void note_begin(struct stage *stage, int64_t ready, int64_t begin, bool counts)
{
	if (unlikely(begin < stage->first_time))
		stage->first_time = begin;
	if (stage->is_step)
		inflow_enter(&stage->inflow, ready, begin, counts);
}

static int take_begin(struct profile *profile, struct stream_row *stream_row,
		      const struct event *event, bool counts)
{
	int64_t ready;

	if (!pairing_begin(&profile->lineage, &stream_row->site, event, &ready))
		return -ENOMEM;
	note_begin(stream_row->stage, ready, event->time, counts);
	return 0;
}

static int take_work(struct profile *profile, struct stream_row *stream_row,
		     const struct event *event)
{
	if (!(stream_row->stage->flags & STAGE_OWN_TIME) || event->work <= 0)
		return 0;
	stream_row->tally.work += (double)event->work;
	/* Work without a thread was done by a codec's own threads, and not by its caller. */
	if (!event->thread)
		return 0;
	return load_add_work(&profile->load, stream_row, event->thread, event->work, event->time);
}

/*
 * Split the frame's time into running, waiting for a CPU and blocked. A frame that the stage only
 * held for much of the time, as a queue does, is left out: the thread was doing other things.
 */
static void split_frame(struct profile *profile, struct stream_row *stream_row,
			const struct event *event, int64_t begin)
{
	if (stream_row->stage->is_queue ||
	    begin <= profile->lineage.gap_until[stream_row->stage->origin][DOMAIN_SCHEDULER] ||
	    (stream_row->stage->flags & STAGE_OWN_TIME &&
	     event->work < (event->time - begin) / 4 * 3))
		return;
	off_cpu_split(&profile->off_cpu, event->thread, begin, event->time,
		      &stream_row->tally.split);
}

/*
 * Do not pass @visit to a function that is not inlined. The compiler would then have to build it in
 * memory, which takes a sixth of the total time. @waited is event_waited().
 */
static inline int complete(struct profile *profile, struct stream_row *stream_row,
			   const struct event *event, const struct visit *visit, int64_t waited,
			   bool counts)
{
	uint32_t thread = visit->opened.seen ? visit->opened.thread : event->thread;
	struct stage *stage = stream_row->stage;
	int64_t begin = visit->begin;
	bool timed = visit->timed;
	int err;

	if (stage->is_step)
		inflow_leave(&stage->inflow, begin, event->time, counts);
	if (!counts) {
		fate_count(profile, &stream_row->site, FRAME_COMPLETED,
			   visit->opened.seen ? MIN(visit->opened.time, begin) : begin, event->time,
			   1);
		return 0;
	}

	if (!flow_state_add_frame(&stream_row->flow_state, event) &&
	    silence_end(profile, stream_row, event, timed ? begin : INT64_MAX))
		return -ENOMEM;
	stream_row->tally.fates[FRAME_COMPLETED]++;
	if (unlikely(profile->off_cpu.threads.count) && timed && thread == event->thread)
		split_frame(profile, stream_row, event, begin);
	if (unlikely(profile->stacks) &&
	    stack_tally_end_visit(profile->stacks, event,
				  timed ? MAX(event->time - begin, 0) : STACK_TALLY_NO_LATENCY))
		return -ENOMEM;
	err = stream_row_complete(profile, stream_row, timed, begin, waited, event);
	if (unlikely(err))
		return err;
	if (stage->occupies_thread && timed && thread == event->thread)
		return stream_row_add_interval(&profile->load, stream_row, event, begin);
	return stage->is_step && event->kind == EVENT_END ? take_work(profile, stream_row, event) :
							    0;
}

/* As complete(), for an end or a span that may have flags. */
static int complete_with_flags(struct profile *profile, struct stream_row *stream_row,
			       const struct event *event, const struct visit *visit, bool counts)
{
	struct stage *stage = stream_row->stage;

	if (counts && event->flags & EVENT_REPEATED)
		stream_row->tally.repeated++;
	if (counts && event->flags & EVENT_PRESSED && stage->is_step &&
	    stage->flags & STAGE_OWN_TIME)
		stage->pressed++;
	return complete(profile, stream_row, event, visit, event_waited(event), counts);
}

/* Each thread has a counter of its own, so both readings must be one thread's. */
static void take_cycles(struct stream_row *stream_row, const struct frame *frame,
			const struct event *event)
{
	bool user_only = event->flags & EVENT_USER_CYCLES;

	if (frame->thread != event->thread || frame->cycles < 0 || event->cycles < frame->cycles)
		return;
	stream_row->tally.cycles[user_only].frames++;
	stream_row->tally.cycles[user_only].sum += (double)(event->cycles - frame->cycles);
}

static __attribute__((noinline, flatten)) int take_any_end(struct profile *profile,
							   struct stream_row *stream_row,
							   const struct event *event, bool counts)
{
	struct visit visit;
	struct frame *frame = pairing_end(&profile->lineage, &stream_row->site, event, &visit);
	int err;

	if (unlikely(!frame)) {
		stream_row->stage->first_time = MIN(stream_row->stage->first_time, event->time);
		stream_row->tally.unmatched +=
			counts && !(event->flags & (EVENT_UNTIMED | EVENT_REPEATED));
	} else if (unlikely(event->flags & (EVENT_CYCLES | EVENT_USER_CYCLES)) && visit.timed &&
		   counts) {
		take_cycles(stream_row, frame, event);
	}
	if (unlikely(visit.late))
		stream_row->tally.late += counts;
	err = complete_with_flags(profile, stream_row, event, &visit, counts);
	pairing_close(&profile->lineage, &stream_row->site, frame, event);
	return err;
}

static int take_end(struct profile *profile, struct stream_row *stream_row,
		    const struct event *event, bool counts)
{
	struct visit visit;
	struct frame *frame =
		pairing_end_plainly(&profile->lineage, &stream_row->site, event, &visit);
	int err;

	if (unlikely(!frame))
		return take_any_end(profile, stream_row, event, counts);
	err = complete(profile, stream_row, event, &visit, 0, counts);
	pairing_close(&profile->lineage, &stream_row->site, frame, event);
	return err;
}

static __attribute__((flatten)) int take_span(struct profile *profile,
					      struct stream_row *stream_row,
					      const struct event *event, bool counts)
{
	struct visit visit;
	int64_t ready = pairing_span(&profile->lineage, &stream_row->site, event, &visit);

	stream_row->stage->has_spans = true;
	note_begin(stream_row->stage, ready, visit.begin,
		   window_holds(profile->window, visit.begin));
	return complete_with_flags(profile, stream_row, event, &visit, counts);
}

static void take_drop(struct profile *profile, struct stream_row *stream_row,
		      const struct event *event)
{
	struct visit visit;

	if (!pairing_drop(&profile->lineage, &stream_row->site, event, &visit))
		return;
	stream_row->stage->first_time = MIN(stream_row->stage->first_time, visit.begin);
	fate_count(profile, &stream_row->site, visit.fate, visit.begin, event->time, 1);
	if (visit.fate == FRAME_DROPPED && window_holds(profile->window, event->time)) {
		stream_row->tally.losses[event_cause(event)].frames++;
		stage_note_loss(stream_row->stage, event->time);
	}
}

static int take_pause(struct profile *profile, uint8_t origin, int64_t length)
{
	int err = profile_settle(profile);

	for (size_t i = 0; i < profile->stage_count; i++)
		if (profile->stages[i]->origin == origin)
			stage_pause(profile->stages[i], length);
	load_pause(&profile->load, origin, length);
	path_tallies_pause(profile->paths, origin, length);
	return err;
}

/*
 * The probes were out during @gap. Treat it as a pause for the stages of that domain in which no
 * frame ended meanwhile. The others evidently still had their probes.
 */
static int take_blindness(struct profile *profile, const struct event *gap)
{
	int err = profile_settle(profile);

	for (size_t i = 0; i < profile->stage_count; i++) {
		struct stage *stage = profile->stages[i];

		if (stage->origin != gap->origin || stage->domain != gap->domain ||
		    ends_last(&stage->timeline.ends) > gap->time)
			continue;
		stage_pause(stage, gap->until - gap->time);
		load_pause_stage(&profile->load, stage, gap->time, gap->until - gap->time);
	}
	path_tallies_blind(profile->paths, gap);
	return err;
}

static int take_gap(struct profile *profile, const struct event *event)
{
	int64_t until = MAX(event->time, event->until);
	/* One period without probes is reported as many gaps, and is counted only once. */
	bool goes_on = event->gap_cause >= GAP_BLIND && profile->probe_gaps &&
		       event->time <= profile->blind_until;

	if (event->gap_cause == GAP_BLIND)
		profile->blind_until = MAX(profile->blind_until, until);
	if (event->time <= profile->window.to && until > profile->window.from) {
		activity_mark_gap(&profile->activity, event->time, until);
		profile->lost_events += event->lost;
		profile->probe_gaps += !event->lost && event->domain == DOMAIN_BPF && !goes_on;
		profile->uncounted_gaps += !event->lost && (event->domain == DOMAIN_MEMORY ||
							    event->domain == DOMAIN_MODULE ||
							    event->domain == DOMAIN_UNSEEN);
		profile->pauses += event->pause == GAP_PAUSE;
		if (event->pause)
			return take_pause(profile, event->origin, until - event->time);
		if (event->gap_cause == GAP_WAS_BLIND)
			return take_blindness(profile, event);
	}
	return 0;
}

/* @counts: the event lies within the window. */
static int take_frame_event(struct profile *profile, const struct event *event, bool counts)
{
	struct stream_row *stream_row;
	int err = stream_row_find(profile, event, &stream_row);

	if (unlikely(err))
		return err;
	if (counts)
		profile->events += event_weight(event);

	if (event->kind == EVENT_BEGIN)
		return take_begin(profile, stream_row, event, counts);
	if (event->kind == EVENT_END)
		return take_end(profile, stream_row, event, counts);
	if (event->kind == EVENT_SPAN)
		return take_span(profile, stream_row, event, counts);
	if (event->kind == EVENT_WORK)
		return counts ? take_work(profile, stream_row, event) : 0;
	take_drop(profile, stream_row, event);
	return profile->stacks ?
		       stack_tally_end_visit(profile->stacks, event, STACK_TALLY_NO_LATENCY) :
		       0;
}

static int take_sample(struct profile *profile, const struct event *sample)
{
	profile->paths->stacks = profile->stacks = profile->stacks ?: stack_tally_new();
	if (!profile->stacks)
		return -ENOMEM;
	return window_holds(profile->window, sample->time) ?
		       stack_tally_take(profile->stacks, sample) :
		       0;
}

static int take_thread_event(struct profile *profile, const struct event *event)
{
	if (event->kind == EVENT_SAMPLE)
		return take_sample(profile, event);
	if (event->time <= profile->window.from)
		return 0;
	if (profile->lineage.last_time <= profile->window.to && activity_take(profile, event))
		return -ENOMEM;
	return stuck_spans_take(&profile->stuck_spans, &profile->load, event);
}

static __attribute__((noinline)) int take_event(struct profile *profile, const struct event *event)
{
	int err;

	if (event_is_about_visit(event) || event->kind == EVENT_WORK)
		return take_frame_event(profile, event, window_holds(profile->window, event->time));
	if (event_is_about_thread(event))
		return take_thread_event(profile, event);
	/* The silences must see the open frames before lineage_take() decides their fates. */
	if ((event->kind == EVENT_FACT || event->kind == EVENT_CLOSE || event->kind == EVENT_GAP) &&
	    silences_take(profile, event))
		return -ENOMEM;
	err = lineage_take(&profile->lineage, event);
	if (err)
		return err;
	if (event->kind == EVENT_CLOSE)
		stream_rows_close(profile, event);
	else if (event->kind == EVENT_GAP)
		return take_gap(profile, event);
	else if (event->kind == EVENT_OPEN || event->kind == EVENT_PACKET_LOSS)
		return stream_rows_note(profile, event);
	else if (event->kind == EVENT_AWAY)
		return off_cpu_add(&profile->off_cpu, event);
	else if (event->kind == EVENT_GAUGE)
		gauge_add(&profile->stages[event->stage]->gauge, profile->window, event);
	return 0;
}

/*
 * Nearly every event is a begin or an end within the window, so that case has a call of its own,
 * which the compiler inlines and specializes.
 */
static __attribute__((flatten)) int take_batch(struct profile *profile, const struct event *events,
					       size_t count)
{
	int err = 0;

	history_fetch(&profile->lineage, events, count);
	for (const struct event *event = events; event < events + count; event++) {
		profile->lineage.last_time = MAX(profile->lineage.last_time, event->time);
		if (unlikely(!window_holds(profile->window, event->time)) ||
		    unlikely(event->kind > EVENT_END))
			err = take_event(profile, event);
		else
			err = take_frame_event(profile, event, true);
		if (unlikely(err))
			break;
	}
	histogram_queue_flush(&profile->latencies);
	return err;
}

static bool is_nested(const struct profile *profile, const struct event *event)
{
	return event_has_stage(event) && profile->stages[event->stage] == &profile->nested_stage;
}

/*
 * Send nested spans to nested_spans.c, and the runs of other events between them to take_batch().
 */
static int take_mixed_batch(struct profile *profile, const struct event *events, size_t count)
{
	const struct event *end = events + count;
	int err = 0;

	while (events < end && !err) {
		const struct event *run = events;

		while (events < end && !is_nested(profile, events))
			events++;
		if (events > run) {
			err = take_batch(profile, run, events - run);
			continue;
		}
		profile->lineage.last_time = MAX(profile->lineage.last_time, events->time);
		if (events->kind <= EVENT_END) {
			profile->events += window_holds(profile->window, events->time);
			err = nested_spans_take(profile->nested, events);
		}
		events++;
	}
	return err;
}

int profile_write(void *context, const struct event *events, size_t count)
{
	struct profile *profile = context;
	int err = stream_rows_follow_names(profile);

	if (unlikely(profile->nested_stage.flags) && !profile->nested &&
	    !(profile->nested = nested_spans_new(&profile->lineage, profile->keeps_calls)))
		return -ENOMEM;
	if (unlikely(count && events->kind == EVENT_FORGET))
		return err ?: forgotten_streams_take(profile, events, count);
	for (size_t done = 0, length; done < count && !err; done += length) {
		length = MIN(count - done, BATCH_SIZE);
		for (size_t i = 0; i < length && !err; i += HISTORY_FETCH_SIZE)
			err = (profile->nested ? take_mixed_batch : take_batch)(
				profile, events + done + i, MIN(length - i, HISTORY_FETCH_SIZE));
		err = err ?: profile_advance(profile, events[done + length - 1].time);
	}
	return err;
}

int profile_advance(struct profile *profile, int64_t now)
{
	return lineage_advance(&profile->lineage, now) ?: path_tallies_advance(profile->paths, now);
}

void profile_pass_time(struct profile *profile, int64_t now)
{
	profile->lineage.last_time = MAX(profile->lineage.last_time, now);
}

int profile_settle(struct profile *profile)
{
	if (profile->nested)
		nested_spans_settle(profile->nested);
	return lineage_settle(&profile->lineage) ?: path_tallies_advance(profile->paths, INT64_MAX);
}

int64_t profile_reach(struct profile *profile)
{
	return lineage_reach(&profile->lineage);
}

void profile_finish(struct profile *profile)
{
	pairing_finish(&profile->lineage);
	if (profile->nested)
		nested_spans_finish(profile->nested);
}
