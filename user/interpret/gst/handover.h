/* SPDX-License-Identifier: MIT */
/*
 * Frames that leave through a sink and come back through a source, in this pipeline or another.
 * They are joined by a call that is nested in another, by their memory, or by a PTS that the
 * program carried over. RTP and shared memory have tokens that either side gives out by itself.
 */
#ifndef INTERPRET_GST_HANDOVER_H
#define INTERPRET_GST_HANDOVER_H

#include "interpret/gst/exit.h"

/* @entry has gone into a sink. */
void gst_handover_send(struct gst_topology *topology, const struct gst_entry *entry,
		       struct gst_notes notes);

/* The sink of @chain has copied its frame to this place in shared memory. */
void gst_handover_share(struct gst_topology *topology, const struct gst_chain *chain,
			uint64_t place);

/* The program has taken @buffer from an appsink, and has it in @stage. */
void gst_handover_take(struct gst_topology *topology, struct gst_element *sink, uint32_t stage,
		       const struct gst_buffer *buffer, struct gst_notes notes);

/* What a buffer that @process gives to an appsrc was made from. @outer is the thread's call, or
 * NULL. */
struct gst_parent gst_handover_trace(struct gst_topology *topology, uint32_t process,
				     const struct gst_buffer *buffer, struct gst_notes notes,
				     const struct gst_chain *outer);

/* The same for a buffer from any other source. *@flags gains EVENT_REPEATED if it came before. */
struct gst_parent gst_handover_find(const struct gst_exit *exit, uint8_t *flags);

/* A source has given out @frame, which was made from @parent if that is known. */
void gst_handover_receive(const struct gst_exit *exit, struct gst_frame *frame,
			  struct gst_parent parent);

/* @element has stopped. */
void gst_handover_leave(struct gst_topology *topology, struct gst_element *element);

#endif
