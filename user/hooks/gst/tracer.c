// SPDX-License-Identifier: MIT
/* The tracer plugin: GStreamer's hooks, turned into the records of uapi/gst_record.h. */
#define GST_USE_UNSTABLE_API

#include <unistd.h>

#include "hooks/gst/report.h"
#include "sdk/producer.h"

static void on_push(GObject *tracer, GstClockTime time, GstPad *pad, GstBuffer *buffer)
{
	if (producer_enabled())
		report_link(GST_RECORD_PUSH, pad, buffer);
}

static void on_push_list(GObject *tracer, GstClockTime time, GstPad *pad, GstBufferList *list)
{
	guint count;

	if (!producer_enabled())
		return;
	count = MIN(gst_buffer_list_length(list), GST_RECORD_MAX_ITEMS);
	for (guint i = 0; i + 1 < count; i++)
		report_link(GST_RECORD_ITEM, pad, gst_buffer_list_get(list, i));
	report_link(GST_RECORD_PUSH, pad, count ? gst_buffer_list_get(list, count - 1) : NULL);
}

static void on_pushed(GObject *tracer, GstClockTime time, GstPad *pad, GstFlowReturn result)
{
	report_return(pad, result, NULL);
}

static void on_pull(GObject *tracer, GstClockTime time, GstPad *pad, guint64 offset, guint size)
{
	if (producer_enabled())
		report_link(GST_RECORD_PULL, pad, NULL);
}

static void on_pulled(GObject *tracer, GstClockTime time, GstPad *pad, GstBuffer *buffer,
		      GstFlowReturn result)
{
	report_return(pad, result, buffer);
}

static void on_event(GObject *tracer, GstClockTime time, GstPad *pad, GstEvent *event)
{
	/* Since 1.26, a pad that sends its stored EOS again may report no event. */
	if (!producer_enabled() || !event || !GST_PAD_IS_SRC(pad))
		return;
	if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
		report_link(GST_RECORD_EOS, pad, NULL);
	else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
		report_link(GST_RECORD_FLUSH, pad, NULL);
}

static void on_message(GObject *tracer, GstClockTime time, GstElement *element, GstMessage *message)
{
	/* Each bin on the way up posts it again. */
	if (producer_enabled() && GST_MESSAGE_TYPE(message) == GST_MESSAGE_QOS &&
	    GST_MESSAGE_SRC(message) == GST_OBJECT_CAST(element))
		report_plain(GST_RECORD_LATE, getpid(), (guintptr)element);
}

/* An appsink hands a buffer over by putting it in its sample, and taking a reference to that. */
static void on_reference(GObject *tracer, GstClockTime time, GstMiniObject *object, gint count)
{
	GstBufferList *list;
	GstBuffer *buffer;

	if (G_LIKELY(!GST_IS_SAMPLE(object)) || !producer_enabled())
		return;
	list = gst_sample_get_buffer_list(GST_SAMPLE_CAST(object));
	buffer = list && gst_buffer_list_length(list) ?
			 gst_buffer_list_get(list, 0) :
			 gst_sample_get_buffer(GST_SAMPLE_CAST(object));
	if (buffer)
		report_take(buffer);
}

/* An appsrc says this once for each buffer that finds it full. */
static void on_enough_data(GstElement *source, gpointer data)
{
	gint leaky;

	g_object_get(source, "leaky-type", &leaky, NULL);
	if (leaky && producer_enabled())
		report_plain(GST_RECORD_LEAK, getpid(), (guintptr)source);
}

/* An appsrc can be leaky since GStreamer 1.20. */
static void watch_leaks(GstElement *element)
{
	if (g_str_equal(G_OBJECT_TYPE_NAME(element), "GstAppSrc") &&
	    g_object_class_find_property(G_OBJECT_GET_CLASS(element), "leaky-type") &&
	    !g_signal_handler_find(element, G_SIGNAL_MATCH_FUNC, 0, 0, NULL, on_enough_data, NULL))
		g_signal_connect(element, "enough-data", G_CALLBACK(on_enough_data), NULL);
}

