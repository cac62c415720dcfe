/* SPDX-License-Identifier: MIT */
/* gst_match() for muxers. */
#ifndef INTERPRET_GST_MUXER_H
#define INTERPRET_GST_MUXER_H

#include "interpret/gst/exit.h"

struct gst_frame *gst_muxer_match(const struct gst_exit *exit);

#endif
