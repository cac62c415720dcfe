/* SPDX-License-Identifier: MIT */
/* Who is at the two ends of a link. bpf/gst.bpf.c reads the same facts from outside. */
#ifndef HOOKS_GST_DESCRIBE_H
#define HOOKS_GST_DESCRIBE_H

#include <gst/gst.h>

#include "uapi/gst_record.h"

/* How a GstVideoEncoder begins. It is public ABI, but of a library that a board may not have. */
struct video_encoder {
	GstElement element;
	GstPad *sink_pad, *source_pad;
	GRecMutex stream_lock;
	GstSegment input_segment, output_segment;
};

void describe_link(GstPad *pad, struct gst_link_info *link);

/* A reference to the parent of the pad's peer, or NULL. */
GstObject *describe_receiver(GstPad *pad);

#endif
