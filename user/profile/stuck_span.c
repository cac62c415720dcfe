// SPDX-License-Identifier: MIT
#include "profile/stuck_span.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

/* The time between two waits of one stay, for a loop that checks something. */
#define LONGEST_BREAK (50 * NS_PER_MS)
/* A reason that has held for this long is what the thread is in now, whatever came before. */
#define SETTLED_REASON NS_PER_S
#define SWEEP_PERIOD (5 * NS_PER_S)
#define MAX_STUCK_SPANS 4096
#define MAX_THREADS 8192

static int by_length(const void *left, const void *right)
{
	const struct stuck_span *a = left, *b = right;

	return COMPARE(b->to - b->from, a->to - a->from);
}

static int stuck_spans_keep(struct stuck_spans *stuck_spans, const struct stuck_span *stuck_span)
{
	if (stuck_span->to - stuck_span->from < SHORTEST_STUCK_SPAN)
		return 0;
	if (stuck_spans->count == MAX_STUCK_SPANS) {
		qsort(stuck_spans->past, stuck_spans->count, sizeof(*stuck_spans->past), by_length);
		stuck_spans->count /= 2;
	}
	if (array_reserve(stuck_spans->past, stuck_spans->capacity, stuck_spans->count + 1))
		return -ENOMEM;
	stuck_spans->past[stuck_spans->count++] = *stuck_span;
	return 0;
}

/* A removal may move another into its slot. Those that this misses go the next time. */
static int stuck_spans_sweep(struct stuck_spans *stuck_spans, int64_t now)
{
	struct stuck_span *stuck_span;
	int err = 0;

	stuck_spans->swept_at = now;
	for (size_t position = 0; (stuck_span = table_next(&stuck_spans->current, &position));) {
		if (stuck_span->to > now - SWEEP_PERIOD)
			continue;
		err = stuck_spans_keep(stuck_spans, stuck_span) ?: err;
		free(table_remove(&stuck_spans->current, stuck_span->thread));
	}
	return err;
}

/* False if @event shows no stay. @worked is when its thread last ended a frame. */
static bool stuck_span_of(struct stuck_span *stuck_span, const struct event *event, int64_t worked)
{
	bool waits = event->kind == EVENT_WAIT;
	int64_t spent = waits ? event->length : event->cpu + event->cpu_wait;
	int64_t span = waits ? MAX(event->length, event->spread) : event->period_ms * NS_PER_MS;

	*stuck_span =
		(struct stuck_span){ .from = event->time - span,
				     .to = event->time,
				     .thread = event->thread,
				     .stage = event->flags & EVENT_PLACED ? event->stage : NO_STAGE,
				     .waker = waits ? event->waker : 0,
				     .reason = waits ? event->reason : ACTIVITY_CPU,
				     .flags = waits ? event->flags : 0,
				     .reason_time = spent,
				     .waker_time = waits ? spent : 0,
				     .cpu = waits ? 0 : event->cpu,
				     .cpu_wait = waits ? 0 : event->cpu_wait,
				     .throttled =
					     !waits && 2 * event->throttled_ms > event->period_ms };
	if (waits && !event->spread)
		return true;
	/* A sum may be of many frames, and then only the time since the last of them counts. */
	stuck_span->from = MAX(stuck_span->from, worked);
	return spent >= span / 2 && stuck_span->to - stuck_span->from >= SHORTEST_STUCK_SPAN;
}

/* The waker is that of its longest wait, and not of a short one that comes after that. */
static void stuck_span_take_waker(struct stuck_span *stuck_span, const struct stuck_span *more)
{
	bool continues = stuck_span->flags & EVENT_UNFINISHED && more->reason != ACTIVITY_CPU;

	if (!continues && stuck_span->waker && more->waker_time <= stuck_span->waker_time)
		return;
	stuck_span->waker_time = more->waker_time + (continues ? stuck_span->waker_time : 0);
	if (more->waker || stuck_span->flags & EVENT_SUSPECTED) {
		stuck_span->waker = more->waker;
		stuck_span->flags =
			(stuck_span->flags & ~EVENT_SUSPECTED) | (more->flags & EVENT_SUSPECTED);
	}
}

