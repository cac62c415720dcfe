/* SPDX-License-Identifier: MIT */
/*
 * Tracks the runs of consecutive RTP packets that are missing from one sender, until they arrive
 * late or are counted as lost.
 */
#ifndef INTERPRET_GST_MISSING_PACKETS_H
#define INTERPRET_GST_MISSING_PACKETS_H

#include "interpret/gst/element.h"

#define GST_MAX_MISSING_RUNS 512

struct gst_missing_run {
	int64_t time;
	struct gst_packet before; /* the last packet before the run */
	uint32_t span; /* from the timestamp of @before to that of the first packet after the run */
	uint16_t count;
	uint16_t found; /* how many frames that lay wholly in the run have arrived since */
};

struct gst_missing_runs {
	struct gst_element *element;
	struct gst_stream stream;
	struct gst_sequence *sequence;
	uint32_t step; /* from one frame's timestamp to the next one's, or zero */
	unsigned int malformed; /* unparsable packets since the latest valid one */
	bool reorders; /* timestamps step back, as with B-frames */
	struct gst_missing_run ring[GST_MAX_MISSING_RUNS];
	unsigned int first, count;
};

/* The packets between these two are missing. */
void gst_missing_runs_add(struct gst_topology *topology, struct gst_missing_runs *runs,
			  const struct gst_packet *before, const struct gst_packet *after);

/* A missing @packet has arrived, and is the first packet of its frame to do so. */
void gst_missing_runs_note_frame(struct gst_missing_runs *runs, const struct gst_packet *packet);

/*
 * Count as lost the runs that have been missing since before @time, or that are far behind the
 * sequence number @latest.
 */
void gst_missing_runs_settle(struct gst_topology *topology, struct gst_missing_runs *runs,
			     int64_t time, uint16_t latest);

#endif
