/* SPDX-License-Identifier: MIT */
/* Names and opens the streams that start at elements, and creates their frames. */
#ifndef INTERPRET_GST_STREAM_H
#define INTERPRET_GST_STREAM_H

#include "interpret/gst/place.h"

/* The stream that starts at this element. */
struct gst_stream gst_element_stream(struct gst_topology *topology, struct gst_element *element);

/* A copy of @stream with a new opening, to which the caller holds a reference. */
struct gst_stream gst_stream_open(struct gst_topology *topology, struct gst_stream stream);

/* The id of the stream whose name is that of @stream, a colon and @suffix, such as "cam0:audio". */
uint32_t gst_stream_derive(struct gst_topology *topology, struct gst_stream stream,
			   const char *suffix);

/* @element has stopped, and makes no more frames. */
void gst_streams_leave(struct gst_topology *topology, struct gst_element *element);

/* A new frame that @element began to make at @start. */
struct gst_frame *gst_frame_new(struct gst_topology *topology, struct gst_element *element,
				struct gst_stream stream, int64_t pts, int64_t start);

/* The same for a frame that has no PTS, such as one that never came out of @element. */
struct gst_frame *gst_frame_new_without_pts(struct gst_topology *topology,
					    struct gst_element *element, struct gst_stream stream,
					    int64_t start);
void gst_frame_drop_missing(struct gst_topology *topology, struct gst_element *element,
			    struct gst_stream stream, enum drop_cause cause);

/*
 * If @element is a source that was started and has sent nothing, emit EVENT_OPEN, so that the
 * report has a row for its silent stream.
 */
void gst_source_expect(struct gst_topology *topology, struct gst_element *element);

/* A source has sent its first frame. */
void gst_source_start(struct gst_topology *topology, struct gst_element *element);

#endif
