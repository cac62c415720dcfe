/* SPDX-License-Identifier: MIT */
/*
 * Links a frame that leaves through a sink to the frame that then comes out of a source, in the
 * same pipeline or another. The evidence is one of these: the source pushes during a call into the
 * sink, the buffers have the same memory, or the program copied the PTS. For RTP and shared memory,
 * each side emits a token instead, and the lineage matches the two.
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

/*
 * Find the frame from which @process made the @buffer that it gives to an appsrc. @outer is the
 * call that the thread is in, or NULL.
 */
struct gst_parent gst_handover_trace(struct gst_topology *topology, uint32_t process,
				     const struct gst_buffer *buffer, struct gst_notes notes,
				     const struct gst_chain *outer);

/*
 * The same for the output of any other source. Adds EVENT_REPEATED to *@flags if the source has
 * given out that frame before.
 */
struct gst_parent gst_handover_find(const struct gst_exit *exit, uint8_t *flags);

/* A source has given out @frame, which was made from @parent if that is known. */
void gst_handover_receive(const struct gst_exit *exit, struct gst_frame *frame,
			  struct gst_parent parent);

/* @element has stopped. */
void gst_handover_leave(struct gst_topology *topology, struct gst_element *element);

#endif
