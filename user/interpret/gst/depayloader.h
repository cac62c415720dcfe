/* SPDX-License-Identifier: MIT */
/*
 * RTP depayloaders, which join packets into frames. A missing packet damages its own frame, and the
 * later frames that depend on that one.
 */
#ifndef INTERPRET_GST_DEPAYLOADER_H
#define INTERPRET_GST_DEPAYLOADER_H

#include "interpret/gst/exit.h"

/* The packet in @buffer is about to enter @pad. */
void gst_depayloader_take(struct gst_topology *topology, struct gst_pad *pad,
			  const struct gst_buffer *buffer);

/* gst_match() for a depayloader. Gives false if its input is not known to be RTP. */
bool gst_depayloader_match(const struct gst_exit *exit, struct gst_frame **frame);

#endif
