// SPDX-License-Identifier: MIT
#include "interpret/gst/frame.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

/* Only a pipeline that feeds a mixer its own output gets this far. */
#define MAX_PARTS 4096

static void frame_report(struct gst_output *output, const struct gst_frame *frame)
{
	struct event event = gst_frame_event(output, frame, EVENT_END, frame->overall);

	if (frame->overall == GST_STAGE_UNNAMED || frame->journey == GST_JOURNEY_ABSORBED)
		return;
	/* Pieces count only where nothing makes frames of them. */
	if (frame->stream.pieces && frame->journey != GST_JOURNEY_DELIVERED)
		return;
	if (frame->stream.pieces)
		outlet_flag(&output->outlet, frame->overall, STAGE_PIECES);

	event.time = frame->finish;
	event.thread = frame->thread;
	if (frame->journey == GST_JOURNEY_DROPPED) {
		event.kind = EVENT_DROP;
	} else if (frame->journey == GST_JOURNEY_UNKNOWN) {
		event.kind = EVENT_ABANDON;
	} else if (frame->journey == GST_JOURNEY_ONGOING) {
		event.kind = EVENT_BEGIN;
		event.time = frame->start;
	} else if (frame->timed) {
		event.kind = EVENT_SPAN;
		event.arg = MAX(frame->finish - frame->start, 0);
	} else if (!frame->unseen) {
		event.flags = EVENT_UNTIMED;
	}
	outlet_add(&output->outlet, event);
}

static void frame_take_journey(struct gst_frame *frame, enum gst_journey journey, int64_t time,
			       uint32_t thread)
{
	if (journey < frame->journey || (journey == frame->journey && time < frame->finish))
		return;
	frame->journey = journey;
	frame->finish = time;
	frame->thread = thread;
}

void gst_frame_mark(const struct gst_output *output, struct gst_frame *frame,
		    enum gst_journey journey)
{
	if (frame)
		frame_take_journey(frame, journey, output->now, output->thread);
}

void gst_frame_finish(struct gst_output *output, struct gst_frame *frame)
{
	for (size_t i = 0; i < frame->part_count; i++) {
		frame_take_journey(frame->parts[i], frame->journey, frame->finish, frame->thread);
		gst_frame_put(output, frame->parts[i]);
	}
	if (!frame->part_count)
		frame_report(output, frame);
	free(frame->parts);
	free(frame);
}

void gst_frame_mix(struct gst_output *output, struct gst_frame *mixed, struct gst_frame *part)
{
	if (!mixed || !part)
		return;
	mixed->start = MIN(mixed->start, part->start);
	/* Parts have no parts, which bounds the recursion here and above. */
	for (size_t i = 0; i < part->part_count; i++)
		gst_frame_mix(output, mixed, part->parts[i]);
	if (!part->part_count && mixed->part_count < MAX_PARTS &&
	    outlet_check(&output->outlet,
			 array_reserve(mixed->parts, mixed->part_capacity, mixed->part_count + 1)))
		mixed->parts[mixed->part_count++] = gst_frame_get(part);
}
