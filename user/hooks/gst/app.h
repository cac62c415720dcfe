/* SPDX-License-Identifier: MIT */
/* The queues of appsrc and appsink, which the program fills and empties with no tracer hook. */
#ifndef HOOKS_GST_APP_H
#define HOOKS_GST_APP_H

#include <gst/gst.h>

#include "uapi/gst_record.h"

/* Start to watch @element, if it is one of the two. Repeats are fine. */
void app_watch(GstElement *element);

/* Those of enum gst_element_trait that are about an appsrc's leaks. */
__u32 app_traits(GstElement *element);

#endif
