/* SPDX-License-Identifier: MIT */
/*
 * A frame on its way from a source to the sinks. Every buffer that carries the frame, or a part of
 * it, holds a reference. When the last reference goes, the frame's outcome is known and is reported
 * as its OVERALL event. Buffers that carry no frame, such as headers, have NULL for it.
 */
#ifndef INTERPRET_GST_FRAME_H
#define INTERPRET_GST_FRAME_H

#include "interpret/gst/output.h"
#include "interpret/gst/sequence.h"

struct gst_stream {
	uint32_t id;
	uint16_t opening;
	bool known;
	bool pieces; /* its buffers are chunks of bytes, or packets of an unknown kind */
	bool remote; /* it comes over the network, as a camera's does */
	bool mixed; /* it starts at a mixer, and at no source */
};

static inline void gst_stream_get(struct gst_output *output, struct gst_stream stream)
{
	output->holders[stream.opening]++;
}

/*
 * Drop a reference to the stream's opening. The source and each frame hold one, and the last to go
 * emits EVENT_CLOSE.
 */
void gst_stream_put(struct gst_output *output, struct gst_stream stream);

/*
 * What became of a frame. If its buffers fare differently, as after a tee, the highest value wins:
 * a frame that reached any sink is delivered, unless it is still on its way to another.
 */
enum gst_outcome {
	GST_OUTCOME_ABSORBED, /* joined to another frame, or flushed */
	GST_OUTCOME_DROPPED,
	GST_OUTCOME_UNKNOWN,
	GST_OUTCOME_DELIVERED,
	GST_OUTCOME_STOPPED,
	GST_OUTCOME_ONGOING,
};

/* The extra state of a frame that arrived as RTP packets. */
struct gst_packets {
	struct gst_sequence *sequence;
	struct gst_frame **watcher; /* a pointer to set to NULL when the frame is freed; or NULL */
	uint32_t count;
	uint16_t blamed; /* if the frame's @blame is CAUSE_NETWORK, the missing packet's number */
	bool has_marker; /* the frame's last packet has arrived */
	bool damaged; /* a depayloader did not get all of its packets */
	/*
	 * The serials of the pads that the frame has entered. Packets of several frames can be
	 * interleaved, and each frame must count only once on a pad.
	 */
	unsigned int pad_count;
	uint32_t pads[32];
};

struct gst_part {
	struct gst_frame *frame;
	/* In a batch: its PTS, and the number in the name of the pad that it came through. */
	int64_t pts;
	int port;
};

struct gst_frame {
	unsigned int references;
	uint64_t serial;
	struct gst_stream stream;
	int64_t key;
	uint32_t first_stage; /* the stage that it came out of first */
	/* The stage of its pipeline, or GST_STAGE_UNNAMED if no source had a part in it. */
	uint32_t overall;
	bool timed; /* the time from @start to @finish is its latency */
	bool unseen; /* it left its source before the recording, or while records were lost */
	/*
	 * A frame with @parts has no OVERALL event, and passes its outcome on to the parts. The
	 * output of a mixer or a muxer has its own stream and key. A batch has neither, so each
	 * event about it is emitted once for each part.
	 */
	bool is_batch;
	uint8_t blame; /* the drop_cause to report if the frame cannot be decoded, or zero */
	uint8_t cause; /* the drop_cause, for GST_OUTCOME_DROPPED */
	enum gst_outcome outcome;
	int64_t start, finish;
	uint32_t thread;
	uint64_t pipe; /* for a chunk of bytes, the pipe that it was read from */
	uint64_t batcher; /* the identity of the element that made a batch */
	struct gst_packets *packets;
	struct gst_part *parts;
	size_t part_count, part_capacity;
};

/* Identifies a frame, so that it can be named as the parent of another even after it is freed. */
struct gst_parent {
	int64_t key;
	uint32_t stage; /* the stage that it left */
	struct gst_stream stream; /* @stream.known is false if there is no frame */
};

static inline struct gst_frame *gst_frame_get(struct gst_frame *frame)
{
	if (frame)
		frame->references++;
	return frame;
}

/* Report and free a frame that has no reference left. */
void gst_frame_finish(struct gst_output *output, struct gst_frame *frame);

static inline void gst_frame_put(struct gst_output *output, struct gst_frame *frame)
{
	if (frame && !--frame->references)
		gst_frame_finish(output, frame);
}

/* Record that one of the frame's buffers has just had this outcome. */
void gst_frame_mark(const struct gst_output *output, struct gst_frame *frame,
		    enum gst_outcome outcome);
void gst_frame_mark_dropped(const struct gst_output *output, struct gst_frame *frame,
			    enum drop_cause cause);

/* Mark the frame's latency from its source as unknown. */
void gst_frame_untime(struct gst_frame *frame);

/*
 * The cause to report if the frame is dropped now. *@awaited is set if a missing packet may yet
 * arrive, which would change the cause.
 */
enum drop_cause gst_frame_blame(const struct gst_frame *frame, bool *awaited);

void gst_frame_mix(struct gst_output *output, struct gst_frame *mixed, struct gst_frame *part);
void gst_frame_batch(struct gst_output *output, struct gst_frame *batch, struct gst_part part);

struct gst_parent gst_frame_parent(const struct gst_frame *frame, uint32_t stage);

/*
 * Convert @parent for use by another interpreter. The result is not known if its stream has no name
 * yet.
 */
struct staged_frame gst_parent_staged(struct gst_output *output, struct gst_parent parent);

/* @child, which enters @stage, was made from @parent. */
void gst_frame_link(struct gst_output *output, struct gst_parent parent,
		    const struct gst_frame *child, uint32_t stage);

/* An event with the time and the thread of the current record. The caller fills in the rest. */
static inline struct event gst_event(const struct gst_output *output, enum event_kind kind,
				     uint32_t stage)
{
	return (struct event){
		.time = output->now, .stage = stage, .thread = output->thread, .kind = kind
	};
}

void gst_batch_emit(struct gst_output *output, const struct gst_frame *batch, struct event event);

/* Emit @event, with the key, stream and opening of @frame. */
static inline void gst_frame_emit(struct gst_output *output, const struct gst_frame *frame,
				  struct event event)
{
	if (unlikely(frame->is_batch)) {
		gst_batch_emit(output, frame, event_by_fields(&event));
		return;
	}
	event.key = frame->key;
	event.stream = frame->stream.id;
	event.opening = frame->stream.opening;
	event_queue_add(&output->event_queue, event);
}

/* @count packets of @stream were lost at @stage. */
void gst_stream_lose_packets(struct gst_output *output, struct gst_stream stream, uint32_t stage,
			     enum drop_cause cause, int64_t count);

#endif
