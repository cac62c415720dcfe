// SPDX-License-Identifier: MIT
#include "interpret/gst/output.h"

#include <errno.h>
#include <stdlib.h>

void *gst_output_allocate(struct gst_output *output, size_t size)
{
	void *memory = malloc(size);

	event_queue_check(&output->event_queue, memory ? 0 : -ENOMEM);
	return memory;
}

uint32_t gst_output_add_pending(struct gst_output *output, uint32_t source)
{
	uint32_t slot = output->pending_count++ % GST_MAX_PENDING;

	output->pending[slot] = (struct gst_pending_stream){ .id = source };
	return GST_STREAM_PENDING | slot;
}

void gst_output_name_pending(struct gst_output *output, uint32_t pending, uint32_t id)
{
	*gst_output_pending(output, pending) =
		(struct gst_pending_stream){ .id = id, .named = true };
	output->has_new_name = true;
}

/* Move the events of @from whose stream is named, or with @named false the others, to @to. */
static void events_move(struct gst_output *output, struct event_queue *from, struct event_queue *to,
			bool named)
{
	size_t kept = 0;

	for (size_t i = 0; i < from->count; i++) {
		struct event *event = &from->events[i];
		const struct gst_pending_stream *pending =
			event_has_stream(event) ? gst_output_pending(output, event->stream) : NULL;

		if (pending && pending->named)
			event->stream = pending->id;
		if ((!pending || pending->named) == named)
			event_queue_add(to, *event);
		else
			from->events[kept++] = *event;
	}
	from->count = kept;
}

int gst_output_flush(struct gst_output *output, const struct event_sink *sink)
{
	if (output->has_new_name) {
		struct event_queue released = { 0 };

		events_move(output, &output->held, &released, true);
		event_queue_check(&output->event_queue, event_queue_flush(&released, sink));
		event_queue_release(&released);
		output->has_new_name = false;
	}
	if (output->pending_count) {
		events_move(output, &output->event_queue, &output->held, false);
		event_queue_check(&output->event_queue, output->held.error);
	}
	return event_queue_flush(&output->event_queue, sink);
}

void gst_output_release(struct gst_output *output)
{
	event_queue_release(&output->event_queue);
	event_queue_release(&output->held);
}
