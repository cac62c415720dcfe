/* SPDX-License-Identifier: MIT */
/* The queue of events that the interpreter emits, and the time and thread of the current record. */
#ifndef INTERPRET_GST_OUTPUT_H
#define INTERPRET_GST_OUTPUT_H

#include "interpret/framework.h"
#include "model/event_queue.h"

/* For a stage that has not been named yet. */
#define GST_STAGE_UNNAMED (EVENT_QUEUE_NO_STAGE - 1)

/*
 * A camera's packets do not say whether they are its pictures or its sound, and the name of their
 * stream depends on that. Until it is known, the stream has an id with this bit, and its events
 * are held back.
 */
#define GST_STREAM_PENDING (1U << 31)
#define GST_MAX_PENDING 4096

enum gst_media {
	GST_MEDIA_UNKNOWN,
	GST_MEDIA_VIDEO,
	GST_MEDIA_AUDIO,
};

struct gst_pending_stream {
	uint32_t id; /* the final id once it is @named; until then, the id of the source's stream */
	enum gst_media media; /* as soon as anything downstream tells */
	bool named;
};

struct gst_output {
	struct event_queue event_queue;
	/*
	 * A frame has been in the stage "program", so the stages that the program marks must be
	 * subtracted from its time.
	 */
	bool has_program;
	const struct table *notes; /* see interpret/framework.h */
	int64_t now;
	uint32_t thread;
	int64_t gap_until; /* records up to this time may be missing */
	bool finishing; /* the recording is over, so what is still on its way is ongoing */
	uint16_t token; /* of the latest link between frames */

	/*
	 * The reference count of each opening: one for each of its frames, and one for the element
	 * that makes them.
	 */
	uint32_t holders[UINT16_MAX + 1];

	struct gst_pending_stream pending[GST_MAX_PENDING];
	uint32_t pending_count;
	struct event_queue held;
	bool has_new_name;
};

/* Count one event as lost because one of the interpreter's limits has been reached. */
static inline void gst_output_lose(struct gst_output *output)
{
	event_queue_lose(&output->event_queue, DOMAIN_ALL, GAP_LIMIT, output->now, output->now, 1);
}

/* The pending stream that @id stands for, or NULL if @id is a real stream id. */
static inline struct gst_pending_stream *gst_output_pending(struct gst_output *output, uint32_t id)
{
	return id & GST_STREAM_PENDING ? &output->pending[id % GST_MAX_PENDING] : NULL;
}

/*
 * The real stream id for @id. While the stream has no name, that is the id of its source's stream.
 */
static inline uint32_t gst_output_stream(struct gst_output *output, uint32_t id)
{
	return id & GST_STREAM_PENDING ? gst_output_pending(output, id)->id : id;
}

/*
 * Memory that is not zeroed, or NULL and an error in the queue. It is for what each frame needs,
 * since glibc's calloc() does not use the cache of recently freed blocks.
 */
void *gst_output_allocate(struct gst_output *output, size_t size);

/* A pending id for a stream that comes from the source whose own stream is @source. */
uint32_t gst_output_add_pending(struct gst_output *output, uint32_t source);
void gst_output_name_pending(struct gst_output *output, uint32_t pending, uint32_t id);

int gst_output_flush(struct gst_output *output, const struct event_sink *sink);
void gst_output_release(struct gst_output *output);

#endif
