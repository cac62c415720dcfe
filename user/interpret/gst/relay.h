/* SPDX-License-Identifier: MIT */
/*
 * Matching for elements that pass RTP packets on, such as jitter buffers. A packet is recognised by
 * its SSRC and sequence number.
 */
#ifndef INTERPRET_GST_RELAY_H
#define INTERPRET_GST_RELAY_H

#include "interpret/gst/exit.h"

/*
 * gst_match() for an output that is a packet. Returns false if the element takes no packets in, and
 * so has made this one itself.
 */
bool gst_relay_match(const struct gst_exit *exit, struct gst_frame **frame);

#endif
