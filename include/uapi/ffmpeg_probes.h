/* SPDX-License-Identifier: MIT */
/* What bpf/ffmpeg.bpf.c and its loader share. */
#ifndef UAPI_FFMPEG_PROBES_H
#define UAPI_FFMPEG_PROBES_H

#include <linux/types.h>

#define FFMPEG_URL_SIZE 192
#define FFMPEG_MAX_PADS 64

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
	FFMPEG_CONFIGURE,
	FFMPEG_FREE,
};

/* The offsets that change from one major version to the next. */
struct ffmpeg_layout {
	__u32 frame_best_effort;
	__u32 frame_opaque_ref;
	__u32 link_time_base;
	__u32 format_url;
	__u32 frame_packet_size; /* zero from FFmpeg 8 on, which has none */
};

/* One call. Only an FFMPEG_READ has the URL. */
struct ffmpeg_call {
	__s64 begin, end;
	__u64 object; /* the codec, filter or input */
	__u64 graph;
	__u64 caller; /* the address that it returns to */
	/* Of the packet or frame. */
	__u64 data; /* zero if there is none */
	__s64 pts;
	__s64 best_effort;
	__u64 tag; /* the buffer behind opaque_ref, which the ffmpeg command has for each frame */
	__s32 result;
	__u32 thread;
	__u32 lost; /* records so far */
	__u32 stream_index;
	__u32 packet_size; /* of the packet that the frame was decoded from */
	__u8 function;
	__u8 media; /* enum AVMediaType */
	__u8 discard;
	__u8 nested; /* by the stack, it is inside another call of its thread */

	char url[FFMPEG_URL_SIZE];
};

/* One filter. Those of a graph come in order, ahead of its calls. Its size tells it from a call. */
struct ffmpeg_node {
	__u64 graph, object;
	__u32 index, count; /* in the graph */
	__u32 input_count, output_count;
	/* Of its first output, or for a sink, of its input. */
	__s32 time_base[2];
	__u32 media;
	__u32 unused;
	char name[16];
	char expression[16]; /* means something only for setpts */
	__u64 inputs[FFMPEG_MAX_PADS], outputs[FFMPEG_MAX_PADS]; /* the addresses of the links */
};

#endif
