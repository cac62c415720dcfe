/* SPDX-License-Identifier: MIT */
/*
 * Reports the buffers that go into and out of the queues of appsrc and appsink, for which GStreamer
 * has no tracer hook.
 */
#ifndef HOOKS_GST_APP_H
#define HOOKS_GST_APP_H

#include <gst/gst.h>

#include "uapi/gst_record.h"

/* Start to watch @element if it is an appsrc or an appsink. Calling this again does no harm. */
void app_watch(GstElement *element);

/*
 * GST_TRAIT_LEAKY if @element is an appsrc that discards new buffers when it is full, or else zero.
 */
__u32 app_traits(GstElement *element);

#endif
