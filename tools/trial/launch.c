// SPDX-License-Identifier: MIT
/*
 * launch SECONDS FAULT DESCRIPTION...: plays a GStreamer pipeline for so long. It adds the elements
 * "camera", "gather", "scatter" and "work", and takes frames from an appsink named "take". It
 * writes the port of a udpsrc at the fault's place to the file "port". The properties of work are:
 *
 *	cost	the microseconds that a frame takes: asleep, or computing if the number is negative
 *	refresh	it passes one frame in so many microseconds, as a screen does
 *	pool	its output comes from a pool of so many buffers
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
	long cost, refresh, buffers;
	int64_t due;
	GstBufferPool *pool;
};

static GMutex mutexes[2];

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

static int64_t running_time(gpointer element)
{
	GstClockTime time = gst_element_get_current_running_time(element);

	return GST_CLOCK_TIME_IS_VALID(time) ? (int64_t)GST_TIME_AS_USECONDS(time) : 0;
}

static GstFlowReturn camera_create(GstPushSrc *source, GstBuffer **frame)
{
	struct camera *camera = (struct camera *)source;
	int64_t stamp;

	fault_expose(GST_ELEMENT_NAME(source), &camera->due, camera->period);
	/* As a driver does, it stamps a frame with the pipeline's time at which that was due. */
	if (!camera->first)
		camera->first =
			camera->due -
			(fault_strikes("lag", GST_ELEMENT_NAME(source)) ? 0 : running_time(source));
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
	struct work *work = (struct work *)element;

	if (!work->due && fault_strikes("warmup", GST_ELEMENT_NAME(element)))
		usleep(fault.size);
	if (work->refresh)
		fault_tick(&work->due, work->refresh);
	else
		fault_work(GST_ELEMENT_NAME(element), work->cost);
	return GST_FLOW_OK;
}

static GstFlowReturn work_prepare(GstBaseTransform *element, GstBuffer *in, GstBuffer **out)
{
	struct work *work = (struct work *)element;
	GstFlowReturn result;

	*out = in;
	if (!work->buffers)
		return GST_FLOW_OK;
	if (!work->pool) {
		GstStructure *config;

		work->pool = gst_buffer_pool_new();
		config = gst_buffer_pool_get_config(work->pool);
		gst_buffer_pool_config_set_params(config, NULL, gst_buffer_get_size(in),
						  work->buffers, work->buffers);
		gst_buffer_pool_set_config(work->pool, config);
		gst_buffer_pool_set_active(work->pool, TRUE);
	}
	result = gst_buffer_pool_acquire_buffer(work->pool, out, NULL);
	if (result == GST_FLOW_OK)
		gst_buffer_copy_into(*out, in, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
	return result;
}

/* A property's id is its offset. */
static void work_set(GObject *work, guint id, const GValue *value, GParamSpec *spec)
{
	G_STRUCT_MEMBER(long, work, id) = g_value_get_long(value);
}

static void property_add(gpointer class, const char *name, guint offset)
{
	g_object_class_install_property(
		class, offset,
		g_param_spec_long(name, NULL, NULL, G_MINLONG, G_MAXLONG, 0, G_PARAM_WRITABLE));
}

static void work_class_init(gpointer class, gpointer data)
{
	gst_element_class_set_static_metadata(class, "Work", "Filter/Video", "Works", "trials");
	template_add(class, "sink", GST_PAD_SINK, "ANY");
	template_add(class, "src", GST_PAD_SRC, "ANY");
	GST_BASE_TRANSFORM_CLASS(class)->transform_ip = work_transform;
	GST_BASE_TRANSFORM_CLASS(class)->prepare_output_buffer = work_prepare;
	G_OBJECT_CLASS(class)->set_property = work_set;
	property_add(class, "cost", offsetof(struct work, cost));
	property_add(class, "refresh", offsetof(struct work, refresh));
	property_add(class, "pool", offsetof(struct work, buffers));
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

/* The receiver has not joined yet. */
static GstPadProbeReturn probe_mute(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
	return fault_strikes("mute", fault.place) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
}

static void glib_lock(int which)
{
	g_mutex_lock(&mutexes[which]);
}

static gpointer sample_keep(gpointer sample)
{
	usleep(fault.size);
	gst_sample_unref(sample);
	return NULL;
}

/* It samples a file by seeking to each frame that it wants, far from the one key frame. */
static void pipeline_seek_about(GstElement *pipeline, int64_t length)
{
	gst_element_set_state(pipeline, GST_STATE_PAUSED);
	for (int64_t frame = 0; fault_elapsed() < length; frame++) {
		gst_element_get_state(pipeline, NULL, NULL, LONGEST_START * GST_USECOND);
		gst_element_seek_simple(
			pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
			5 * GST_SECOND + frame * 3 * fault.size * GST_USECOND % (10 * GST_SECOND));
		usleep(fault.size);
	}
}

static void port_tell(GstElement *element)
{
	g_autofree char *text = NULL;
	int port;

	if (!g_object_class_find_property(G_OBJECT_GET_CLASS(element), "port"))
		return;
	g_object_get(element, "port", &port, NULL);
	text = g_strdup_printf("%d", port);
	g_file_set_contents("port", text, -1, NULL);
}

static gpointer program_run(gpointer sink)
{
	for (;;) {
		GstSample *sample = NULL;

		g_signal_emit_by_name(sink, "pull-sample", &sample);
		if (!sample)
			return NULL;
		fault_work("program", 1000);
		if (fault_strikes("keep", "program"))
			g_thread_unref(g_thread_new("keeper", sample_keep, sample));
		else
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
	int64_t length;

	if (argc < 4)
		errx(2, "usage: launch SECONDS FAULT DESCRIPTION...");
	length = strtol(argv[1], NULL, 10) * G_USEC_PER_SEC;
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
	if (element && !strcmp(fault.kind, "mute"))
		gst_pad_add_probe(element->srcpads->data,
				  GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
				  probe_mute, NULL, NULL);
	if (!strcmp(fault.kind, "gcross"))
		fault_lock = glib_lock;
	if (!strcmp(fault.kind, "seek")) {
		pipeline_seek_about(pipeline, length);
		return 0;
	}
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	if (element)
		port_tell(element);
	element = gst_bin_get_by_name(GST_BIN(pipeline), "take");
	if (element)
		g_thread_new("program", program_run, element);
	pipeline_play(pipeline, length);
	/* A pipeline that hangs cannot be stopped. */
	return 0;
}
