/* SPDX-License-Identifier: MIT */
/* A bitstream filter. It is no stage, but a packet that it rewrites keeps its name. */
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
