// SPDX-License-Identifier: MIT
/* The tracer plugin: GStreamer's hooks, turned into the records of uapi/gst_record.h. */
#define GST_USE_UNSTABLE_API

#include "hooks/gst/app.h"
#include "hooks/gst/dispatch.h"
#include "hooks/gst/emit.h"
#include "hooks/gst/link.h"
#include "hooks/gst/muxer.h"
#include "hooks/gst/packet.h"
#include "hooks/gst/pad_probe.h"

static void on_push(GObject *tracer, GstClockTime time, GstPad *pad, GstBuffer *buffer)
{
	if (!producer_enabled())
		return;
	link_push(pad, buffer, __builtin_frame_address(0));
}

static void on_push_list(GObject *tracer, GstClockTime time, GstPad *pad, GstBufferList *list)
{
	guint count;

	if (!producer_enabled())
		return;
	link_enter(pad, __builtin_frame_address(0));
	count = gst_buffer_list_length(list);
	for (guint i = 0; i + 1 < count; i++)
		link_report(GST_RECORD_ITEM, pad, gst_buffer_list_get(list, i));
	link_report(GST_RECORD_PUSH, pad, count ? gst_buffer_list_get(list, count - 1) : NULL);
}

static void on_pushed(GObject *tracer, GstClockTime time, GstPad *pad, GstFlowReturn result)
{
	link_report_return(pad, result, NULL);
}

static void on_pull(GObject *tracer, GstClockTime time, GstPad *pad, guint64 offset, guint size)
{
	if (!producer_enabled())
		return;
	link_enter(pad, __builtin_frame_address(0));
	link_report(GST_RECORD_PULL, pad, NULL);
}

static void on_pulled(GObject *tracer, GstClockTime time, GstPad *pad, GstBuffer *buffer,
		      GstFlowReturn result)
{
	link_report_return(pad, result, buffer);
}

static void on_event(GObject *tracer, GstClockTime time, GstPad *pad, GstEvent *event)
{
	/* Since 1.26, a pad that sends its stored EOS again may report no event. */
	if (!producer_enabled() || !event || !GST_PAD_IS_SRC(pad))
		return;
	if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
		link_report(GST_RECORD_EOS, pad, NULL);
	else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
		link_report(GST_RECORD_FLUSH, pad, NULL);
}

static void on_message(GObject *tracer, GstClockTime time, GstElement *element, GstMessage *message)
{
	/* Each bin on the way up posts it again. */
	if (producer_enabled() && GST_MESSAGE_TYPE(message) == GST_MESSAGE_QOS &&
	    GST_MESSAGE_SRC(message) == GST_OBJECT_CAST(element))
		emit_about(GST_RECORD_LATE, element, 0);
}

static enum gst_record_kind change_kind(GstStateChange change)
{
	switch (change) {
	case GST_STATE_CHANGE_NULL_TO_READY:
		return GST_RECORD_READY;
	case GST_STATE_CHANGE_READY_TO_PAUSED:
		return GST_RECORD_START;
	case GST_STATE_CHANGE_PAUSED_TO_PLAYING:
		return GST_RECORD_PLAY;
	case GST_STATE_CHANGE_PLAYING_TO_PAUSED:
		return GST_RECORD_PAUSE;
	case GST_STATE_CHANGE_PAUSED_TO_READY:
		return GST_RECORD_HALT;
	case GST_STATE_CHANGE_READY_TO_NULL:
		return GST_RECORD_STOP;
	default:
		return 0;
	}
}

static void on_state(GObject *tracer, GstClockTime time, GstElement *element, GstStateChange change)
{
	enum gst_record_kind kind = change_kind(change);

	if (!kind || !producer_enabled())
		return;
	emit_about(kind, element, 0);
	if (kind == GST_RECORD_READY || kind == GST_RECORD_START)
		link_report_element(element);
	/* After the record, so that no link that is described anew is forgotten. */
	if (kind == GST_RECORD_START || kind == GST_RECORD_STOP)
		link_forget_all();
}

/* A program may fill an appsrc before it starts it. */
static void on_added(GObject *tracer, GstClockTime time, GstBin *bin, GstElement *element)
{
	app_watch(element);
	muxer_watch(element);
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
		emit(emitter_get(), GST_RECORD_SLEEP, 0, 0, 0, 0);
	result = system_clock_wait(clock, entry, jitter);
	if (producer_enabled())
		emit(emitter_get(), GST_RECORD_WAKE, 0, 0, 0, 0);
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
	pad_probes_watch();
	packet_setup();

	dispatch_watch();
	gst_tracing_register_hook(tracer, "pad-push-pre", G_CALLBACK(on_push));
	gst_tracing_register_hook(tracer, "pad-push-post", G_CALLBACK(on_pushed));
	gst_tracing_register_hook(tracer, "pad-push-list-pre", G_CALLBACK(on_push_list));
	gst_tracing_register_hook(tracer, "pad-push-list-post", G_CALLBACK(on_pushed));
	gst_tracing_register_hook(tracer, "pad-pull-range-pre", G_CALLBACK(on_pull));
	gst_tracing_register_hook(tracer, "pad-pull-range-post", G_CALLBACK(on_pulled));
	gst_tracing_register_hook(tracer, "pad-push-event-pre", G_CALLBACK(on_event));
	gst_tracing_register_hook(tracer, "bin-add-pre", G_CALLBACK(on_added));
	gst_tracing_register_hook(tracer, "element-post-message-pre", G_CALLBACK(on_message));
	gst_tracing_register_hook(tracer, "element-change-state-pre", G_CALLBACK(on_state));
	dispatch_shorten();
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
