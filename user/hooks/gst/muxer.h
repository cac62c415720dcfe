/* SPDX-License-Identifier: MIT */
/*
 * Reports which input buffers a muxer takes. Timestamps cannot tell that, since a muxer that copies
 * the data may give that of several inputs the timestamp of one.
 */
#ifndef HOOKS_GST_MUXER_H
#define HOOKS_GST_MUXER_H

#include <gst/gst.h>

/* If @element is a muxer on GstAggregator, emit GST_RECORD_USES for each buffer that it takes. */
void muxer_watch(GstElement *element);

#endif
