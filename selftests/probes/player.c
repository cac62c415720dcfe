// SPDX-License-Identifier: MIT
/*
 * player FILE: a program of its own on libavcodec. It sends packets until the decoder says EAGAIN,
 * takes one frame and sends the same packet again. Prints its frames and those refusals.
 *
 * player: checks the offsets that the probes use against FFmpeg's headers.
 */
#include <libavcodec/avcodec.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/version.h>
#include <libavformat/avformat.h>

#include "../../bpf/ffmpeg_abi.h"
#include "source/bpf/ffmpeg_versions.h"
#include "interpret/ffmpeg/lineage.h"

_Static_assert(ABI_CODEC_TYPE == offsetof(AVCodecContext, codec_type), "");
_Static_assert(ABI_PACKET_PTS == offsetof(AVPacket, pts), "");
_Static_assert(ABI_PACKET_DATA == offsetof(AVPacket, data), "");
_Static_assert(ABI_PACKET_STREAM_INDEX == offsetof(AVPacket, stream_index), "");
_Static_assert(ABI_PACKET_FLAGS == offsetof(AVPacket, flags), "");
_Static_assert(ABI_FRAME_DATA == offsetof(AVFrame, data[0]), "");
_Static_assert(ABI_FRAME_SURFACE == offsetof(AVFrame, data[3]), "");
_Static_assert(ABI_FRAME_WIDTH == offsetof(AVFrame, width), "");
_Static_assert(ABI_FRAME_PTS == offsetof(AVFrame, pts), "");
_Static_assert(ABI_REFERENCE_BUFFER == offsetof(AVBufferRef, buffer), "");
_Static_assert(ABI_GRAPH_FILTERS == offsetof(AVFilterGraph, filters), "");
_Static_assert(ABI_GRAPH_FILTER_COUNT == offsetof(AVFilterGraph, nb_filters), "");
_Static_assert(ABI_FILTER_KIND == offsetof(AVFilterContext, filter), "");
_Static_assert(ABI_FILTER_INPUTS == offsetof(AVFilterContext, inputs), "");
_Static_assert(ABI_FILTER_INPUT_COUNT == offsetof(AVFilterContext, nb_inputs), "");
_Static_assert(ABI_FILTER_OUTPUTS == offsetof(AVFilterContext, outputs), "");
_Static_assert(ABI_FILTER_OUTPUT_COUNT == offsetof(AVFilterContext, nb_outputs), "");
_Static_assert(ABI_FILTER_PRIVATE == offsetof(AVFilterContext, priv), "");
_Static_assert(ABI_FILTER_GRAPH == offsetof(AVFilterContext, graph), "");
_Static_assert(ABI_KIND_NAME == offsetof(AVFilter, name), "");
_Static_assert(ABI_LINK_MEDIA == offsetof(AVFilterLink, type), "");
_Static_assert(ABI_PACKET_DISCARD == AV_PKT_FLAG_DISCARD, "");
_Static_assert(ABI_SINK_PEEK == AV_BUFFERSINK_FLAG_PEEK, "");
_Static_assert(ABI_MEDIA_AUDIO == AVMEDIA_TYPE_AUDIO && FFMPEG_VIDEO == AVMEDIA_TYPE_VIDEO, "");
_Static_assert(FFMPEG_END_OF_FILE == AVERROR_EOF, "");
_Static_assert(FFMPEG_FILTER_LAG == LIBAVCODEC_VERSION_MAJOR - LIBAVFILTER_VERSION_MAJOR, "");

static bool layout_is_right(void)
{
	const struct ffmpeg_layout *layout =
		&ffmpeg_layouts[LIBAVCODEC_VERSION_MAJOR - FFMPEG_OLDEST];

#if LIBAVCODEC_VERSION_MAJOR < 62
	if (layout->frame_packet_size != offsetof(AVFrame, pkt_size))
		return false;
#endif
	return layout->frame_best_effort == offsetof(AVFrame, best_effort_timestamp) &&
	       layout->frame_opaque_ref == offsetof(AVFrame, opaque_ref) &&
	       layout->link_time_base == offsetof(AVFilterLink, time_base) &&
	       layout->format_url == offsetof(AVFormatContext, url);
}

static void play(AVFormatContext *input, AVCodecContext *decoder)
{
	AVPacket *packet = av_packet_alloc();
	AVFrame *frame = av_frame_alloc();
	int frames = 0, refusals = 0;

	for (bool more = true; more; av_packet_unref(packet)) {
		more = av_read_frame(input, packet) >= 0;
		while (avcodec_send_packet(decoder, more ? packet : NULL) == AVERROR(EAGAIN)) {
			refusals++;
			frames += !avcodec_receive_frame(decoder, frame);
		}
	}
	while (!avcodec_receive_frame(decoder, frame))
		frames++;
	printf("%d %d\n", frames, refusals);
	av_packet_free(&packet);
	av_frame_free(&frame);
}

int main(int argc, char **argv)
{
	AVFormatContext *input = NULL;
	AVCodecContext *decoder;

	if (argc < 2)
		return !layout_is_right();
	if (avformat_open_input(&input, argv[1], NULL, NULL) ||
	    avformat_find_stream_info(input, NULL))
		return 1;
	decoder =
		avcodec_alloc_context3(avcodec_find_decoder(input->streams[0]->codecpar->codec_id));
	avcodec_parameters_to_context(decoder, input->streams[0]->codecpar);
	decoder->thread_count = 4;
	if (avcodec_open2(decoder, NULL, NULL))
		return 1;
	play(input, decoder);
	avcodec_free_context(&decoder);
	avformat_close_input(&input);
	return 0;
}
