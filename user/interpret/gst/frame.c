// SPDX-License-Identifier: MIT
#include "interpret/gst/frame.h"

#include "base/array.h"
#include "base/util.h"

/* Only a pipeline that feeds a mixer its own output gets this far. */
#define MAX_PARTS 4096

void gst_stream_put(struct gst_output *output, struct gst_stream stream)
{
	if (stream.known && !--output->holders[stream.opening] && !output->finishing)
		event_queue_add(&output->event_queue, (struct event){ .time = output->now,
								      .stopped = true,
								      .stream = stream.id,
								      .opening = stream.opening,
								      .kind = EVENT_CLOSE });
}

static void frame_report(struct gst_output *output, const struct gst_frame *frame)
{
	struct event event = gst_event(output, EVENT_END, frame->overall);

	if (frame->overall == GST_STAGE_UNNAMED || frame->outcome == GST_OUTCOME_ABSORBED)
		return;
	/*
	 * Chunks of bytes have an OVERALL event only if they reach a sink without being parsed into
	 * frames.
	 */
	if (frame->stream.pieces && frame->outcome != GST_OUTCOME_DELIVERED)
		return;
	if (frame->stream.pieces)
		event_queue_flag(&output->event_queue, frame->overall, STAGE_PIECES);

	event.thread = frame->thread;
	if (frame->outcome == GST_OUTCOME_STOPPED || frame->outcome == GST_OUTCOME_ONGOING) {
		event.kind = EVENT_BEGIN;
		event.time = frame->start;
		gst_frame_emit(output, frame, event);
		if (frame->outcome == GST_OUTCOME_ONGOING)
			return;
		event.kind = EVENT_STOP;
	} else if (frame->outcome == GST_OUTCOME_DROPPED) {
		event.kind = EVENT_DROP;
		event.cause = frame->cause;
	} else if (frame->outcome == GST_OUTCOME_UNKNOWN) {
		event.kind = EVENT_ABANDON;
	} else if (frame->timed) {
		event.kind = EVENT_SPAN;
		event.length = MAX(frame->finish - frame->start, 0);
	} else if (!frame->unseen) {
		event.flags = EVENT_UNTIMED;
	}
	event.time = frame->finish;
	gst_frame_emit(output, frame, event);
}

static void frame_take_outcome(struct gst_frame *frame, enum gst_outcome outcome,
			       enum drop_cause cause, int64_t time, uint32_t thread)
{
	if (outcome < frame->outcome || (outcome == frame->outcome && time < frame->finish))
		return;
	frame->outcome = outcome;
	frame->cause = cause;
	frame->finish = time;
	frame->thread = thread;
}

void gst_frame_mark(const struct gst_output *output, struct gst_frame *frame,
		    enum gst_outcome outcome)
{
	if (frame)
		frame_take_outcome(frame, outcome, CAUSE_UNKNOWN, output->now, output->thread);
}

void gst_frame_mark_dropped(const struct gst_output *output, struct gst_frame *frame,
			    enum drop_cause cause)
{
	frame_take_outcome(frame, GST_OUTCOME_DROPPED, cause, output->now, output->thread);
}

void gst_frame_untime(struct gst_frame *frame)
{
	if (!frame)
		return;
	frame->timed = false;
	for (size_t i = 0; i < frame->part_count; i++)
		gst_frame_untime(frame->parts[i].frame);
}

enum drop_cause gst_frame_blame(const struct gst_frame *frame, bool *awaited)
{
	uint8_t slot;

	*awaited = false;
	if (frame->blame != CAUSE_NETWORK || !frame->packets)
		return frame->blame;
	slot = *gst_sequence_slot(frame->packets->sequence, frame->packets->blamed);
	*awaited = slot & GST_SEQUENCE_AWAITED;
	return slot & GST_SEQUENCE_MISSING ? gst_sequence_cause(slot) : CAUSE_LATE;
}

