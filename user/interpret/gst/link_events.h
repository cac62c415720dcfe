/* SPDX-License-Identifier: MIT */
/* The events that go downstream over a link: the end of the stream, and a flush. */
#ifndef INTERPRET_GST_LINK_EVENTS_H
#define INTERPRET_GST_LINK_EVENTS_H

#include "interpret/gst/link.h"

void gst_link_end(struct gst_topology *topology, const struct gst_link *link);
void gst_link_flush(struct gst_topology *topology, const struct gst_link *link);

#endif
