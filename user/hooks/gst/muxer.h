/* SPDX-License-Identifier: MIT */
/* Which buffers a muxer takes. One that copies them may give all inputs' data the time of one. */
#ifndef HOOKS_GST_MUXER_H
#define HOOKS_GST_MUXER_H

#include <gst/gst.h>

/* If @element is a muxer on GstAggregator, emit GST_RECORD_USES for each buffer that it takes. */
void muxer_watch(GstElement *element);

#endif
