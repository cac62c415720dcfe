/* SPDX-License-Identifier: MIT */
/*
 * Detects the late buffers that a sink with qos=false discards. It posts no message for them, so we
 * compare its statistics before and after each push.
 */
#ifndef HOOKS_GST_LATENESS_H
#define HOOKS_GST_LATENESS_H

#include <gst/gst.h>
#include <stdbool.h>

/* One push to such a sink. */
struct lateness {
	const GstPad *pad; /* NULL between pushes */
	GstElement *sink;
	guint64 dropped;
};

/* Whether @element is such a sink. */
bool lateness_is_silent(GstElement *element);

void lateness_begin(struct lateness *lateness, GstPad *pad);

/* The sink's address if it has discarded the buffer, or NULL. */
const GstElement *lateness_end(struct lateness *lateness);

/* Stop watching the current push, if there is one, because it will not return. */
void lateness_cancel(struct lateness *lateness);

#endif
