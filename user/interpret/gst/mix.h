/* SPDX-License-Identifier: MIT */
/*
 * What mixers and muxers share: one buffer carries frames of several inputs. Each input's entries
 * are taken in order, so the caller only sets each pad's @taken, to an entry or to NULL.
 */
#ifndef INTERPRET_GST_MIX_H
#define INTERPRET_GST_MIX_H

#include "interpret/gst/exit.h"

/* What one buffer was made from. */
struct gst_mix {
	size_t entries, frames;
	bool has_successor; /* a later buffer has arrived on one of their pads */
	int64_t last_arrival;
	struct gst_frame *frame; /* any of them */
};

/* The last of @pad's entries whose PTS is not after the buffer's, or NULL. */
struct gst_entry *gst_mix_last_due(const struct gst_exit *exit, struct gst_pad *pad);

struct gst_mix gst_mix_measure(const struct gst_exit *exit);

/* The stream of what comes out. */
struct gst_stream gst_mix_stream(const struct gst_exit *exit);

/* End the entries, which share @work. Gives a reference to the buffer's frame, or NULL. */
struct gst_frame *gst_mix_complete(const struct gst_exit *exit, const struct gst_mix *mix,
				   int64_t work);

#endif
