/* SPDX-License-Identifier: MIT */
/* Where the members of FFmpeg's public structures lie, in each version that is known. */
#ifndef UAPI_FFMPEG_LAYOUT_H
#define UAPI_FFMPEG_LAYOUT_H

#include "uapi/ffmpeg_record.h"

/* By the major version of libavcodec, which libavformat shares. These are FFmpeg 4 and 9. */
#define FFMPEG_OLDEST 58
#define FFMPEG_NEWEST 63
/* Add this to libavfilter's major version to get that of libavcodec in the same release. */
#define FFMPEG_FILTER_LAG 51

/* Flags of av_buffersink_get_frame_flags() and of the seeks. */
#define FFMPEG_SINK_PEEK 1
#define FFMPEG_SEEK_NOT_BY_TIME 10

static inline __s64 ffmpeg_seek_target(__s64 time, int flags)
{
	return flags & FFMPEG_SEEK_NOT_BY_TIME ? FFMPEG_NO_PTS : time;
}

/* Each is F(our name, FFmpeg's structure, its member). */
#define FFMPEG_FIELDS(F)                                     \
	F(packet_pts, AVPacket, pts)                         \
	F(packet_data, AVPacket, data)                       \
	F(packet_size, AVPacket, size)                       \
	F(packet_stream_index, AVPacket, stream_index)       \
	F(packet_flags, AVPacket, flags)                     \
	F(frame_surface, AVFrame, data[3])                   \
	F(frame_width, AVFrame, width)                       \
	F(frame_pts, AVFrame, pts)                           \
	F(frame_best_effort, AVFrame, best_effort_timestamp) \
	F(frame_opaque_ref, AVFrame, opaque_ref)             \
	F(codec_type, AVCodecContext, codec_type)            \
	F(codec_kind, AVCodecContext, codec)                 \
	F(codec_skip_frame, AVCodecContext, skip_frame)      \
	F(format_demuxer, AVFormatContext, iformat)          \
	F(format_muxer, AVFormatContext, oformat)            \
	F(format_io, AVFormatContext, pb)                    \
	F(format_stream_count, AVFormatContext, nb_streams)  \
	F(format_streams, AVFormatContext, streams)          \
	F(format_url, AVFormatContext, url)                  \
	F(io_seekable, AVIOContext, seekable)                \
	F(stream_parameters, AVStream, codecpar)             \
	F(stream_time_base, AVStream, time_base)             \
	F(stream_written, AVStream, nb_frames)               \
	F(stream_frame_rate, AVStream, avg_frame_rate)       \
	F(graph_filters, AVFilterGraph, filters)             \
	F(graph_filter_count, AVFilterGraph, nb_filters)     \
	F(filter_kind, AVFilterContext, filter)              \
	F(filter_inputs, AVFilterContext, inputs)            \
	F(filter_input_count, AVFilterContext, nb_inputs)    \
	F(filter_outputs, AVFilterContext, outputs)          \
	F(filter_output_count, AVFilterContext, nb_outputs)  \
	F(filter_private, AVFilterContext, priv)             \
	F(filter_graph, AVFilterContext, graph)              \
	F(link_media, AVFilterLink, type)                    \
	F(link_time_base, AVFilterLink, time_base)

#define FFMPEG_OFFSET(name, type, member) __u16 name;

struct ffmpeg_layout {
	FFMPEG_FIELDS(FFMPEG_OFFSET)
	__u16 frame_packet_size; /* zero from FFmpeg 8 on, which has none */
};