void gst_frame_finish(struct gst_output *output, struct gst_frame *frame)
{
	for (size_t i = 0; i < frame->part_count; i++) {
		frame_take_outcome(frame->parts[i].frame, frame->outcome, frame->cause,
				   frame->finish, frame->thread);
		gst_frame_put(output, frame->parts[i].frame);
	}
	if (!frame->part_count)
		frame_report(output, frame);
	gst_stream_put(output, frame->stream);
	if (frame->packets) {
		if (frame->packets->watcher)
			*frame->packets->watcher = NULL;
		gst_sequence_put(frame->packets->sequence);
		free(frame->packets);
	}
	free(frame->parts);
	free(frame);
}

static void frame_add_part(struct gst_output *output, struct gst_frame *frame, struct gst_part part)
{
	frame->start = MIN(frame->start, part.frame->start);
	if (frame->part_count == MAX_PARTS ||
	    !event_queue_check(
		    &output->event_queue,
		    array_reserve(frame->parts, frame->part_capacity, frame->part_count + 1)))
		return;
	gst_frame_get(part.frame);
	frame->parts[frame->part_count++] = part;
}

/*
 * Parts are flattened as they are added: the parts of a mixed frame have no parts, and those of a
 * batch are not batches. That bounds every recursion in this file.
 */
void gst_frame_mix(struct gst_output *output, struct gst_frame *mixed, struct gst_frame *part)
{
	if (!mixed || !part)
		return;
	for (size_t i = 0; i < part->part_count; i++)
		gst_frame_mix(output, mixed, part->parts[i].frame);
	if (!part->part_count)
		frame_add_part(output, mixed, (struct gst_part){ .frame = part });
}

void gst_frame_batch(struct gst_output *output, struct gst_frame *batch, struct gst_part part)
{
	if (!part.frame->is_batch)
		frame_add_part(output, batch, part);
	for (size_t i = 0; part.frame->is_batch && i < part.frame->part_count; i++)
		frame_add_part(output, batch, part.frame->parts[i]);
}

/* The work is divided among the parts, so that it counts only once. */
void gst_batch_emit(struct gst_output *output, const struct gst_frame *batch, struct event event)
{
	if (event.kind == EVENT_END && batch->part_count)
		event.work /= (int64_t)batch->part_count;
	for (size_t i = 0; i < batch->part_count; i++)
		gst_frame_emit(output, batch->parts[i].frame, event);
}

struct gst_parent gst_frame_parent(const struct gst_frame *frame, uint32_t stage)
{
	if (frame && frame->is_batch)
		frame = frame->part_count ? frame->parts[0].frame : NULL;
	return frame ? (struct gst_parent){ frame->key, stage, frame->stream } :
		       (struct gst_parent){ 0 };
}

struct staged_frame gst_parent_staged(struct gst_output *output, struct gst_parent parent)
{
	const struct gst_pending_stream *pending = gst_output_pending(output, parent.stream.id);

	return (struct staged_frame){ parent.key, pending ? pending->id : parent.stream.id,
				      parent.stage, parent.stream.opening,
				      parent.stream.known && parent.stage < GST_STAGE_UNNAMED &&
					      (!pending || pending->named) };
}

void gst_frame_link(struct gst_output *output, struct gst_parent parent,
		    const struct gst_frame *child, uint32_t stage)
{
	struct event event = gst_event(output, EVENT_SEND, parent.stage);

	if (!child || !parent.stream.known || parent.stage >= GST_STAGE_UNNAMED)
		return;
	event.key = parent.key;
	event.stream = parent.stream.id;
	event.opening = parent.stream.opening;
	event.token = ++output->token;
	event_queue_add(&output->event_queue, event);
	event.kind = EVENT_RECEIVE;
	event.stage = stage;
	gst_frame_emit(output, child, event);
}

void gst_stream_lose_packets(struct gst_output *output, struct gst_stream stream, uint32_t stage,
			     enum drop_cause cause, int64_t count)
{
	struct event event = gst_event(output, EVENT_PACKET_LOSS, stage);

	event.stream = stream.id;
	event.opening = stream.opening;
	event.packets = count;
	event.cause = cause;
	if (count)
		event_queue_add(&output->event_queue, event);
}
