/* SPDX-License-Identifier: MIT */
/* One call to FFmpeg, put together from the records of its entry and its return. */
#ifndef INTERPRET_FFMPEG_CALL_H
#define INTERPRET_FFMPEG_CALL_H

#include <stdint.h>

#include "uapi/ffmpeg_record.h"

struct call {
	int64_t begin, end; /* equal until it has returned */
	uint64_t object, graph;
	struct ffmpeg_item item;
	uint32_t tail;
	int32_t result;
	uint32_t thread;
	uint8_t function, media;
};

static inline bool call_decodes(const struct call *call)
{
	return call->function == FFMPEG_SEND_PACKET || call->function == FFMPEG_RECEIVE_FRAME;
}

/* Whether its item is a frame, and not a packet. */
static inline bool call_has_frame(const struct call *call)
{
	return call->function == FFMPEG_RECEIVE_FRAME || call->function == FFMPEG_SEND_FRAME ||
	       call->function == FFMPEG_FILTER_IN || call->function == FFMPEG_FILTER_OUT;
}

/* Whether the call is given its packet or frame, which is then known at the call's entry. */
static inline bool call_takes_item(const struct call *call)
{
	return ffmpeg_takes_item(call->function);
}

/* The value of an AVRational, or zero if it is unset or not positive. */
static inline double rational_value(const int32_t rational[2])
{
	return rational[0] > 0 && rational[1] > 0 ? (double)rational[0] / rational[1] : 0;
}

#endif