#ifndef __bpf__
/* selftests/ffmpeg/layout.c prints a row from a version's headers. */
static const struct ffmpeg_layout ffmpeg_layouts[FFMPEG_NEWEST - FFMPEG_OLDEST + 1] = {
#if __SIZEOF_POINTER__ == 8
	{ 8,	24,  32,  36, 40, 24, 104, 136, 408, 488, 12, 16, 836, 8,  16, 32, 44, 48,
	  1080, 144, 208, 24, 48, 80, 8,   16,	8,   32,  40, 56, 64,  72, 80, 32, 72, 448 },
	{ 8,  24,  32,	36, 40, 24, 104, 136, 344, 400, 12, 16, 692, 8,	 16, 32, 44, 48,
	  56, 144, 208, 16, 40, 72, 8,	 16,  8,   32,	40, 56, 64,  72, 80, 32, 72, 384 },
	{ 8,  24,  32, 36, 40, 24, 104, 136, 344, 400, 12, 16, 684, 8,	16, 32, 44, 48,
	  56, 144, 16, 32, 56, 88, 8,	16,  8,	  32,  40, 56, 64,  72, 80, 32, 72, 384 },
	{ 8,  24,  32, 36, 40, 24, 104, 136, 320, 360, 12, 16, 708, 8,	16, 32, 44, 48,
	  88, 144, 16, 32, 56, 88, 8,	16,  8,	  32,  40, 56, 64,  72, 80, 32, 96, 348 },
	{ 8,  24,  32, 36, 40, 24, 104, 136, 304, 336, 12, 16, 708, 8,	16, 32, 44, 48,
	  88, 144, 16, 32, 56, 88, 8,	16,  8,	  32,  40, 56, 64,  72, 80, 32, 96, 0 },
	{ 8,  24,  32, 36, 40, 24, 104, 136, 304, 336, 12, 16, 704, 8,	16, 32, 44, 48,
	  88, 144, 16, 32, 56, 88, 8,	16,  8,	  32,  40, 56, 64,  72, 80, 32, 96, 0 },
#elif defined(__i386__) /* it aligns 64-bit members to four bytes */
	{ 4,	20, 24,	 28, 32, 12, 68, 100, 312, 372, 8,  12, 724, 4,	 8,  16, 24, 28,
	  1056, 80, 168, 16, 40, 68, 4,	 8,   4,   16,	20, 28, 32,  36, 40, 16, 52, 348 },
	{ 4,  20, 24,  28, 32, 12, 68, 100, 248, 292, 8,  12, 592, 4,  8,  16, 24, 28,
	  32, 84, 168, 12, 36, 64, 4,  8,   4,	 16,  20, 28, 32,  36, 40, 16, 52, 284 },
	{ 4,  20, 24, 28, 32, 12, 68, 100, 248, 292, 8,	 12, 588, 4,  8,  16, 24, 28,
	  32, 84, 12, 20, 44, 72, 4,  8,   4,	16,  20, 28, 32,  36, 40, 16, 52, 284 },
	{ 4,  20, 24, 28, 32, 12, 68, 100, 224, 256, 8,	 12, 612, 4,  8,  16, 24, 28,
	  48, 84, 12, 20, 44, 72, 4,  8,   4,	16,  20, 28, 32,  36, 40, 16, 72, 248 },
	{ 4,  20, 24, 28, 32, 12, 68, 96, 208, 228, 8,	12, 608, 4,  8,	 16, 24, 28,
	  48, 84, 12, 20, 44, 72, 4,  8,  4,   16,  20, 28, 32,	 36, 40, 16, 72, 0 },
	{ 4,  20, 24, 28, 32, 12, 68, 96, 208, 228, 8,	12, 604, 4,  8,	 16, 24, 28,
	  48, 84, 12, 20, 44, 72, 4,  8,  4,   16,  20, 28, 32,	 36, 40, 16, 72, 0 },
#else
	{ 8,	24, 28,	 32, 36, 12, 68, 104, 320, 380, 8,  12, 732, 4,	 8,  16, 24, 28,
	  1056, 84, 176, 16, 40, 68, 4,	 8,   4,   16,	20, 28, 32,  36, 40, 16, 56, 356 },
	{ 8,  24, 28,  32, 36, 12, 68, 104, 256, 300, 8,  12, 608, 4,  8,  16, 24, 28,
	  32, 88, 180, 12, 40, 68, 4,  8,   4,	 16,  20, 28, 32,  36, 40, 16, 56, 292 },
	{ 8,  24, 28, 32, 36, 12, 68, 104, 256, 300, 8,	 12, 604, 4,  8,  16, 24, 28,
	  32, 88, 12, 20, 48, 76, 4,  8,   4,	16,  20, 28, 32,  36, 40, 16, 56, 292 },
	{ 8,  24, 28, 32, 36, 12, 68, 104, 232, 264, 8,	 12, 624, 4,  8,  16, 24, 28,
	  48, 88, 12, 20, 48, 76, 4,  8,   4,	16,  20, 28, 32,  36, 40, 16, 80, 256 },
	{ 8,  24, 28, 32, 36, 12, 68, 96, 208, 228, 8,	12, 624, 4,  8,	 16, 24, 28,
	  48, 88, 12, 20, 48, 76, 4,  8,  4,   16,  20, 28, 32,	 36, 40, 16, 80, 0 },
	{ 8,  24, 28, 32, 36, 12, 68, 96, 208, 228, 8,	12, 620, 4,  8,	 16, 24, 28,
	  48, 88, 12, 20, 48, 76, 4,  8,  4,   16,  20, 28, 32,	 36, 40, 16, 80, 0 },
#endif
};
#endif

#endif
