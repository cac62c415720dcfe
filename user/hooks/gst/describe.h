/* SPDX-License-Identifier: MIT */
/* What elements and links are. bpf/gst.bpf.c reads the same facts from outside. */
#ifndef HOOKS_GST_DESCRIBE_H
#define HOOKS_GST_DESCRIBE_H

#include <gst/gst.h>
#include <stdbool.h>

#include "uapi/gst_record.h"

/* How a GstVideoEncoder begins. It is public ABI, but of a library that a board may not have. */
struct video_encoder {
	GstElement element;
	GstPad *sink_pad, *source_pad;
	GRecMutex stream_lock;
	GstSegment input_segment, output_segment;
};

/*
 * Reading a property can take a lock of the element's own, which the thread may hold. So only what
 * an element would itself allow at that point is asked.
 */
enum occasion {
	OCCASION_NEARBY, /* no property */
	OCCASION_CHANGING, /* its state is about to change: where its data is */
	OCCASION_PUSHING, /* it pushes, as for a pad probe: its settings too */
};

/* Each fills in a description that is all zeroes. */
void describe_element(GstElement *element, GstObject *parent, enum occasion occasion,
		      struct gst_element_info *info);
void describe_end(GstPad *pad, GstElement *owner, struct gst_end_info *end);

/* Adds to @info what the pad's caps say. Gives whether its buffers could be packets. */
bool describe_caps(GstPad *pad, struct gst_link_info *info);

#endif
