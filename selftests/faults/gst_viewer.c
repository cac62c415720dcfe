// SPDX-License-Identifier: MIT
/*
 * gst_viewer tcp|udp URL...: watch RTSP cameras with GStreamer, as truth.h says. Each has a
 * pipeline, which is built anew whenever the camera fails. Every seventh picture is dropped in
 * "pick", and the others take 3 ms in "work". The elements around those tell the truth.
 */
#include <gst/gst.h>
#include <stdatomic.h>

#include "faults/truth.h"

#define PIPELINE                                                                            \
	"rtspsrc name=%s location=%s protocols=%s latency=50 ! %s ! identity name=coded ! " \
	"%s name=decode ! identity name=before ! valve name=pick ! identity name=work ! "   \
	"identity name=after ! fakesink name=show async=false"

struct camera {
	const char *name;
	GstElement *valve;
	unsigned int pictures;
	int64_t coded_at, decoded_at, worked;
	_Atomic int64_t seen_at;
	atomic_bool stopping;
};

static const char *protocol;

static void camera_leave(struct camera *camera, const char *stage, int64_t least, int64_t most)
{
	truth_time(stage, camera->name, camera->stopping ? "flushed" : "out", least, most);
}

static void on_coded(GstElement *element, GstBuffer *buffer, struct camera *camera)
{
	camera->seen_at = camera->coded_at = monotonic_read();
	truth_tell("decode", camera->name, "in");
}

static void on_before(GstElement *element, GstBuffer *buffer, struct camera *camera)
{
	bool drops = ++camera->pictures % 7 == 0;

	camera->decoded_at = monotonic_read();
	camera_leave(camera, "decode", 0, camera->decoded_at - camera->coded_at);
	g_object_set(camera->valve, "drop", drops, NULL);
	truth_tell("pick", camera->name, "in");
	if (drops)
		truth_tell("pick", camera->name, camera->stopping ? "doubt" : "drop");
	else
		truth_tell("work", camera->name, "in");
}

static void on_work(GstElement *element, GstBuffer *buffer, struct camera *camera)
{
	camera_leave(camera, "pick", 0, monotonic_read() - camera->decoded_at);
	camera->worked = truth_work();
}

static void on_after(GstElement *element, GstBuffer *buffer, struct camera *camera)
{
	camera_leave(camera, "work", camera->worked, monotonic_read() - camera->decoded_at);
}

static void listen_to(GstElement *pipeline, const char *name, GCallback handler, void *camera)
{
	g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);

	g_signal_connect(element, "handoff", handler, camera);
}

static void camera_play(struct camera *camera, GstElement *pipeline)
{
	g_autoptr(GstElement) valve = gst_bin_get_by_name(GST_BIN(pipeline), "pick");
	g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
	GstMessage *end = NULL;

	camera->valve = valve;
	camera->stopping = false;
	listen_to(pipeline, "coded", G_CALLBACK(on_coded), camera);
	listen_to(pipeline, "before", G_CALLBACK(on_before), camera);
	listen_to(pipeline, "work", G_CALLBACK(on_work), camera);
	listen_to(pipeline, "after", G_CALLBACK(on_after), camera);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	camera->seen_at = monotonic_read() + 3 * CAMERA_PATIENCE;
	while (!end && !truth_is_enough() && monotonic_read() - camera->seen_at < CAMERA_PATIENCE)
		end = gst_bus_timed_pop_filtered(bus, 30 * GST_MSECOND,
						 GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
	gst_clear_message(&end);
	camera->stopping = true;
	gst_element_set_state(pipeline, GST_STATE_NULL);
}

static void *camera_watch(void *url)
{
	struct camera camera = { .name = camera_name(url) };
	bool is_h264 = strstr(camera.name, "h264");
	g_autofree char *description =
		g_strdup_printf(PIPELINE, camera.name, (char *)url, protocol,
				is_h264 ? "rtph264depay ! h264parse" : "rtpjpegdepay",
				is_h264 ? "avdec_h264 max-threads=1" : "jpegdec");

	while (!truth_is_enough()) {
		g_autoptr(GstElement) pipeline = gst_parse_launch(description, NULL);

		if (!pipeline)
			errx(2, "cannot build %s", description);
		camera_play(&camera, gst_object_ref_sink(pipeline));
		usleep(CAMERA_RETRY_US);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: gst_viewer tcp|udp URL...");
	gst_init(NULL, NULL);
	protocol = argv[1];
	return truth_run(argv + 2, camera_watch);
}
