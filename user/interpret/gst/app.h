/* SPDX-License-Identifier: MIT */
/*
 * appsink and appsrc, through which the program exchanges buffers with its pipeline. An appsink is
 * a queue that the program empties, and an appsrc is a queue that it fills. The records identify
 * only the queue. We learn which element owns it by matching its buffers with those that pass the
 * element's pad.
 */
#ifndef INTERPRET_GST_APP_H
#define INTERPRET_GST_APP_H

#include "interpret/gst/exit.h"
#include "interpret/gst/program.h"

/* A buffer goes into or out of a queue. */
struct gst_app_move {
	uint32_t queue, process;
	const struct gst_buffer *buffer;
	struct gst_notes notes;
	struct gst_chain *outer; /* the call that the thread is in, or NULL */
	struct gst_visit *visit; /* the frame that the thread has in the stage "program" */
};

void gst_app_put(struct gst_topology *topology, const struct gst_app_move *move);
void gst_app_get(struct gst_topology *topology, const struct gst_app_move *move);

/*
 * An appsrc pushes a buffer. Returns whether the buffer was seen to go into its queue. If so,
 * *@since is the time of that, and *@parent the frame that the buffer was made from.
 */
bool gst_app_dequeue(const struct gst_exit *exit, int64_t *since, struct gst_parent *parent);

/* An appsrc has discarded the buffer that it was given. */
void gst_app_leak(struct gst_topology *topology, struct gst_element *source);

/* A seek has flushed @element. If it is an appsrc, forget the buffers in its queue. */
void gst_app_flush(struct gst_element *element);

/* @element has stopped. Report the buffers that are still in its queue, and free the queue. */
void gst_app_leave(struct gst_topology *topology, struct gst_element *element);

/*
 * Free the queues of @process that were never matched to an element. With @all, do so for every
 * process.
 */
void gst_app_forget(struct gst_topology *topology, uint32_t process, bool all);

#endif
