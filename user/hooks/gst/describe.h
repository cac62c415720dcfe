/* SPDX-License-Identifier: MIT */
/*
 * Builds the descriptions of elements and links that are sent to the recorder. bpf/gst.bpf.c reads
 * the same facts from outside the process.
 */
#ifndef HOOKS_GST_DESCRIBE_H
#define HOOKS_GST_DESCRIBE_H

#include <gst/gst.h>
#include <stdbool.h>

#include "uapi/gst_record.h"

/*
 * The first members of GstVideoEncoder. They are public ABI, but of libgstvideo, which a board may
 * not have.
 */
struct video_encoder {
	GstElement element;
	GstPad *sink_pad, *source_pad;
	GRecMutex stream_lock;
	GstSegment input_segment, output_segment;
};

/*
 * Why an element is being described, which decides the properties that are safe to read. Reading
 * one can take a lock of the element's, which this thread may already hold.
 */
enum occasion {
	OCCASION_NEARBY, /* it is only a neighbour or a bin: read no property */
	OCCASION_CHANGING, /* its state is about to change: read its URI and its file */
	OCCASION_PUSHING, /* it is pushing, where a pad probe could run: read its settings too */
};

/* Each fills in a description that is all zeroes. */
void describe_element(GstElement *element, GstObject *parent, enum occasion occasion,
		      struct gst_element_info *info);
void describe_end(GstPad *pad, GstElement *owner, struct gst_end_info *end);

/* Adds to @info what the pad's caps say. Gives whether its buffers could be packets. */
bool describe_caps(GstPad *pad, struct gst_link_info *info);

#endif
