/* SPDX-License-Identifier: MIT */
/*
 * One of FFmpeg's bitstream filters. It is not a stage. We follow it only so that a packet which it
 * rewrites into a new buffer is still known as the same frame.
 */
#ifndef INTERPRET_FFMPEG_BITSTREAM_FILTER_H
#define INTERPRET_FFMPEG_BITSTREAM_FILTER_H

#include "interpret/ffmpeg/context.h"

#define BITSTREAM_FILTER_MEMORY 4

/* All zeroes is a new one. */
struct bitstream_filter {
	struct rewritten_packet {
		int64_t pts;
		struct origin origin;
	} recent[BITSTREAM_FILTER_MEMORY];
	uint64_t count;
};

void bitstream_filter_enter(struct bitstream_filter *filter, struct context *context,
			    const struct call *call);
void bitstream_filter_return(const struct bitstream_filter *filter, struct context *context,
			     const struct call *call);

#endif
