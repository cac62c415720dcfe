/* SPDX-License-Identifier: MIT */
/* gst_match() for muxers and mixers, where one buffer can carry frames of several streams. */
#ifndef INTERPRET_GST_MIX_H
#define INTERPRET_GST_MIX_H

#include "interpret/gst/exit.h"

struct gst_frame *gst_mix(const struct gst_exit *exit);

#endif
