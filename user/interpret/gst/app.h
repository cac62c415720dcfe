/* SPDX-License-Identifier: MIT */
/*
 * Where the program meets its pipeline. An appsink is a queue that the program empties, and an
 * appsrc one that it fills. The records name a queue and not its element, which shows by what goes
 * in.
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
	struct gst_visit *visit; /* the thread's in the program */
};

void gst_app_put(struct gst_topology *topology, const struct gst_app_move *move);
void gst_app_get(struct gst_topology *topology, const struct gst_app_move *move);

/* An appsrc gives out a buffer. Gives whether it was seen to go in, at *@since, from *@parent. */
bool gst_app_dequeue(const struct gst_exit *exit, int64_t *since, struct gst_parent *parent);

/* An appsrc has discarded the buffer that it was given. */
void gst_app_leak(struct gst_topology *topology, struct gst_element *source);

/* If @element is an appsrc, a seek has emptied it. */
void gst_app_flush(struct gst_element *element);

/* @element has stopped, with whatever was in its queue. */
void gst_app_leave(struct gst_topology *topology, struct gst_element *element);

/* Forget the queues of @process whose elements never showed; with @all, those of every process. */
void gst_app_forget(struct gst_topology *topology, uint32_t process, bool all);

#endif
