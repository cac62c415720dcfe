/* SPDX-License-Identifier: MIT */
/*
 * Measures an element's working time. A stretch is the time between two records of one thread. It
 * belongs to an element if it starts when the thread enters or returns to that element, and ends
 * when the thread leaves it. That keeps downstream elements out of an element's working time.
 */
#ifndef INTERPRET_GST_STRETCH_H
#define INTERPRET_GST_STRETCH_H

#include "interpret/gst/element.h"

#define GST_WORK_UNKNOWN (-1)

struct gst_stretch {
	const struct gst_element *owner; /* only compared, since it may have been freed */
	int64_t start;
	int64_t asleep; /* how much of it went on waiting for a clock */
	int64_t sleep_start, woke;
	uint32_t waker; /* the latest thread to end one of its waits */
	bool sleeping, slept;
	bool shows_waits; /* the waits of its thread are recorded */
	bool waited; /* the thread has waited in it, other than in a sleep or for a lock */
};

static inline void gst_stretch_begin(struct gst_stretch *stretch, int64_t now,
				     const struct gst_element *owner)
{
	stretch->owner = owner;
	stretch->start = now;
	stretch->asleep = 0;
	stretch->sleeping = stretch->slept = stretch->waited = false;
}

/* How long @element has worked in this stretch, or GST_WORK_UNKNOWN. */
static inline int64_t gst_stretch_work(const struct gst_stretch *stretch, int64_t now,
				       const struct gst_element *element)
{
	if (element != stretch->owner || element->behaviour.flags & GST_BEHAVIOUR_WAITS)
		return GST_WORK_UNKNOWN;
	/* While a pipeline is paused, its sinks and live sources hold their threads. */
	return MAX(now - MAX(stretch->start, element->resumed) - stretch->asleep, 0);
}

/* Note a wait or a usage event of the stretch's thread. */
static inline void gst_stretch_note(struct gst_stretch *stretch, const struct event *event)
{
	if (event->kind == EVENT_USAGE)
		stretch->shows_waits = event->flags & EVENT_WATCHED;
	if (event->kind != EVENT_WAIT)
		return;
	stretch->shows_waits |= !(event->flags & EVENT_UNFINISHED);
	stretch->waited |= event->reason != WAIT_SLEEP && event->reason != WAIT_LOCK;
	stretch->waker = event->waker ?: stretch->waker;
}

static inline void gst_stretch_sleep(struct gst_stretch *stretch, int64_t now)
{
	stretch->sleeping = true;
	stretch->sleep_start = now;
}

static inline void gst_stretch_wake(struct gst_stretch *stretch, int64_t now)
{
	int64_t slept = now - stretch->sleep_start;

	if (stretch->sleeping && slept > 0)
		stretch->asleep = MIN(stretch->asleep + slept, EVENT_TIME_LIMIT);
	stretch->woke = now;
	stretch->slept = true;
	stretch->sleeping = false;
}

#endif
