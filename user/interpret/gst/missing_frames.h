/* SPDX-License-Identifier: MIT */
/* The runs of one sender's packets that are missing, until they arrive or count as lost. */
#ifndef INTERPRET_GST_MISSING_FRAMES_H
#define INTERPRET_GST_MISSING_FRAMES_H

#include "interpret/gst/element.h"

#define GST_MAX_HOLES 512

struct gst_hole {
	int64_t time;
	struct gst_packet before; /* the packet in front of it */
	uint32_t span; /* from that one's timestamp to that of the packet behind it */
	uint16_t count;
	uint16_t found; /* frames that lay wholly in it, and have turned up since */
};

struct gst_holes {
	struct gst_element *element;
	struct gst_stream stream;
	struct gst_sequence *sequence;
	uint32_t step; /* from one frame's timestamp to the next one's, or zero */
	unsigned int
		malformed; /* packets since the latest sound one, whose numbers are not known */
	bool reorders; /* timestamps step back, as with B-frames */
	struct gst_hole ring[GST_MAX_HOLES];
	unsigned int first, count;
};

/* The packets between these two are missing. */
void gst_holes_add(struct gst_topology *topology, struct gst_holes *holes,
		   const struct gst_packet *before, const struct gst_packet *after);

/* A missing @packet has come, and is the first of its frame to. */
void gst_holes_note_frame(struct gst_holes *holes, const struct gst_packet *packet);

/* Count as lost what has been missing since before @time, or is far behind the packet @latest. */
void gst_holes_settle(struct gst_topology *topology, struct gst_holes *holes, int64_t time,
		      uint16_t latest);

#endif
