// SPDX-License-Identifier: MIT
#include "profile/stay.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"

/* The time between two waits of one stay, for a loop that checks something. */
#define LONGEST_BREAK (50 * NS_PER_MS)
/* A reason that has held for this long is what the thread is in now, whatever came before. */
#define SETTLED_REASON NS_PER_S
#define SWEEP_PERIOD (5 * NS_PER_S)
#define MAX_STAYS 4096
#define MAX_THREADS 8192

static int by_length(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;

	return COMPARE(b->to - b->from, a->to - a->from);
}

static int stays_keep(struct stays *stays, const struct stay *stay)
{
	if (stay->to - stay->from < SHORTEST_STAY)
		return 0;
	if (stays->count == MAX_STAYS) {
		qsort(stays->past, stays->count, sizeof(*stays->past), by_length);
		stays->count /= 2;
	}
	if (array_reserve(stays->past, stays->capacity, stays->count + 1))
		return -ENOMEM;
	stays->past[stays->count++] = *stay;
	return 0;
}

/* A removal may move another into its slot. Those that this misses go the next time. */
static int stays_sweep(struct stays *stays, int64_t now)
{
	struct stay *stay;
	int err = 0;

	stays->swept_at = now;
	for (size_t position = 0; (stay = table_next(&stays->current, &position));) {
		if (stay->to > now - SWEEP_PERIOD)
			continue;
		err = stays_keep(stays, stay) ?: err;
		free(table_remove(&stays->current, stay->thread));
	}
	return err;
}

/* False if @event shows no stay. @worked is when its thread last ended a frame. */
static bool stay_of(struct stay *stay, const struct event *event, int64_t worked)
{
	bool waits = event->kind == EVENT_WAIT;
	int64_t spent = waits ? event->length : event->cpu + event->cpu_wait;
	int64_t span = waits ? MAX(event->length, event->spread) : event->period_ms * NS_PER_MS;

	*stay = (struct stay){ .from = event->time - span,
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
			       .throttled = !waits && 2 * event->throttled_ms > event->period_ms };
	if (waits && !event->spread)
		return true;
	/* A sum may be of many frames, and then only the time since the last of them counts. */
	stay->from = MAX(stay->from, worked);
	return spent >= span / 2 && stay->to - stay->from >= SHORTEST_STAY;
}

/* The waker is that of its longest wait, and not of a short one that comes after that. */
static void stay_take_waker(struct stay *stay, const struct stay *more)
{
	bool continues = stay->flags & EVENT_UNFINISHED && more->reason != ACTIVITY_CPU;

	if (!continues && stay->waker && more->waker_time <= stay->waker_time)
		return;
	stay->waker_time = more->waker_time + (continues ? stay->waker_time : 0);
	if (more->waker || stay->flags & EVENT_SUSPECTED) {
		stay->waker = more->waker;
		stay->flags = (stay->flags & ~EVENT_SUSPECTED) | (more->flags & EVENT_SUSPECTED);
	}
}

static void stay_extend(struct stay *stay, const struct stay *more)
{
	stay->to = MAX(stay->to, more->to);
	stay->cpu = time_shift(stay->cpu, more->cpu);
	stay->cpu_wait = time_shift(stay->cpu_wait, more->cpu_wait);
	stay->throttled |= more->throttled;
	stay_take_waker(stay, more);
	if (more->reason == stay->reason || more->reason == WAIT_UNKNOWN) {
		stay->reason_time += more->reason_time;
		stay->rival_time = 0;
		return;
	}
	stay->rival_time = more->reason_time + (more->reason == stay->rival ? stay->rival_time : 0);
	stay->rival = more->reason;
	if (stay->rival_time > MIN(stay->reason_time, SETTLED_REASON)) {
		stay->reason = more->reason;
		stay->flags = more->flags;
		stay->reason_time = stay->rival_time;
		stay->rival_time = 0;
	}
}

int stays_take(struct stays *stays, const struct load *load, const struct event *event)
{
	const struct worker *worker = table_get(&load->workers, event->thread);
	int64_t worked = worker ? worker->last : INT64_MIN;
	struct stay next, *stay;
	int err = 0;

	if (event->time - stays->swept_at > SWEEP_PERIOD)
		err = stays_sweep(stays, event->time);
	if (err || !stay_of(&next, event, worked))
		return err;
	stay = table_get(&stays->current, event->thread);
	/* Where a thread that had hung is comes to be known only some time after the attach. */
	if (stay && stay->stage == NO_STAGE && stay->flags & next.flags & EVENT_UNFINISHED &&
	    stay->reason == next.reason && next.from <= stay->to + NS_PER_MS)
		stay->stage = next.stage;
	/* The last piece of a wait may be told after its thread has gone on. */
	if (stay && stay->stage == next.stage && next.from <= stay->to + LONGEST_BREAK &&
	    (worked <= stay->from ||
	     (stay->flags & EVENT_UNFINISHED && next.from <= stay->to + NS_PER_MS))) {
		stay_extend(stay, &next);
		stay->flags &= next.flags | ~EVENT_UNFINISHED;
		return 0;
	}
	if (next.to - next.from < SHORTEST_STAY)
		return 0;
	if (stay) {
		err = stays_keep(stays, stay);
	} else {
		stay = stays->current.count < MAX_THREADS ? malloc(sizeof(*stay)) : NULL;
		if (!stay || table_put(&stays->current, event->thread, stay)) {
			free(stay);
			return stays->current.count < MAX_THREADS ? -ENOMEM : 0;
		}
	}
	*stay = next;
	return err;
}

/*
 * Computing shows only where a sample falls into it, but a collection is known to do nothing else.
 */
int stays_take_visit(struct stays *stays, const struct stage_name *stage, int64_t begin,
		     const struct event *end)
{
	struct stay stay = { .from = begin,
			     .to = end->time,
			     .thread = end->thread,
			     .stage = end->stage,
			     .reason = ACTIVITY_CPU,
			     .reason_time = end->time - begin };

	return stage_is_collector(stage) ? stays_keep(stays, &stay) : 0;
}

void stays_visit(const struct stays *stays, void (*visit)(void *context, const struct stay *stay),
		 void *context)
{
	const struct stay *stay;

	for (size_t i = 0; i < stays->count; i++)
		visit(context, &stays->past[i]);
	table_for_each(&stays->current, stay)
		visit(context, stay);
}

void stays_release(struct stays *stays)
{
	table_free_all(&stays->current);
	free(stays->past);
}
