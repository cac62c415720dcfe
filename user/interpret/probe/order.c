// SPDX-License-Identifier: MIT
#include "interpret/probe/order.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/list.h"

#define MAX_OPEN 65536
/* How many of the oldest frames an end looks through for one of its own thread. */
#define MAX_SEARCH 64
/* How long a doubtful end is held back. Any longer would look like a stall. */
#define MAX_DOUBT (500 * NS_PER_MS)

struct frame {
	struct list_link link;
	struct event begin;
	uint32_t process, lost;
	bool passed; /* a later frame of its thread has been given an end */
};

struct stream_frames {
	struct list frames; /* oldest first */
	int64_t usual; /* the latency of the latest frame that was beyond doubt, or zero */
	int64_t doubt_from; /* when its ends began to be in doubt, or zero */
	struct event *held; /* the ends since then */
	size_t held_count, held_capacity;
	bool has_ends; /* so the second point has its probes */
	int64_t latest; /* the time of its latest begin or end */
	int64_t empty_at; /* when it was last known to have no frame under way */

	/* What has been seen of threads that end their own frames. */
	bool one_at_a_time, several_at_a_time, drops;
};

static struct event frame_close(struct order *order, struct stream_frames *stream,
				struct frame *frame, uint8_t kind, const struct event *now)
{
	struct event event = frame->begin;

