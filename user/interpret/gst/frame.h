/* SPDX-License-Identifier: MIT */
/*
 * A frame on its way from a source to the sinks. Every buffer that carries it, or a part of it,
 * holds a reference. When the last goes, the frame's journey is known and becomes its OVERALL
 * event. Buffers that carry no frame, such as headers, have NULL, which every function here takes.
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

/* When its source and its last frame have gone, its opening is closed. */
void gst_stream_put(struct gst_output *output, struct gst_stream stream);

/* The best that became of any of a frame's buffers. */
enum gst_journey {
	GST_JOURNEY_ABSORBED, /* joined to another frame, or flushed */
	GST_JOURNEY_DROPPED,
	GST_JOURNEY_UNKNOWN,
	GST_JOURNEY_STOPPED,
	GST_JOURNEY_ONGOING,
	GST_JOURNEY_DELIVERED,
};

/* Of a frame that arrived as RTP packets. */
struct gst_packets {
	struct gst_sequence *sequence;
	struct gst_frame **watcher; /* is cleared when the frame goes; or NULL */
	uint32_t count;
	uint16_t blamed; /* the missing packet behind a blame of CAUSE_NETWORK */
	bool has_marker; /* its last one has arrived */
	bool damaged; /* a depayloader did not get them all */
	/* The pads that it has entered, since packets of several frames can come in any order. */
	uint32_t pads[32];
	unsigned int pad_count;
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
	uint32_t birthplace; /* the stage that it came out of first */
	/* The stage of its pipeline, or GST_STAGE_UNNAMED if no source had a part in it. */
	uint32_t overall;
	bool timed; /* the time from @start to @finish is its latency */
	bool unseen; /* it left its source before the recording began, or in a gap */
	/*
	 * A frame with parts has no journey of its own. A mixed one has its own stream and key. A
	 * batch has neither: each event about it is given out for each part.
	 */
	bool is_batch;
	uint8_t blame; /* the drop_cause, should it turn out that it cannot be decoded */
	uint8_t cause; /* of GST_JOURNEY_DROPPED */
	enum gst_journey journey;
	int64_t start, finish;
	uint32_t thread;
	uint64_t pipe; /* the one that a chunk was read from */
	uint64_t batcher; /* the identity of the element that made a batch */
	struct gst_packets *packets;
	struct gst_part *parts;
	size_t part_count, part_capacity;
};

/* Enough of a frame to name it as the parent of another, after it has gone. */
struct gst_parent {
	int64_t key;
	uint32_t stage; /* the one that it left */
	struct gst_stream stream; /* not known, for no frame */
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

/* One of the frame's buffers has met this end, now. */
void gst_frame_mark(const struct gst_output *output, struct gst_frame *frame,
		    enum gst_journey journey);
void gst_frame_mark_dropped(const struct gst_output *output, struct gst_frame *frame,
			    enum drop_cause cause);

/* The time since its source is not known after all. */
void gst_frame_untime(struct gst_frame *frame);

/*
 * The cause to report if the frame is dropped now. *@awaited is set if a missing packet may yet
 * arrive, which would change the cause.
 */
enum drop_cause gst_frame_blame(const struct gst_frame *frame, bool *awaited);

void gst_frame_mix(struct gst_output *output, struct gst_frame *mixed, struct gst_frame *part);
void gst_frame_batch(struct gst_output *output, struct gst_frame *batch, struct gst_part part);

struct gst_parent gst_frame_parent(const struct gst_frame *frame, uint32_t stage);

/* The same for another interpreter, to which a stream that has no name yet is not known. */
struct staged_frame gst_parent_staged(struct gst_output *output, struct gst_parent parent);

/* @child, which enters @stage, was made from @parent. */
void gst_frame_link(struct gst_output *output, struct gst_parent parent,
		    const struct gst_frame *child, uint32_t stage);

/* An event of this moment, to be filled in further. */
static inline struct event gst_event(const struct gst_output *output, enum event_kind kind,
				     uint32_t stage)
{
	return (struct event){
		.time = output->now, .stage = stage, .thread = output->thread, .kind = kind
	};
}

void gst_batch_emit(struct gst_output *output, const struct gst_frame *batch, struct event event);

/* Give out @event as one about @frame. */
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
