/* SPDX-License-Identifier: MIT */
/* The streams that start at elements, under the names that the user gave, and their new frames. */
#ifndef INTERPRET_GST_STREAM_H
#define INTERPRET_GST_STREAM_H

#include "interpret/gst/place.h"

/* The stream that starts at this element. */
struct gst_stream gst_element_stream(struct gst_topology *topology, struct gst_element *element);

/* A reference to a new opening, which is otherwise like @stream. */
struct gst_stream gst_stream_open(struct gst_topology *topology, struct gst_stream stream);

/* The id of a stream that is named after @stream. */
uint32_t gst_stream_derive(struct gst_topology *topology, struct gst_stream stream,
			   const char *suffix);

/* @element has stopped, and makes no more frames. */
void gst_streams_leave(struct gst_topology *topology, struct gst_element *element);

/* A frame that comes into being at @element, at @start. */
struct gst_frame *gst_frame_new(struct gst_topology *topology, struct gst_element *element,
				struct gst_stream stream, int64_t pts, int64_t start);

/* One that never came out of @element, and so has no PTS. */
struct gst_frame *gst_frame_new_unborn(struct gst_topology *topology, struct gst_element *element,
				       struct gst_stream stream, int64_t start);
void gst_frame_drop_unborn(struct gst_topology *topology, struct gst_element *element,
			   struct gst_stream stream, enum drop_cause cause);

/* If @element is a source that was started and has sent nothing, give its stream a row. */
void gst_source_expect(struct gst_topology *topology, struct gst_element *element);

/* A source has sent its first frame. */
void gst_source_start(struct gst_topology *topology, struct gst_element *element);

#endif
