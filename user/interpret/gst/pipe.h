/* SPDX-License-Identifier: MIT */
/*
 * Frames that one pipeline writes to a pipe and another reads, joined by their place in its bytes.
 */
#ifndef INTERPRET_GST_PIPE_H
#define INTERPRET_GST_PIPE_H

#include "interpret/gst/exit.h"

/* @sink, which has a pipe, is given @buffer. */
void gst_pipe_write(struct gst_topology *topology, struct gst_element *sink,
		    const struct gst_buffer *buffer);

/* A source with a pipe gives out @chunk. Gives the frame that was written, if it is just that. */
struct gst_parent gst_pipe_read(const struct gst_exit *exit, struct gst_frame *chunk);

/* The buffer is a frame that starts in @chunk. Gives the frame that it was written as, if known. */
struct gst_parent gst_pipe_cut(const struct gst_exit *exit, const struct gst_frame *chunk);

/* @element has stopped. */
void gst_pipe_leave(struct gst_topology *topology, const struct gst_element *element);

#endif
