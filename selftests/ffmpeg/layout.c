// SPDX-License-Identifier: MIT
/*
 * Prints the row of ffmpeg_layouts[] for the headers and the machine that it is compiled for, and
 * fails if the table has another. What is the same everywhere is checked as it compiles.
 */
#include <libavcodec/avcodec.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/version.h>
#include <libavformat/avformat.h>

#include "uapi/ffmpeg_layout.h"

#define FIRST(type, member) _Static_assert(!offsetof(type, member), #member " is the first")
#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #theirs)

FIRST(AVFrame, data);
FIRST(AVBufferRef, buffer);
FIRST(AVFilter, name);
FIRST(AVCodec, name);
FIRST(AVInputFormat, name);
FIRST(AVOutputFormat, name);
FIRST(AVCodecParameters, codec_type);
FIRST(AVCodecContext, av_class);
FIRST(AVFormatContext, av_class);
FIRST(AVFilterContext, av_class);
FIRST(AVFilterGraph, av_class);
SAME(FFMPEG_NO_PTS, AV_NOPTS_VALUE);
SAME(FFMPEG_TIME_BASE, AV_TIME_BASE);
SAME(FFMPEG_AGAIN, AVERROR(EAGAIN));
SAME(FFMPEG_END_OF_FILE, AVERROR_EOF);
SAME(FFMPEG_VIDEO, AVMEDIA_TYPE_VIDEO);
SAME(FFMPEG_AUDIO, AVMEDIA_TYPE_AUDIO);
SAME(FFMPEG_KEY, AV_PKT_FLAG_KEY);
SAME(FFMPEG_CORRUPT, AV_PKT_FLAG_CORRUPT);
SAME(FFMPEG_DISCARD, AV_PKT_FLAG_DISCARD);
SAME(FFMPEG_SINK_PEEK, AV_BUFFERSINK_FLAG_PEEK);
SAME(FFMPEG_SEEK_NOT_BY_TIME, AVSEEK_FLAG_BYTE | AVSEEK_FLAG_FRAME);
SAME(0, AVDISCARD_DEFAULT);
SAME(FFMPEG_FILTER_LAG, LIBAVCODEC_VERSION_MAJOR - LIBAVFILTER_VERSION_MAJOR);

#define OFFSET(name, type, member) .name = offsetof(type, member),

static const struct ffmpeg_layout layout = {
#if LIBAVCODEC_VERSION_MAJOR < 62
	.frame_packet_size = offsetof(AVFrame, pkt_size),
#endif
	FFMPEG_FIELDS(OFFSET)
};

#define PRINT(name, type, member) printf("%u, ", layout.name);

int main(void)
{
	printf("{ ");
	FFMPEG_FIELDS(PRINT)
	printf("%u },\n", layout.frame_packet_size);
	return !!memcmp(&layout, &ffmpeg_layouts[LIBAVCODEC_VERSION_MAJOR - FFMPEG_OLDEST],
			sizeof(layout));
}
