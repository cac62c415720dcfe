/* SPDX-License-Identifier: MIT */
/* gst_match() for muxers and mixers, where one buffer can carry frames of several streams. */
#ifndef SOURCE_GST_MIX_H
#define SOURCE_GST_MIX_H

#include "source/gst/exit.h"

struct gst_frame *gst_mix(const struct gst_exit *exit);

#endif