	event.kind = kind;
	event.time = now->time;
	if (kind == EVENT_END)
		event.thread = now->thread;
	list_remove(&stream->frames, &frame->link);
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

static struct frame *stream_oldest(const struct stream_frames *stream)
{
	return list_first(&stream->frames, struct frame, link);
}

static void stream_release_held(struct order *order, struct stream_frames *stream, bool timed)
{
	for (size_t i = 0; i < stream->held_count; i++) {
		stream->held[i].flags |= timed ? 0 : EVENT_UNTIMED;
		event_queue_add(order->event_queue, stream->held[i]);
	}
	if (!timed && stream->held_count) {
		order->doubtful += stream->held_count;
		event_queue_flag(order->event_queue, stream->held->stage, STAGE_HIDES_DROPS);
	}
	stream->held_count = 0;
}

static void stream_advance(struct order *order, struct stream_frames *stream, int64_t now)
{
	if (stream->doubt_from && now - stream->doubt_from > MAX_DOUBT)
		stream_release_held(order, stream, false);
}

/* Whether @frame began before its process had the probes for the second point. */
static bool end_may_be_unseen(const struct order *order, const struct frame *frame)
{
	return frame->process == order->ends_process && frame->begin.time < order->ends_from;
}

static void take_begin(struct order *order, struct stream_frames *stream, struct frame begun)
{
	const struct event *begin = &begun.begin;
	struct frame *frame;

	if (!stream_oldest(stream) &&
	    begin->time - MAX(stream->latest, order->unseen_until) >= ORDER_SILENCE)
		stream->empty_at = begin->time;
	if (order->serial && (frame = stream_oldest(stream))) {
		bool sees_ends = stream->has_ends && frame->lost == begun.lost &&
				 !end_may_be_unseen(order, frame);

		event_queue_add(order->event_queue,
				frame_close(order, stream, frame,
					    sees_ends ? EVENT_DROP : EVENT_ABANDON, begin));
	}
	/* The thread has ended a later frame and now begins another, so it has dropped these. */
	while ((frame = frame_of_thread(stream_oldest(stream), begin->thread)) && frame->passed) {
		event_queue_add(order->event_queue,
				frame_close(order, stream, frame, EVENT_DROP, begin));
		stream->drops = true;
	}
	if (order->open >= MAX_OPEN && stream_oldest(stream))
		event_queue_add(
			order->event_queue,
			frame_close(order, stream, stream_oldest(stream), EVENT_ABANDON, begin));
	frame = event_queue_allocate(order->event_queue, NULL, 0, sizeof(*frame));
	if (!frame)
		return;
	*frame = begun;
	list_append(&stream->frames, &frame->link);
	order->open++;
	event_queue_add(order->event_queue, *begin);
}

/*
 * A thread that works on one frame at a time must have left its earlier frames. Mark them as
 * passed, and return its latest.
 */
static struct frame *frames_pass(struct frame *frame, uint32_t thread)
{
	for (struct frame *next; (next = frame_of_thread(list_next(frame, link), thread));
	     frame = next)
		frame->passed = true;
	return frame;
}

static bool end_is_in_doubt(const struct stream_frames *stream, const struct frame *frame,
			    const struct frame *next, int64_t time)
{
	return stream->usual && next &&
	       llabs(time - next->begin.time - stream->usual) <
		       llabs(time - frame->begin.time - stream->usual);
}

static void take_end(struct order *order, struct stream_frames *stream, const struct event *end,
		     uint32_t lost)
{
	struct frame *own = frame_of_thread(stream_oldest(stream), end->thread);
	struct frame *frame = own ?: stream_oldest(stream), *next;
	struct event event;
	/* A thread that always ends a frame before its next leaves none under way. */
	bool is_sure = order->serial || stream->empty_at >= order->unseen_until ||
		       (own && stream->one_at_a_time && !stream->several_at_a_time);
	bool timed;

	next = own ? frame_of_thread(list_next(own, link), end->thread) : list_next(frame, link);
	/* After a loss, the end may be that of a later frame. */
	timed = is_sure && frame->lost == lost && !frame->passed;
	order->doubtful += !is_sure;
	stream->several_at_a_time |= frame->passed;
	stream->one_at_a_time |= is_sure && own && !next;
	if (own && next && stream->one_at_a_time && !stream->several_at_a_time) {
		frame = frames_pass(own, end->thread);
		timed = frame->lost == lost && stream->drops;
		next = NULL;
	}
	if (is_sure && end_is_in_doubt(stream, frame, next, end->time)) {
		stream->doubt_from = stream->doubt_from ?: end->time;
	} else {
		stream_release_held(order, stream, is_sure);
		stream->doubt_from = 0;
		stream->usual = timed ? end->time - frame->begin.time : stream->usual;
	}
	event = frame_close(order, stream, frame, EVENT_END, end);
	event.flags = timed ? 0 : EVENT_UNTIMED;
	if (!stream->doubt_from)
		event_queue_add(order->event_queue, event);
	else if (event_queue_check(order->event_queue,
				   array_reserve(stream->held, stream->held_capacity,
						 stream->held_count + 1)))
		stream->held[stream->held_count++] = event;
	stream_advance(order, stream, end->time);
}

void order_note_unseen(struct order *order, int64_t time)
{
	order->unseen_until = MAX(order->unseen_until, time);
}

void order_note_lost(struct order *order, int64_t time, uint32_t lost)
{
	if (lost != order->lost)
		order_note_unseen(order, time);
	order->lost = lost;
}

void order_take(struct order *order, const struct event *event, uint32_t process, uint32_t lost)
{
	struct stream_frames *stream = table_get(&order->streams, event->stream);
	struct frame *frame;

	stream = stream ?:
			  event_queue_allocate(order->event_queue, &order->streams, event->stream,
					       sizeof(*stream));
	if (!stream)
		return;
	order_note_lost(order, event->time, lost);
	if (event->kind == EVENT_BEGIN)
		take_begin(order, stream,
			   (struct frame){ .begin = *event, .process = process, .lost = lost });
	stream->latest = event->time;
	if (event->kind == EVENT_BEGIN)
		return;
	stream->has_ends = true;
	/*
	 * This frame began before the probe on its end point was attached, so its end may have been
	 * missed.
	 */
	while ((frame = stream_oldest(stream)) && end_may_be_unseen(order, frame) &&
	       event->time > order->ends_from)
		event_queue_add(order->event_queue,
				frame_close(order, stream, frame, EVENT_ABANDON, event));
	if (stream_oldest(stream)) {
		take_end(order, stream, event, lost);
		return;
	}
	/* The stream was not empty after all. */
	stream->empty_at = 0;
	event_queue_add(order->event_queue, *event);
}

void order_advance(struct order *order, int64_t now)
{
	struct stream_frames *stream;

	table_for_each(&order->streams, stream)
		stream_advance(order, stream, now);
}

void order_release(struct order *order)
{
	struct stream_frames *stream;

	table_for_each(&order->streams, stream) {
		for (struct frame *frame = stream_oldest(stream), *next; frame; frame = next) {
			next = list_next(frame, link);
			free(frame);
		}
		free(stream->held);
	}
	table_free_all(&order->streams);
}
