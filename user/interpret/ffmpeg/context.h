/* SPDX-License-Identifier: MIT */
/* The state that the demuxers, codecs, filter graphs and muxers of one process share. */
#ifndef INTERPRET_FFMPEG_CONTEXT_H
#define INTERPRET_FFMPEG_CONTEXT_H

#include <errno.h>

#include "base/list.h"
#include "interpret/ffmpeg/handoff.h"
#include "interpret/ffmpeg/pipeline.h"
#include "interpret/framework.h"
#include "model/event_queue.h"

/* What all processes share. */
struct ffmpeg_shared {
	struct event_queue event_queue;
	struct list rows;
	size_t row_count;
	struct pipelines pipelines;
	struct table pipes; /* see transit.h */
	const struct table *notes; /* see interpret/framework.h */
	uint16_t openings;
};

struct context {
	struct ffmpeg_shared *shared;
	struct event_queue *event_queue;
	struct pipeline_member member;
	uint8_t domain; /* enum event_domain */
	uint16_t opening; /* of the frames that come from no input that we see */
	int64_t spare_key;
	int64_t now; /* the current time, which is valid only while an object is released */
	struct handoffs handoffs;
	struct table streams; /* struct stream_use, by stream */
	bool reads; /* it has been seen to read a packet */
	bool writes; /* it has been seen to have an output */
};

static inline const char *context_pipeline(struct context *context)
{
	return pipeline_join(&context->shared->pipelines, &context->member);
}

/* The frame of @call is lost, since one of our tables is full. */
static inline void context_lose(struct context *context, const struct call *call)
{
	event_queue_lose(context->event_queue, context->domain, GAP_LIMIT, call->end, call->end, 1);
}

static inline struct staged_frame origin_staged(const struct origin *origin)
{
	return (struct staged_frame){ origin->frame.key, origin->frame.stream, origin->stage,
				      origin->frame.opening, true };
}

/* Make up an identity for a frame that has no timestamp, or whose origin is unknown. */
static inline struct frame_identity context_spare_frame(struct context *context, uint32_t stream)
{
	return (struct frame_identity){ context->spare_key++, stream, context->opening };
}

static inline struct handoff *context_hand_off(struct context *context, const struct call *call,
					       struct origin origin, struct sink_totals *sink)
{
	struct handoff *handoff = handoffs_add(&context->handoffs, call, origin, sink);

	event_queue_check(context->event_queue, handoff ? 0 : -ENOMEM);
	return handoff;
}

#endif
