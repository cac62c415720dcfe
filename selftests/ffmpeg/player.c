// SPDX-License-Identifier: MIT
/*
 * player FILE [refusals | work MS | seeks | pair FILE]: a program of its own on libavcodec.
 *
 *	refusals	sends packets until the decoder says EAGAIN, takes one frame and sends the
 *same packet again. Prints its frames and those refusals.
 *	work MS		spends so long on each frame, and as long again in a stage that it marks
 *	seeks		seeks to the frames 5, 10 and 15, and decodes up to each
 *	pair FILE	takes a frame of each file, and then spends 20 ms on both
 */
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <stdbool.h>
#include <unistd.h>

#include <stagetrace.h>

static AVFormatContext *input;
static AVCodecContext *decoder;
static AVPacket *packet;
static AVFrame *frame;

static void play_with_refusals(void)
{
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
}

static bool frame_next(void)
{
	int result;

	while ((result = avcodec_receive_frame(decoder, frame)) == AVERROR(EAGAIN)) {
		avcodec_send_packet(decoder, av_read_frame(input, packet) < 0 ? NULL : packet);
		av_packet_unref(packet);
	}
	return !result;
}

static void play_with_work(int milliseconds)
{
	stagetrace_stage_t marked = stagetrace_stage("player", "marked", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("frames");

	while (frame_next()) {
		usleep(milliseconds * 1000);
		stagetrace_begin(marked, stream, frame->pts);
		usleep(milliseconds * 1000);
		stagetrace_end(marked, stream, frame->pts);
	}
}

static void play_with_seeks(void)
{
	const AVStream *stream = input->streams[0];

	for (int number = 5; number <= 15; number += 5) {
		int64_t pts =
			av_rescale_q(number, av_inv_q(stream->avg_frame_rate), stream->time_base);

		av_seek_frame(input, 0, pts, AVSEEK_FLAG_BACKWARD);
		avcodec_flush_buffers(decoder);
		while (frame_next() && frame->pts < pts)
			continue;
	}
}

static bool file_open(const char *path, int threads)
{
	input = NULL;
	if (avformat_open_input(&input, path, NULL, NULL) || avformat_find_stream_info(input, NULL))
		return false;
	decoder =
		avcodec_alloc_context3(avcodec_find_decoder(input->streams[0]->codecpar->codec_id));
	avcodec_parameters_to_context(decoder, input->streams[0]->codecpar);
	decoder->thread_count = threads;
	return !avcodec_open2(decoder, NULL, NULL);
}

static void play_with_second(const char *path)
{
	AVFormatContext *inputs[2] = { input };
	AVCodecContext *decoders[2] = { decoder };

	if (!file_open(path, 1))
		return;
	inputs[1] = input;
	decoders[1] = decoder;
	for (int turn = 0; input = inputs[turn], decoder = decoders[turn], frame_next(); turn ^= 1)
		if (turn)
			usleep(20000);
	avcodec_free_context(&decoders[input == inputs[0]]);
	avformat_close_input(&inputs[input == inputs[0]]);
}

int main(int argc, char **argv)
{
	const char *way = argc > 2 ? argv[2] : "refusals";

	if (argc < 2 || !file_open(argv[1], strcmp(way, "refusals") != 0 ? 1 : 4))
		return 1;
	packet = av_packet_alloc();
	frame = av_frame_alloc();
	if (!strcmp(way, "work") && argc > 3)
		play_with_work(atoi(argv[3]));
	else if (!strcmp(way, "pair") && argc > 3)
		play_with_second(argv[3]);
	else if (!strcmp(way, "seeks"))
		play_with_seeks();
	else
		play_with_refusals();
	av_packet_free(&packet);
	av_frame_free(&frame);
	avcodec_free_context(&decoder);
	avformat_close_input(&input);
	return 0;
}
