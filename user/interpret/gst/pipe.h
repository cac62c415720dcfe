/* SPDX-License-Identifier: MIT */
/*
 * Links the frames that one pipeline writes to a Unix pipe to those that another reads from it, by
 * their offsets in the stream of bytes.
 */
#ifndef INTERPRET_GST_PIPE_H
#define INTERPRET_GST_PIPE_H

#include "interpret/gst/exit.h"

/* @sink, which has a pipe, is given @buffer. */
void gst_pipe_write(struct gst_topology *topology, struct gst_element *sink,
		    const struct gst_buffer *buffer);

/*
 * A source has read @chunk from a pipe. If the chunk is exactly one written buffer, returns that
 * buffer's frame.
 */
struct gst_parent gst_pipe_read(const struct gst_exit *exit, struct gst_frame *chunk);

/*
 * The output is a frame that was cut from a pipe's bytes, starting in @chunk. Returns the frame
 * that the writer wrote there, if that is known.
 */
struct gst_parent gst_pipe_cut(const struct gst_exit *exit, const struct gst_frame *chunk);

/* @element has stopped. */
void gst_pipe_leave(struct gst_topology *topology, const struct gst_element *element);

#endif
