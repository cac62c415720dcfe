// SPDX-License-Identifier: MIT
/*
 * churn RECONNECTS REBUILDS: 16 cameras reconnect under new names, and between them a GStreamer
 * pipeline is built, run and freed. Each connection and each pipeline passes FRAMES frames.
 *
 * Prints the peak memory of its parent, the recorder, in MiB, and its growth in the second half.
 */
#include <gst/gst.h>

#include <stagetrace.h>

#include "parent.h"

#define CAMERAS 16
#define FRAMES 2
/* It sleeps for a millisecond after this many connections. */
#define BURST 16

static stagetrace_stage_t overall, decode, detect;
static stagetrace_stream_t cameras[CAMERAS];

static void reconnect(long number)
{
	stagetrace_stream_t *camera = &cameras[number % CAMERAS];
	char name[48];

	snprintf(name, sizeof(name), "camera%ld-session%ld", number % CAMERAS, number);
	stagetrace_stream_close(*camera);
	*camera = stagetrace_stream_open(name);
	for (int frame = 0; frame < FRAMES; frame++) {
		stagetrace_begin(overall, *camera, frame);
		stagetrace_begin(decode, *camera, frame);
		stagetrace_end(decode, *camera, frame);
		stagetrace_begin(detect, *camera, frame);
		stagetrace_end(detect, *camera, frame);
		stagetrace_end(overall, *camera, frame);
	}
}

static void rebuild(void)
{
	GstElement *pipeline = gst_parse_launch(
		"fakesrc num-buffers=" G_STRINGIFY(FRAMES) " ! queue ! identity ! fakesink", NULL);
	GstBus *bus = gst_element_get_bus(pipeline);

	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	gst_message_unref(gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE,
						     GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
	gst_element_set_state(pipeline, GST_STATE_NULL);
	gst_object_unref(bus);
	gst_object_unref(pipeline);
}

int main(int argc, char **argv)
{
	long reconnects, rebuilds, steps, connected = 0, built = 0;
	double memory = 0;

	if (argc != 3)
		return 2;
	reconnects = atol(argv[1]);
	rebuilds = atol(argv[2]);
	steps = MAX(reconnects, rebuilds);
	gst_init(NULL, NULL);
	overall = stagetrace_stage("nvr", NULL, "OVERALL", 0);
	decode = stagetrace_stage("nvr", "decode", "PROCESS", 0);
	detect = stagetrace_stage("nvr", "detect", "PROCESS", 0);
	for (int64_t step = 1; step <= steps; step++) {
		for (; connected < reconnects * step / steps; connected++)
			reconnect(connected);
		for (; built < rebuilds * step / steps; built++)
			rebuild();
		if (step % BURST == 0)
			usleep(1000);
		if (step == steps / 2)
			memory = parent_memory();
	}
	printf("%f %f\n", parent_memory(), parent_memory() - memory);
	return 0;
}
