/* SPDX-License-Identifier: MIT */
/* The versions of FFmpeg whose structures are known, from the headers of each. */
#ifndef SOURCE_BPF_FFMPEG_VERSIONS_H
#define SOURCE_BPF_FFMPEG_VERSIONS_H

#include "uapi/ffmpeg_probes.h"

/* By the major version of libavcodec, which libavformat shares. */
#define FFMPEG_OLDEST 58
#define FFMPEG_NEWEST 63
/* What libavfilter's is behind it. */
#define FFMPEG_FILTER_LAG 51

static const struct ffmpeg_layout ffmpeg_layouts[FFMPEG_NEWEST - FFMPEG_OLDEST + 1] = {
	{ .frame_best_effort = 408,
	  .filter_graph = 80,
	  .format_url = 1080,
	  .frame_packet_size = 448 }, /* FFmpeg 4 */
	{ .frame_best_effort = 344,
	  .filter_graph = 80,
	  .format_url = 56,
	  .frame_packet_size = 384 },
	{ .frame_best_effort = 344,
	  .filter_graph = 80,
	  .format_url = 56,
	  .frame_packet_size = 384 },
	{ .frame_best_effort = 320,
	  .filter_graph = 80,
	  .format_url = 88,
	  .frame_packet_size = 348 },
	{ .frame_best_effort = 304, .filter_graph = 80, .format_url = 88 },
	{ .frame_best_effort = 304, .filter_graph = 80, .format_url = 88 }, /* FFmpeg 9 */
};

#endif
