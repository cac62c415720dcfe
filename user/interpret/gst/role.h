/* SPDX-License-Identifier: MIT */
/*
 * What an element does to buffers, as far as its factory's name and its pads tell. The name is all
 * that uprobes can read through public structs, and GStreamer's naming is regular. The behaviour of
 * anything else is learnt from what it does.
 */
#ifndef INTERPRET_GST_ROLE_H
#define INTERPRET_GST_ROLE_H

#include <stdint.h>

#include "uapi/gst_record.h"

enum gst_role {
	GST_ROLE_PLAIN,
	GST_ROLE_SOURCE,
	GST_ROLE_SINK,
	GST_ROLE_QUEUE, /* first in, first out, on another thread */
	GST_ROLE_REORDER, /* a jitter buffer: the same buffers, in any order and with new times */
	GST_ROLE_GATE, /* passes a buffer during its call, or never */
	GST_ROLE_RATE, /* videorate */
	GST_ROLE_DECODER,
	GST_ROLE_ENCODER,
	GST_ROLE_PAYLOADER, /* makes or passes on pieces, and absorbs some as part of its job */
	GST_ROLE_PARSER, /* makes frames out of pieces */
	GST_ROLE_DEMUXER, /* a parser with a stream for each pad */
	GST_ROLE_MUXER,
	GST_ROLE_MIXER, /* makes one picture or sound out of several */
};

enum gst_habit {
	GST_HABIT_WAITS = 1 << 0, /* it blocks for input or on a device, so its time is not work */
	GST_HABIT_PIECES = 1 << 1, /* a source of packets or of chunks of bytes */
	GST_HABIT_KEEPS_UNLINKED = 1 << 2, /* it takes a buffer in, and yet answers "not linked" */
	GST_HABIT_ONE_FOR_ONE = 1 << 3, /* an encoder that makes one buffer of each */
	GST_HABIT_HANDS_OVER =
		1 << 4, /* a sink that keeps each buffer until the program takes it */
	GST_HABIT_POURS =
		1 << 5, /* a queue that can cut new buffers from a file or a ring of bytes */
};

struct gst_nature {
	enum gst_role role;
	uint32_t habits;
};

struct gst_nature gst_nature_of(const struct gst_end_info *end);

#endif
