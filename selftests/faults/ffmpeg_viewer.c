// SPDX-License-Identifier: MIT
/*
 * ffmpeg_viewer tcp|udp URL...: watch RTSP cameras with FFmpeg's libraries, as truth.h says. An
 * input is opened anew whenever its camera fails. The program spends 3 ms on each picture.
 */
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <signal.h>

#include "faults/truth.h"

struct camera {
	const char *name;
	AVFormatContext *input;
	AVCodecContext *decoder;
	AVPacket *packet;
	AVFrame *frame;
	int64_t opened_at, seen_at;
};

static const char *protocol;

static int camera_has_failed(void *camera)
{
	return monotonic_read() - ((struct camera *)camera)->seen_at > CAMERA_PATIENCE;
}

static bool camera_open(struct camera *camera, const char *url)
{
	const AVCodecParameters *parameters;
	AVDictionary *options = NULL;
	int result;

	camera->opened_at = monotonic_read();
	camera->seen_at = camera->opened_at + 3 * CAMERA_PATIENCE;
	camera->input = avformat_alloc_context();
	camera->input->interrupt_callback = (AVIOInterruptCB){ camera_has_failed, camera };
	camera->input->fps_probe_size = 0;
	av_dict_set(&options, "rtsp_transport", protocol, 0);
	result = avformat_open_input(&camera->input, url, NULL, &options);
	av_dict_free(&options);
	if (result || avformat_find_stream_info(camera->input, NULL) < 0)
		return false;
	parameters = camera->input->streams[0]->codecpar;
	camera->decoder = avcodec_alloc_context3(avcodec_find_decoder(parameters->codec_id));
	avcodec_parameters_to_context(camera->decoder, parameters);
	return !avcodec_open2(camera->decoder, NULL, NULL);
}

/* A packet may have waited since the input was probed. */
static bool camera_read(struct camera *camera)
{
	truth_tell("read", camera->name, "in");
	if (av_read_frame(camera->input, camera->packet) < 0) {
		truth_tell("read", camera->name, "none");
		return false;
	}
	camera->seen_at = monotonic_read();
	truth_leave("read", camera->name, 0, camera->seen_at - camera->opened_at);
	return true;
}

/* The cameras reorder no frames, so a packet gives its picture at once, or never. */
static void camera_decode(struct camera *camera)
{
	int64_t start = monotonic_read(), worked;

	truth_tell("decode", camera->name, "in");
	truth_tell("program", camera->name, "in");
	if (avcodec_send_packet(camera->decoder, camera->packet) ||
	    avcodec_receive_frame(camera->decoder, camera->frame)) {
		truth_tell("decode", camera->name, "doubt");
		truth_tell("program", camera->name, "none");
		return;
	}
	truth_leave("decode", camera->name, 0, monotonic_read() - start);
	worked = truth_work();
	avcodec_receive_frame(camera->decoder, camera->frame);
	truth_leave("program", camera->name, worked, monotonic_read() - start);
}

static void *camera_watch(void *url)
{
	struct camera camera = { .name = camera_name(url),
				 .packet = av_packet_alloc(),
				 .frame = av_frame_alloc() };

	while (!truth_is_enough()) {
		for (bool open = camera_open(&camera, url);
		     open && !truth_is_enough() && camera_read(&camera);
		     av_packet_unref(camera.packet))
			camera_decode(&camera);
		avcodec_free_context(&camera.decoder);
		avformat_close_input(&camera.input);
		usleep(CAMERA_RETRY_US);
	}
	av_packet_free(&camera.packet);
	av_frame_free(&camera.frame);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: ffmpeg_viewer tcp|udp URL...");
	signal(SIGPIPE, SIG_IGN);
	av_log_set_level(AV_LOG_QUIET);
	protocol = argv[1];
	return truth_run(argv + 2, camera_watch);
}
