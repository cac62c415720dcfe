// SPDX-License-Identifier: MIT
#include "profile/stuck_span.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

/*
 * Two waits that are at most this far apart are one stuck span. A loop that polls wakes briefly
 * between its waits.
 */
#define LONGEST_BREAK (50 * NS_PER_MS)
/*
 * A new reason for waiting replaces the span's reason once it has lasted longer than that one did,
 * or for this long.
 */
#define SETTLED_REASON NS_PER_S
#define SWEEP_PERIOD (5 * NS_PER_S)
#define MAX_STUCK_SPANS 4096
#define MAX_THREADS 8192

static int by_length(const void *left, const void *right)
{
	const struct stuck_span *a = left, *b = right;

	return COMPARE(b->to - b->from, a->to - a->from);
}

static int stuck_spans_keep(struct stuck_spans *stuck_spans, const struct stuck_span *span)
{
	if (span->to - span->from < SHORTEST_STUCK_SPAN)
		return 0;
	if (stuck_spans->count == MAX_STUCK_SPANS) {
		qsort(stuck_spans->past, stuck_spans->count, sizeof(*stuck_spans->past), by_length);
		stuck_spans->count /= 2;
	}
	if (array_reserve(stuck_spans->past, stuck_spans->capacity, stuck_spans->count + 1))
		return -ENOMEM;
	stuck_spans->past[stuck_spans->count++] = *span;
	return 0;
}

/*
 * Move the spans that ended over SWEEP_PERIOD ago to the past ones. Removing an entry may move
 * another into the slot just visited; the next sweep finds that one.
 */
static int stuck_spans_sweep(struct stuck_spans *stuck_spans, int64_t now)
{
	struct stuck_span *span;
	int err = 0;

	stuck_spans->swept_at = now;
	for (size_t position = 0; (span = table_next(&stuck_spans->current, &position));) {
		if (span->to > now - SWEEP_PERIOD)
			continue;
		err = stuck_spans_keep(stuck_spans, span) ?: err;
		free(table_remove(&stuck_spans->current, span->thread));
	}
	return err;
}

/*
 * Make a span from @event. Returns false if the event does not show a thread that is stuck. @worked
 * is when the thread last ended a frame.
 */
static bool stuck_span_of(struct stuck_span *span, const struct event *event, int64_t worked)
{
	bool waits = event->kind == EVENT_WAIT;
	int64_t spent = waits ? event->length : event->cpu + event->cpu_wait;
	int64_t period = waits ? MAX(event->length, event->spread) : event->period_ms * NS_PER_MS;

	*span = (struct stuck_span){ .from = event->time - period,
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
	/*
	 * The event is a sum over a period, in which the thread may have ended many frames. Only
	 * the time since the last of them counts.
	 */
	span->from = MAX(span->from, worked);
	return spent >= period / 2 && span->to - span->from >= SHORTEST_STUCK_SPAN;
}

/* Keep the waker of the span's longest wait, and not that of a short wait that follows it. */
static void stuck_span_take_waker(struct stuck_span *span, const struct stuck_span *more)
{
	bool continues = span->flags & EVENT_UNFINISHED && more->reason != ACTIVITY_CPU;

	if (!continues && span->waker && more->waker_time <= span->waker_time)
		return;
	span->waker_time = more->waker_time + (continues ? span->waker_time : 0);
	if (more->waker || span->flags & EVENT_SUSPECTED) {
		span->waker = more->waker;
		span->flags = (span->flags & ~EVENT_SUSPECTED) | (more->flags & EVENT_SUSPECTED);
	}
}

static void stuck_span_extend(struct stuck_span *span, const struct stuck_span *more)
{
	span->to = MAX(span->to, more->to);
	span->cpu = time_shift(span->cpu, more->cpu);
	span->cpu_wait = time_shift(span->cpu_wait, more->cpu_wait);
	span->throttled |= more->throttled;
	stuck_span_take_waker(span, more);
	if (more->reason == span->reason || more->reason == WAIT_UNKNOWN) {
		span->reason_time += more->reason_time;
		span->other_reason_time = 0;
		return;
	}
	span->other_reason_time =
		more->reason_time +
		(more->reason == span->other_reason ? span->other_reason_time : 0);
	span->other_reason = more->reason;
	if (span->other_reason_time > MIN(span->reason_time, SETTLED_REASON)) {
		span->reason = more->reason;
		span->flags = more->flags;
		span->reason_time = span->other_reason_time;
		span->other_reason_time = 0;
	}
}

int stuck_spans_take(struct stuck_spans *stuck_spans, const struct load *load,
		     const struct event *event)
{
	const struct worker *worker = table_get(&load->workers, event->thread);
	int64_t worked = worker ? worker->last : INT64_MIN;
	struct stuck_span next, *span;
	int err = 0;

	if (event->time - stuck_spans->swept_at > SWEEP_PERIOD)
		err = stuck_spans_sweep(stuck_spans, event->time);
	if (err || !stuck_span_of(&next, event, worked))
		return err;
	span = table_get(&stuck_spans->current, event->thread);
	/* If a thread had hung before the attach, its stage is learnt only some time later. */
	if (span && span->stage == NO_STAGE && span->flags & next.flags & EVENT_UNFINISHED &&
	    span->reason == next.reason && next.from <= span->to + NS_PER_MS)
		span->stage = next.stage;
	/*
	 * A long wait is reported in pieces, and the last may come after the thread has ended
	 * another frame.
	 */
	if (span && span->stage == next.stage && next.from <= span->to + LONGEST_BREAK &&
	    (worked <= span->from ||
	     (span->flags & EVENT_UNFINISHED && next.from <= span->to + NS_PER_MS))) {
		stuck_span_extend(span, &next);
		span->flags &= next.flags | ~EVENT_UNFINISHED;
		return 0;
	}
	if (next.to - next.from < SHORTEST_STUCK_SPAN)
		return 0;
	if (span) {
		err = stuck_spans_keep(stuck_spans, span);
	} else {
		span = stuck_spans->current.count < MAX_THREADS ? malloc(sizeof(*span)) : NULL;
		if (!span || table_put(&stuck_spans->current, event->thread, span)) {
			free(span);
			return stuck_spans->current.count < MAX_THREADS ? -ENOMEM : 0;
		}
	}
	*span = next;
	return err;
}

/*
 * That a thread computes is normally known only from its CPU samples, which can miss a short time.
 * A garbage collection does nothing but compute, so a long one is always a stuck span.
 */
int stuck_spans_take_visit(struct stuck_spans *stuck_spans, const struct stage_name *stage,
			   int64_t begin, const struct event *end)
{
	struct stuck_span span = { .from = begin,
				   .to = end->time,
				   .thread = end->thread,
				   .stage = end->stage,
				   .reason = ACTIVITY_CPU,
				   .reason_time = end->time - begin };

	return stage_is_collector(stage) ? stuck_spans_keep(stuck_spans, &span) : 0;
}

void stuck_spans_visit(const struct stuck_spans *stuck_spans,
		       void (*visit)(void *context, const struct stuck_span *span), void *context)
{
	const struct stuck_span *span;

	for (size_t i = 0; i < stuck_spans->count; i++)
		visit(context, &stuck_spans->past[i]);
	table_for_each(&stuck_spans->current, span)
		visit(context, span);
}

void stuck_spans_release(struct stuck_spans *stuck_spans)
{
	table_free_all(&stuck_spans->current);
	free(stuck_spans->past);
}
