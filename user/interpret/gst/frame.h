/* SPDX-License-Identifier: MIT */
/*
 * A frame on its way from a source to the sinks. Every buffer that carries it, or a part of it,
 * holds a reference. When the last goes, the frame's journey is known and becomes its OVERALL
 * event. Buffers that carry no frame, such as headers, have NULL, which every function here takes.
 */
#ifndef INTERPRET_GST_FRAME_H
#define INTERPRET_GST_FRAME_H

#include "interpret/gst/output.h"

struct gst_stream {
	uint32_t id;
	uint16_t opening;
	bool known;
	bool pieces; /* its buffers are packets or chunks of bytes */
	bool mixed; /* it starts at a mixer, and at no source */
};

/* The best that became of any of a frame's buffers. */
enum gst_journey {
	GST_JOURNEY_ABSORBED, /* joined to another frame, or flushed */
	GST_JOURNEY_DROPPED,
	GST_JOURNEY_UNKNOWN,
	GST_JOURNEY_ONGOING,
	GST_JOURNEY_DELIVERED,
};

struct gst_frame {
	unsigned int references;
	uint64_t serial;
	struct gst_stream stream;
	int64_t key;
	uint32_t
		overall; /* the stage; GST_STAGE_UNNAMED for a frame that no source had a part in */
	bool timed; /* the time from @start to @finish is its latency */
	bool unseen; /* it left its source before the recording began, or in a gap */
	int64_t start;
	enum gst_journey journey;
	int64_t finish;
	uint32_t thread;
	/* The appsink that it entered last, by identity, and in which buffer. */
	uint32_t app_tag;
	uint64_t app_sink;
	/* A mixed frame stands for the sources' frames in it, and has no journey of its own. */
	struct gst_frame **parts;
	size_t part_count, part_capacity;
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

void gst_frame_mix(struct gst_output *output, struct gst_frame *mixed, struct gst_frame *part);

/* An event about @frame, to be filled in further. */
static inline struct event gst_frame_event(const struct gst_output *output,
					   const struct gst_frame *frame, enum event_kind kind,
					   uint32_t stage)
{
	return (struct event){ .time = output->now,
			       .key = frame->key,
			       .stage = stage,
			       .stream = frame->stream.id,
			       .thread = output->thread,
			       .opening = frame->stream.opening,
			       .kind = kind };
}

#endif
