/* SPDX-License-Identifier: MIT */
/* What bpf/ffmpeg.bpf.c and its loader share. */
#ifndef UAPI_FFMPEG_PROBES_H
#define UAPI_FFMPEG_PROBES_H

#include <linux/types.h>

#define FFMPEG_URL_SIZE 192

enum ffmpeg_function {
	FFMPEG_READ,
	FFMPEG_SEND_PACKET,
	FFMPEG_RECEIVE_FRAME,
	FFMPEG_SEND_FRAME,
	FFMPEG_RECEIVE_PACKET,
	FFMPEG_FILTER_IN,
	FFMPEG_FILTER_OUT,
	FFMPEG_FILTER_RUN,
	FFMPEG_EXAMINE, /* decodes a few frames that the program never sees */
	/* These are reported at their entry. */
	FFMPEG_OPEN,
	FFMPEG_FLUSH,
	FFMPEG_FREE,
};

/* The offsets that change from one major version to the next. */
struct ffmpeg_layout {
	__u32 frame_best_effort;
	__u32 filter_graph;
	__u32 format_url;
	__u32 frame_packet_size; /* zero from FFmpeg 8 on, which has none */
};

/* One call. Only an FFMPEG_READ has the URL. */
struct ffmpeg_call {
	__s64 begin, end;
	__u64 object; /* the codec, filter or input */
	__u64 graph;
	/* Of the packet or frame. */
	__u64 data; /* zero if there is none */
	__s64 pts;
	__s64 best_effort;
	__s32 result;
	__u32 thread;
	__u32 lost; /* records so far */
	__u32 stream_index;
	__u32 packet_size; /* of the packet that the frame was decoded from */
	__u8 function;
	__u8 media; /* enum AVMediaType */
	__u8 discard;
	__u8 unused[1];

	char url[FFMPEG_URL_SIZE];
};

#endif
