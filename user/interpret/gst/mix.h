/* SPDX-License-Identifier: MIT */
/*
 * The code that mixers and muxers share: one output buffer carries frames of several inputs. Each
 * pad's entries are consumed in order, so the caller only sets each pad's @taken to the last entry
 * that went into the output, or to NULL.
 */
#ifndef INTERPRET_GST_MIX_H
#define INTERPRET_GST_MIX_H

#include "interpret/gst/exit.h"

/* A summary of the inputs that one output buffer was made from. */
struct gst_mix {
	size_t entries, frames;
	bool has_successor; /* a later buffer has arrived on one of their pads */
	int64_t last_arrival;
	struct gst_frame *frame; /* any one of the input frames */
};

/* The last of @pad's entries whose PTS is not after the output's, or NULL. */
struct gst_entry *gst_mix_last_due(const struct gst_exit *exit, struct gst_pad *pad);

struct gst_mix gst_mix_measure(const struct gst_exit *exit);

/* The stream of the element's output. */
struct gst_stream gst_mix_stream(const struct gst_exit *exit);

/*
 * End the taken entries, and divide @work among them. Returns a reference to the output's frame, or
 * NULL.
 */
struct gst_frame *gst_mix_complete(const struct gst_exit *exit, const struct gst_mix *mix,
				   int64_t work);

#endif
