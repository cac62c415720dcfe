/* SPDX-License-Identifier: MIT */
/*
 * Batches, as inference accelerators take them. A batch is one buffer that holds a frame from each
 * of several streams. The frames keep their own streams, and travel separately again after an
 * element that splits the batch.
 */
#ifndef INTERPRET_GST_BATCH_H
#define INTERPRET_GST_BATCH_H

#include "interpret/gst/exit.h"

/* gst_match() for an element that makes or splits a batch. Gives false if this one does neither. */
bool gst_batch_match(const struct gst_exit *exit, struct gst_frame **frame);

#endif
