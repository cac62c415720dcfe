/* SPDX-License-Identifier: MIT */
/* Elements that take RTP packets and give them out again, which their numbers identify. */
#ifndef INTERPRET_GST_RELAY_H
#define INTERPRET_GST_RELAY_H

#include "interpret/gst/exit.h"

/* gst_match() for a packet. Gives false if the element takes none, and so has made this one. */
bool gst_relay_match(const struct gst_exit *exit, struct gst_frame **frame);

#endif
