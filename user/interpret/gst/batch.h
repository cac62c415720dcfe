/* SPDX-License-Identifier: MIT */
/*
 * Batches: one buffer that stands for a frame of each of several streams, as accelerators take
 * them. The frames keep their streams, and go on by themselves after an element that splits it.
 */
#ifndef INTERPRET_GST_BATCH_H
#define INTERPRET_GST_BATCH_H

#include "interpret/gst/exit.h"

/* gst_match() for an element that makes or splits a batch. Gives false if this one does neither. */
bool gst_batch_match(const struct gst_exit *exit, struct gst_frame **frame);

#endif
