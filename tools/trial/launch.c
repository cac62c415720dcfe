// SPDX-License-Identifier: MIT
/*
 * launch SECONDS FAULT DESCRIPTION...: plays a GStreamer pipeline for so long. It adds the elements
 * "camera", "work cost=MICROSECONDS", "gather" and "scatter", and takes frames from an appsink
 * named "take".
 */
#include <err.h>
#include <gst/base/gstbasetransform.h>
#include <gst/base/gstpushsrc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fault.h"
#include "gstreamer/accelerator.h"

#define LONGEST_START (30 * G_TIME_SPAN_SECOND)

struct camera {
	GstPushSrc parent;
	int64_t due, first;
	long period;
	gsize bytes;
};

struct work {
	GstBaseTransform parent;
	long cost;
};

static void template_add(gpointer class, const char *name, GstPadDirection direction,
			 const char *media)
{
	g_autoptr(GstCaps) caps = gst_caps_from_string(media);

	gst_element_class_add_pad_template(
		class, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
}

static gboolean camera_set_caps(GstBaseSrc *source, GstCaps *caps)
{
	const GstStructure *format = gst_caps_get_structure(caps, 0);
	struct camera *camera = (struct camera *)source;
	int width, height, frames, seconds;

	if (!gst_structure_get(format, "width", G_TYPE_INT, &width, "height", G_TYPE_INT, &height,
			       "framerate", GST_TYPE_FRACTION, &frames, &seconds, NULL))
		return FALSE;
	camera->bytes = (gsize)width * height * 3 / 2;
	camera->period = 1000000L * seconds / frames;
	return TRUE;
}

static GstFlowReturn camera_create(GstPushSrc *source, GstBuffer **frame)
{
	struct camera *camera = (struct camera *)source;
	int64_t stamp;

	fault_expose(GST_ELEMENT_NAME(source), &camera->due, camera->period);
	camera->first = camera->first ?: camera->due;
	stamp = camera->due - camera->first;
	if (fault_strikes("drift", GST_ELEMENT_NAME(source)))
		stamp = stamp * fault.size / camera->period;
	*frame = gst_buffer_new_wrapped(g_malloc0(camera->bytes), camera->bytes);
	GST_BUFFER_PTS(*frame) = stamp * GST_USECOND;
	GST_BUFFER_DURATION(*frame) = camera->period * GST_USECOND;
	return GST_FLOW_OK;
}

static void camera_class_init(gpointer class, gpointer data)
{
	gst_element_class_set_static_metadata(class, "Camera", "Source/Video", "Films", "trials");
	template_add(class, "src", GST_PAD_SRC, "video/x-raw");
	GST_BASE_SRC_CLASS(class)->set_caps = camera_set_caps;
	GST_PUSH_SRC_CLASS(class)->create = camera_create;
}

static void camera_init(GTypeInstance *camera, gpointer class)
{
	gst_base_src_set_live(GST_BASE_SRC(camera), TRUE);
	gst_base_src_set_format(GST_BASE_SRC(camera), GST_FORMAT_TIME);
}

static GstFlowReturn work_transform(GstBaseTransform *element, GstBuffer *frame)
{
	fault_work(GST_ELEMENT_NAME(element), ((struct work *)element)->cost);
	return GST_FLOW_OK;
}

static void work_set_cost(GObject *work, guint id, const GValue *value, GParamSpec *spec)
{
	((struct work *)work)->cost = g_value_get_long(value);
}

static void work_class_init(gpointer class, gpointer data)
{
	gst_element_class_set_static_metadata(class, "Work", "Filter/Video", "Works", "trials");
	template_add(class, "sink", GST_PAD_SINK, "ANY");
	template_add(class, "src", GST_PAD_SRC, "ANY");
	GST_BASE_TRANSFORM_CLASS(class)->transform_ip = work_transform;
	G_OBJECT_CLASS(class)->set_property = work_set_cost;
	g_object_class_install_property(
		class, 1, g_param_spec_long("cost", NULL, NULL, 0, G_MAXLONG, 0, G_PARAM_WRITABLE));
}

static void elements_register(void)
{
	gst_element_register(NULL, "camera", GST_RANK_NONE,
			     g_type_register_static_simple(
				     GST_TYPE_PUSH_SRC, "Camera", sizeof(GstPushSrcClass),
				     camera_class_init, sizeof(struct camera), camera_init, 0));
	gst_element_register(NULL, "work", GST_RANK_NONE,
			     g_type_register_static_simple(
				     GST_TYPE_BASE_TRANSFORM, "Work", sizeof(GstBaseTransformClass),
				     work_class_init, sizeof(struct work), NULL, 0));
	accelerator_register();
}

static GstPadProbeReturn probe_dawdle(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
	if (fault_strikes("probe", fault.place))
		usleep(fault.size);
	return GST_PAD_PROBE_OK;
}

static gpointer program_run(gpointer sink)
{
	for (;;) {
		GstSample *sample = NULL;

		g_signal_emit_by_name(sink, "pull-sample", &sample);
		if (!sample)
			return NULL;
		fault_work("program", 1000);
		gst_sample_unref(sample);
	}
}

/* The time counts from the first frame, since a busy machine is slow to start. */
static void pipeline_play(GstElement *pipeline, int64_t length)
{
	int64_t deadline = microseconds() + length + LONGEST_START;

	while (fault_elapsed() < length) {
		g_autoptr(GstMessage) message =
			gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), 100 * GST_MSECOND,
						   GST_MESSAGE_ERROR | GST_MESSAGE_LATENCY);
		GError *error = NULL;

		if (microseconds() > deadline)
			errx(1, "no frame came");
		if (!message)
			continue;
		if (message->type == GST_MESSAGE_ERROR) {
			gst_message_parse_error(message, &error, NULL);
			errx(1, "%s: %s", GST_MESSAGE_SRC_NAME(message), error->message);
		}
		gst_bin_recalculate_latency(GST_BIN(pipeline));
	}
}

int main(int argc, char **argv)
{
	GstElement *pipeline, *element;
	GError *error = NULL;

	if (argc < 4)
		errx(2, "usage: launch SECONDS FAULT DESCRIPTION...");
	fault_parse(argv[2]);
	gst_init(NULL, NULL);
	elements_register();
	pipeline = gst_parse_launch(g_strjoinv(" ", argv + 3), &error);
	if (error)
		errx(1, "%s", error->message);
	element = gst_bin_get_by_name(GST_BIN(pipeline), fault.place);
	if (element && !strcmp(fault.kind, "probe"))
		gst_pad_add_probe(element->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, probe_dawdle,
				  NULL, NULL);
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	element = gst_bin_get_by_name(GST_BIN(pipeline), "take");
	if (element)
		g_thread_new("program", program_run, element);
	pipeline_play(pipeline, strtol(argv[1], NULL, 10) * G_USEC_PER_SEC);
	/* A pipeline that hangs cannot be stopped. */
	return 0;
}
