/* SPDX-License-Identifier: MIT */
/* Tracing a buffer that comes out of an element back to what went in, by the element's role. */
#ifndef INTERPRET_GST_MATCH_H
#define INTERPRET_GST_MATCH_H

#include "interpret/gst/exit.h"

/* Account for the buffer at its element. Gives a reference to its frame, or NULL. */
struct gst_frame *gst_match(const struct gst_exit *exit);

/* The input of a queue that feeds its pad @output, or NULL. */
struct gst_pad *gst_queue_input(const struct gst_pad *output);

#endif