static void stuck_span_extend(struct stuck_span *stuck_span, const struct stuck_span *more)
{
	stuck_span->to = MAX(stuck_span->to, more->to);
	stuck_span->cpu = time_shift(stuck_span->cpu, more->cpu);
	stuck_span->cpu_wait = time_shift(stuck_span->cpu_wait, more->cpu_wait);
	stuck_span->throttled |= more->throttled;
	stuck_span_take_waker(stuck_span, more);
	if (more->reason == stuck_span->reason || more->reason == WAIT_UNKNOWN) {
		stuck_span->reason_time += more->reason_time;
		stuck_span->rival_time = 0;
		return;
	}
	stuck_span->rival_time = more->reason_time +
				 (more->reason == stuck_span->rival ? stuck_span->rival_time : 0);
	stuck_span->rival = more->reason;
	if (stuck_span->rival_time > MIN(stuck_span->reason_time, SETTLED_REASON)) {
		stuck_span->reason = more->reason;
		stuck_span->flags = more->flags;
		stuck_span->reason_time = stuck_span->rival_time;
		stuck_span->rival_time = 0;
	}
}

int stuck_spans_take(struct stuck_spans *stuck_spans, const struct load *load,
		     const struct event *event)
{
	const struct worker *worker = table_get(&load->workers, event->thread);
	int64_t worked = worker ? worker->last : INT64_MIN;
	struct stuck_span next, *stuck_span;
	int err = 0;

	if (event->time - stuck_spans->swept_at > SWEEP_PERIOD)
		err = stuck_spans_sweep(stuck_spans, event->time);
	if (err || !stuck_span_of(&next, event, worked))
		return err;
	stuck_span = table_get(&stuck_spans->current, event->thread);
	/* Where a thread that had hung is comes to be known only some time after the attach. */
	if (stuck_span && stuck_span->stage == NO_STAGE &&
	    stuck_span->flags & next.flags & EVENT_UNFINISHED &&
	    stuck_span->reason == next.reason && next.from <= stuck_span->to + NS_PER_MS)
		stuck_span->stage = next.stage;
	/* The last piece of a wait may be told after its thread has gone on. */
	if (stuck_span && stuck_span->stage == next.stage &&
	    next.from <= stuck_span->to + LONGEST_BREAK &&
	    (worked <= stuck_span->from ||
	     (stuck_span->flags & EVENT_UNFINISHED && next.from <= stuck_span->to + NS_PER_MS))) {
		stuck_span_extend(stuck_span, &next);
		stuck_span->flags &= next.flags | ~EVENT_UNFINISHED;
		return 0;
	}
	if (next.to - next.from < SHORTEST_STUCK_SPAN)
		return 0;
	if (stuck_span) {
		err = stuck_spans_keep(stuck_spans, stuck_span);
	} else {
		stuck_span = stuck_spans->current.count < MAX_THREADS ?
				     malloc(sizeof(*stuck_span)) :
				     NULL;
		if (!stuck_span || table_put(&stuck_spans->current, event->thread, stuck_span)) {
			free(stuck_span);
			return stuck_spans->current.count < MAX_THREADS ? -ENOMEM : 0;
		}
	}
	*stuck_span = next;
	return err;
}

/*
 * Computing shows only where a sample falls into it, but a collection is known to do nothing else.
 */
int stuck_spans_take_visit(struct stuck_spans *stuck_spans, const struct stage_name *stage,
			   int64_t begin, const struct event *end)
{
	struct stuck_span stuck_span = { .from = begin,
					 .to = end->time,
					 .thread = end->thread,
					 .stage = end->stage,
					 .reason = ACTIVITY_CPU,
					 .reason_time = end->time - begin };

	return stage_is_collector(stage) ? stuck_spans_keep(stuck_spans, &stuck_span) : 0;
}

void stuck_spans_visit(const struct stuck_spans *stuck_spans,
		       void (*visit)(void *context, const struct stuck_span *stuck_span),
		       void *context)
{
	const struct stuck_span *stuck_span;

	for (size_t i = 0; i < stuck_spans->count; i++)
		visit(context, &stuck_spans->past[i]);
	table_for_each(&stuck_spans->current, stuck_span)
		visit(context, stuck_span);
}

void stuck_spans_release(struct stuck_spans *stuck_spans)
{
	table_free_all(&stuck_spans->current);
	free(stuck_spans->past);
}
