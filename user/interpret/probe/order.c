// SPDX-License-Identifier: MIT
#include "interpret/probe/order.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/list.h"

#define MAX_OPEN 65536
/* How many of the oldest frames an end looks through for one of its own thread. */
#define MAX_SEARCH 64
/* Any longer, and the wait would look like a stall. */
#define MAX_DOUBT (500 * NS_PER_MS)

struct frame {
	struct list_link link;
	struct event begin;
	uint32_t process, lost;
	bool passed; /* a later frame of its thread has been given an end */
};

struct lane {
	struct list frames; /* oldest first */
	int64_t usual; /* the latency of the latest frame that was beyond doubt, or zero */
	int64_t doubt_from; /* or zero */
	struct event *held; /* the ends since then */
	size_t held_count, held_capacity;

	/* What has been seen of threads that end their own frames. */
	bool one_at_a_time, several_at_a_time, drops;
};

static struct event frame_close(struct order *order, struct lane *lane, struct frame *frame,
				uint8_t kind, const struct event *now)
{
	struct event event = frame->begin;

	event.kind = kind;
	event.time = now->time;
	if (kind == EVENT_END)
		event.thread = now->thread;
	list_remove(&lane->frames, &frame->link);
	order->open--;
	free(frame);
	return event;
}

/* The first of @thread's frames from @frame on, or NULL. */
static struct frame *frame_of_thread(struct frame *frame, uint32_t thread)
{
	for (int i = 0; frame && i < MAX_SEARCH; i++, frame = list_next(frame, link))
		if (frame->begin.thread == thread)
			return frame;
	return NULL;
}

static struct frame *lane_oldest(const struct lane *lane)
{
	return list_first(&lane->frames, struct frame, link);
}

static void lane_release_held(struct order *order, struct lane *lane, bool timed)
{
	for (size_t i = 0; i < lane->held_count; i++) {
		lane->held[i].flags |= timed ? 0 : EVENT_UNTIMED;
		event_queue_add(order->event_queue, lane->held[i]);
	}
	if (!timed && lane->held_count) {
		order->doubtful += lane->held_count;
		event_queue_flag(order->event_queue, lane->held->stage, STAGE_HIDES_DROPS);
	}
	lane->held_count = 0;
}

static void lane_advance(struct order *order, struct lane *lane, int64_t now)
{
	if (lane->doubt_from && now - lane->doubt_from > MAX_DOUBT)
		lane_release_held(order, lane, false);
}

static void take_begin(struct order *order, struct lane *lane, struct frame begun)
{
	const struct event *begin = &begun.begin;
	struct frame *frame;

	/* Its thread has gone on to another frame, and not back to it. */
	while ((frame = frame_of_thread(lane_oldest(lane), begin->thread)) && frame->passed) {
		event_queue_add(order->event_queue,
				frame_close(order, lane, frame, EVENT_DROP, begin));
		lane->drops = true;
	}
	if (order->open >= MAX_OPEN && lane_oldest(lane))
		event_queue_add(order->event_queue,
				frame_close(order, lane, lane_oldest(lane), EVENT_ABANDON, begin));
	frame = event_queue_allocate(order->event_queue, NULL, 0, sizeof(*frame));
	if (!frame)
		return;
	*frame = begun;
	list_append(&lane->frames, &frame->link);
	order->open++;
	event_queue_add(order->event_queue, *begin);
}

/* A thread that has taken one frame at a time has left the earlier ones. Gives its latest. */
static struct frame *frames_pass(struct frame *frame, uint32_t thread)
{
	for (struct frame *next; (next = frame_of_thread(list_next(frame, link), thread));
	     frame = next)
		frame->passed = true;
	return frame;
}

static bool end_is_in_doubt(const struct lane *lane, const struct frame *frame,
			    const struct frame *next, int64_t time)
{
	return lane->usual && next &&
	       llabs(time - next->begin.time - lane->usual) <
		       llabs(time - frame->begin.time - lane->usual);
}

static void take_end(struct order *order, struct lane *lane, const struct event *end, uint32_t lost)
{
	struct frame *own = frame_of_thread(lane_oldest(lane), end->thread);
	struct frame *frame = own ?: lane_oldest(lane), *next;
	struct event event;
	bool timed;

	next = own ? frame_of_thread(list_next(own, link), end->thread) : list_next(frame, link);
	/* After a loss, the end may be that of a later frame. */
	timed = frame->lost == lost && !frame->passed;
	lane->several_at_a_time |= frame->passed;
	lane->one_at_a_time |= own && !next;
	if (own && next && lane->one_at_a_time && !lane->several_at_a_time) {
		frame = frames_pass(own, end->thread);
		timed = frame->lost == lost && lane->drops;
		next = NULL;
	}
	if (end_is_in_doubt(lane, frame, next, end->time)) {
		lane->doubt_from = lane->doubt_from ?: end->time;
	} else {
		lane_release_held(order, lane, true);
		lane->doubt_from = 0;
		lane->usual = timed ? end->time - frame->begin.time : lane->usual;
	}
	event = frame_close(order, lane, frame, EVENT_END, end);
	event.flags = timed ? 0 : EVENT_UNTIMED;
	if (!lane->doubt_from)
		event_queue_add(order->event_queue, event);
	else if (event_queue_check(
			 order->event_queue,
			 array_reserve(lane->held, lane->held_capacity, lane->held_count + 1)))
		lane->held[lane->held_count++] = event;
	lane_advance(order, lane, end->time);
}

void order_take(struct order *order, const struct event *event, uint32_t process, uint32_t lost)
{
	struct lane *lane = table_get(&order->lanes, event->stream);
	struct frame *frame;

	lane = lane  ?:
		       event_queue_allocate(order->event_queue, &order->lanes, event->stream,
					    sizeof(*lane));
	if (!lane)
		return;
	if (event->kind == EVENT_BEGIN) {
		take_begin(order, lane,
			   (struct frame){ .begin = *event, .process = process, .lost = lost });
		return;
	}
	/* Its end may have come before that had a probe. */
	while ((frame = lane_oldest(lane)) && frame->process == order->ends_process &&
	       frame->begin.time < order->ends_from && event->time > order->ends_from)
		event_queue_add(order->event_queue,
				frame_close(order, lane, frame, EVENT_ABANDON, event));
	if (lane_oldest(lane))
		take_end(order, lane, event, lost);
	else
		event_queue_add(order->event_queue, *event);
}

void order_advance(struct order *order, int64_t now)
{
	struct lane *lane;

	table_for_each(&order->lanes, lane)
		lane_advance(order, lane, now);
}

void order_release(struct order *order)
{
	struct lane *lane;

	table_for_each(&order->lanes, lane) {
		for (struct frame *frame = lane_oldest(lane), *next; frame; frame = next) {
			next = list_next(frame, link);
			free(frame);
		}
		free(lane->held);
	}
	table_free_all(&order->lanes);
}
