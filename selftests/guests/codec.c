// SPDX-License-Identifier: MIT
/*
 * codec NODE FRAMES DEPTH PAUSE_MS [CAMERA]: a client of a memory-to-memory device, which keeps
 * DEPTH inputs queued. It prints the mean of the latencies that it saw, in ms. With a CAMERA, each
 * job is done inside a frame of that stream, and DEPTH must be 1.
 */
#include <linux/videodev2.h>

#include <stagetrace.h>

#include "kmod/guest.h"

#define BUFFERS 4
#define INPUTS V4L2_BUF_TYPE_VIDEO_OUTPUT
#define RESULTS V4L2_BUF_TYPE_VIDEO_CAPTURE

static int device;

/* Gives the size of a picture. */
static uint32_t queue_prepare(uint32_t type)
{
	struct v4l2_requestbuffers request = { BUFFERS, type, V4L2_MEMORY_MMAP };
	struct v4l2_format format = { .type = type };

	MUST(!ioctl(device, VIDIOC_G_FMT, &format));
	format.fmt.pix.width = format.fmt.pix.height = 32;
	MUST(!ioctl(device, VIDIOC_S_FMT, &format) && !ioctl(device, VIDIOC_REQBUFS, &request));
	MUST(!ioctl(device, VIDIOC_STREAMON, &type));
	return format.fmt.pix.sizeimage;
}

/* Every client's timestamps count from zero, as those of GStreamer's decoders do. */
static void give(uint32_t type, uint32_t number, uint32_t size)
{
	struct v4l2_buffer buffer = { .index = number % BUFFERS,
				      .type = type,
				      .bytesused = size,
				      .timestamp = { .tv_sec = number },
				      .memory = V4L2_MEMORY_MMAP };

	MUST(!ioctl(device, VIDIOC_QBUF, &buffer));
}

static void take(uint32_t type)
{
	struct v4l2_buffer buffer = { .type = type, .memory = V4L2_MEMORY_MMAP };

	MUST(!ioctl(device, VIDIOC_DQBUF, &buffer));
}

int main(int argc, char **argv)
{
	long frames, depth, sent = 0;
	int64_t given[BUFFERS] = {}, total = 0;
	stagetrace_stream_t camera = 0;
	stagetrace_stage_t scale = 0;
	uint32_t size;

	MUST(argc >= 5 && (device = open(argv[1], O_RDWR)) >= 0);
	frames = strtol(argv[2], NULL, 10);
	depth = strtol(argv[3], NULL, 10);
	if (argv[5]) {
		scale = stagetrace_stage("shop", "scale", "PROCESS", 0);
		camera = stagetrace_stream_open(argv[5]);
	}
	size = queue_prepare(INPUTS);
	queue_prepare(RESULTS);
	for (int i = 0; i < BUFFERS; i++)
		give(RESULTS, i, 0);
	for (long frame = 0; frame < frames; frame++) {
		if (argv[5])
			stagetrace_begin(scale, camera, frame);
		for (; sent < MIN(frames, frame + depth); sent++) {
			given[sent % BUFFERS] = now();
			give(INPUTS, sent, size);
		}
		take(RESULTS);
		total += now() - given[frame % BUFFERS];
		if (argv[5])
			stagetrace_end(scale, camera, frame);
		take(INPUTS);
		give(RESULTS, frame, 0);
		sleep_ms((int)strtol(argv[4], NULL, 10));
	}
	printf("{ \"stream\": \"codec[%d]\", \"frames\": %ld, \"latency\": %.3f }\n", getpid(),
	       frames, (double)total / (double)frames / NS_PER_MS);
	return 0;
}
