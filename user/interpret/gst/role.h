/* SPDX-License-Identifier: MIT */
/*
 * Classifies an element by what it does to buffers, from its "klass" string, its flags and its
 * pads. Anything else is learnt by watching it. The names of the element and its factory are never
 * used.
 */
#ifndef INTERPRET_GST_ROLE_H
#define INTERPRET_GST_ROLE_H

#include <stdbool.h>
#include <stdint.h>

#include "interpret/gst/output.h"
#include "uapi/gst_record.h"

enum gst_role {
	GST_ROLE_PLAIN,
	GST_ROLE_SOURCE,
	GST_ROLE_SINK,
	GST_ROLE_QUEUE, /* first in, first out, on another thread */
	GST_ROLE_GATE, /* passes a buffer during its call, or never */
	GST_ROLE_DECODER,
	GST_ROLE_ENCODER,
	GST_ROLE_PAYLOADER, /* cuts frames into packets */
	GST_ROLE_RELAY, /* passes packets on, and keeps some as part of its job */
	GST_ROLE_JITTER_BUFFER, /* a relay that sorts them, on another thread */
	GST_ROLE_DEPAYLOADER,
	GST_ROLE_PARSER, /* makes frames out of pieces */
	GST_ROLE_DEMUXER, /* a parser with a stream for each pad */
	GST_ROLE_MUXER,
	GST_ROLE_MIXER, /* makes one picture or sound out of several */
	GST_ROLE_JOINER, /* passes the frames of several inputs on, by turns or in batches */
};

enum gst_behaviour_flag {
	GST_BEHAVIOUR_WAITS =
		1 << 0, /* it blocks for input or on a device, so its time is not work */
	GST_BEHAVIOUR_PIECES = 1 << 1, /* a source of packets or of chunks of bytes */
	GST_BEHAVIOUR_APP = 1 << 2, /* a source that the program fills, or a sink that it empties */
	GST_BEHAVIOUR_RTP = 1 << 3, /* it makes, takes or passes on RTP */
	/* A live source that could be blocking for its device, unless it waits for the clock. */
	GST_BEHAVIOUR_MAY_WAIT = 1 << 4,
};

struct gst_behaviour {
	enum gst_role role;
	uint32_t flags;
	enum gst_media media;
};

struct gst_behaviour gst_behaviour_of(const struct gst_element_info *info);

bool gst_class_says(const struct gst_element_info *info, const char *word);

#endif