static void on_state(GObject *tracer, GstClockTime time, GstElement *element, GstStateChange change)
{
	if (change == GST_STATE_CHANGE_NULL_TO_READY)
		watch_leaks(element);
	if (!producer_enabled())
		return;
	if (change == GST_STATE_CHANGE_PAUSED_TO_PLAYING) {
		report_plain(GST_RECORD_PLAY, getpid(), (guintptr)element);
	} else if (change == GST_STATE_CHANGE_READY_TO_PAUSED ||
		   change == GST_STATE_CHANGE_READY_TO_NULL) {
		/* In this order, so that no link that is described anew is forgotten. */
		report_plain(change == GST_STATE_CHANGE_READY_TO_NULL ? GST_RECORD_STOP :
									GST_RECORD_START,
			     getpid(), (guintptr)element);
		report_forget_links();
	}
}

/*
 * GStreamer has no hook for waiting on a clock, which must not pass for work. Every clock in it
 * derives from the system clock, whose class is therefore wrapped before any can inherit from it.
 */
static GstClockReturn (*system_clock_wait)(GstClock *, GstClockEntry *, GstClockTimeDiff *);

static GstClockReturn on_clock_wait(GstClock *clock, GstClockEntry *entry, GstClockTimeDiff *jitter)
{
	GstClockReturn result;

	if (producer_enabled())
		report_plain(GST_RECORD_SLEEP, 0, 0);
	result = system_clock_wait(clock, entry, jitter);
	if (producer_enabled())
		report_plain(GST_RECORD_WAKE, 0, 0);
	return result;
}

static void tracer_init(GTypeInstance *instance, gpointer class)
{
	GstTracer *tracer = GST_TRACER_CAST(instance);
	GstClockClass *clock_class;

	/* GST_TRACERS may name it twice, as when one recorder runs another. */
	if (system_clock_wait)
		return;
	clock_class = g_type_class_ref(GST_TYPE_SYSTEM_CLOCK);
	system_clock_wait = clock_class->wait;
	clock_class->wait = on_clock_wait;

	gst_tracing_register_hook(tracer, "pad-push-pre", G_CALLBACK(on_push));
	gst_tracing_register_hook(tracer, "pad-push-post", G_CALLBACK(on_pushed));
	gst_tracing_register_hook(tracer, "pad-push-list-pre", G_CALLBACK(on_push_list));
	gst_tracing_register_hook(tracer, "pad-push-list-post", G_CALLBACK(on_pushed));
	gst_tracing_register_hook(tracer, "pad-pull-range-pre", G_CALLBACK(on_pull));
	gst_tracing_register_hook(tracer, "pad-pull-range-post", G_CALLBACK(on_pulled));
	gst_tracing_register_hook(tracer, "pad-push-event-pre", G_CALLBACK(on_event));
	gst_tracing_register_hook(tracer, "mini-object-reffed", G_CALLBACK(on_reference));
	gst_tracing_register_hook(tracer, "element-post-message-pre", G_CALLBACK(on_message));
	gst_tracing_register_hook(tracer, "element-change-state-pre", G_CALLBACK(on_state));
}

static gboolean plugin_init(GstPlugin *plugin)
{
	GType type = g_type_register_static_simple(GST_TYPE_TRACER, "GstStagetraceTracer",
						   sizeof(GstTracerClass), NULL, sizeof(GstTracer),
						   tracer_init, 0);

	return gst_tracer_register(plugin, "stagetrace", type);
}

#define PACKAGE "stagetrace"

/* GStreamer ignores a plugin that states a later version than its own, such as the headers'. */
#define OLDEST_MINOR 16
#if !GST_CHECK_VERSION(1, OLDEST_MINOR, 0)
#error "The plugin needs GStreamer 1.16 or later. Build with GSTREAMER=0 to leave it out."
#endif

#pragma GCC visibility push(default)
GST_PLUGIN_DEFINE(1, OLDEST_MINOR, stagetrace, "Reports buffer flow to stagetrace", plugin_init,
		  VERSION, "MIT/X11", PACKAGE, PACKAGE)
#pragma GCC visibility pop
