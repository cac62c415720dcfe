// SPDX-License-Identifier: MIT
#include "gstreamer/accelerator.h"

#include <gst/base/gstaggregator.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FRAMES 16

static GQuark times_quark(void)
{
	return g_quark_from_static_string("times");
}

static guint pad_number(GstPad *pad)
{
	return strtoul(strchr(GST_PAD_NAME(pad), '_') + 1, NULL, 10) % MAX_FRAMES;
}

static GstFlowReturn gather(GstAggregator *aggregator, gboolean timeout)
{
	GstClockTime *times = g_new(GstClockTime, MAX_FRAMES);
	GstBuffer *batch = gst_buffer_new();
	gboolean any = FALSE;

	memset(times, 0xff, MAX_FRAMES * sizeof(*times));
	gst_mini_object_set_qdata(GST_MINI_OBJECT(batch), times_quark(), times, g_free);
	for (GList *at = GST_ELEMENT(aggregator)->sinkpads; at; at = at->next) {
		g_autoptr(GstBuffer) frame = gst_aggregator_pad_pop_buffer(at->data);

		if (frame)
			times[pad_number(at->data)] = frame->pts;
		any |= frame != NULL;
	}
	batch->pts = g_get_monotonic_time();
	if (any)
		return gst_aggregator_finish_buffer(aggregator, batch);
	gst_buffer_unref(batch);
	return GST_FLOW_EOS;
}

static void add_template(gpointer class, const char *name, GstPadDirection direction,
			 const char *media, GType type)
{
	g_autoptr(GstCaps) caps = gst_caps_new_empty_simple(media);

	gst_element_class_add_pad_template(
		class, gst_pad_template_new_with_gtype(
			       name, direction,
			       strchr(name, '%') ? GST_PAD_REQUEST : GST_PAD_ALWAYS, caps, type));
}

static void gather_init(gpointer class, gpointer data)
{
	gst_element_class_set_static_metadata(class, "Gather", "Generic", "Batches", "stagetrace");
	add_template(class, "sink_%u", GST_PAD_SINK, "video/x-raw", GST_TYPE_AGGREGATOR_PAD);
	add_template(class, "src", GST_PAD_SRC, "batch/x-raw", GST_TYPE_AGGREGATOR_PAD);
	GST_AGGREGATOR_CLASS(class)->aggregate = gather;
}

static GstFlowReturn scatter(GstPad *pad, GstObject *element, GstBuffer *batch)
{
	const GstClockTime *times =
		gst_mini_object_get_qdata(GST_MINI_OBJECT(batch), times_quark());

	for (GList *at = GST_ELEMENT(element)->srcpads; at; at = at->next) {
		GstBuffer *frame;

		if (!GST_CLOCK_TIME_IS_VALID(times[pad_number(at->data)]))
			continue;
		frame = gst_buffer_new();
		frame->pts = times[pad_number(at->data)];
		gst_pad_push(at->data, frame);
	}
	gst_buffer_unref(batch);
	return GST_FLOW_OK;
}

static GstPad *scatter_request(GstElement *element, GstPadTemplate *template, const char *name,
			       const GstCaps *caps)
{
	GstPad *pad = gst_pad_new_from_template(template, name);

	gst_element_add_pad(element, pad);
	return pad;
}

static void scatter_init(gpointer class, gpointer data)
{
	gst_element_class_set_static_metadata(class, "Scatter", "Generic", "Splits", "stagetrace");
	add_template(class, "sink", GST_PAD_SINK, "batch/x-raw", GST_TYPE_PAD);
	add_template(class, "src_%u", GST_PAD_SRC, "batch/x-raw", GST_TYPE_PAD);
	GST_ELEMENT_CLASS(class)->request_new_pad = scatter_request;
}

static GstPad *add_pad(GTypeInstance *instance, gpointer class, const char *name)
{
	GstPad *pad =
		gst_pad_new_from_template(gst_element_class_get_pad_template(class, name), name);

	gst_element_add_pad(GST_ELEMENT(instance), pad);
	return pad;
}

static void scatter_new(GTypeInstance *instance, gpointer class)
{
	gst_pad_set_chain_function(add_pad(instance, class, "sink"), scatter);
}

struct offload {
	GstElement element;
	GThreadPool *worker;
};

static void offload_work(gpointer item, gpointer pad)
{
	if (GST_IS_EVENT(item)) {
		gst_pad_push_event(pad, item);
		return;
	}
	g_usleep(20000);
	gst_pad_push(pad, item);
}

static GstFlowReturn offload_chain(GstPad *pad, GstObject *element, GstBuffer *frame)
{
	g_thread_pool_push(((struct offload *)element)->worker, frame, NULL);
	return GST_FLOW_OK;
}

static gboolean offload_event(GstPad *pad, GstObject *element, GstEvent *event)
{
	return g_thread_pool_push(((struct offload *)element)->worker, event, NULL);
}

static void offload_finalize(GObject *object)
{
	g_thread_pool_free(((struct offload *)object)->worker, FALSE, TRUE);
	G_OBJECT_CLASS(g_type_class_peek(GST_TYPE_ELEMENT))->finalize(object);
}

static void offload_init(gpointer class, gpointer data)
{
	gst_element_class_set_static_metadata(class, "Offload", "Generic", "Works", "stagetrace");
	add_template(class, "sink", GST_PAD_SINK, "video/x-raw", GST_TYPE_PAD);
	add_template(class, "src", GST_PAD_SRC, "video/x-raw", GST_TYPE_PAD);
	G_OBJECT_CLASS(class)->finalize = offload_finalize;
}

static void offload_new(GTypeInstance *instance, gpointer class)
{
	GstPad *input = add_pad(instance, class, "sink");

	gst_pad_set_chain_function(input, offload_chain);
	gst_pad_set_event_function(input, offload_event);
	((struct offload *)instance)->worker =
		g_thread_pool_new(offload_work, add_pad(instance, class, "src"), 1, TRUE, NULL);
}

void accelerator_register(void)
{
	gst_element_register(NULL, "offload", GST_RANK_NONE,
			     g_type_register_static_simple(GST_TYPE_ELEMENT, "Offload",
							   sizeof(GstElementClass), offload_init,
							   sizeof(struct offload), offload_new, 0));
	gst_element_register(NULL, "gather", GST_RANK_NONE,
			     g_type_register_static_simple(GST_TYPE_AGGREGATOR, "Gather",
							   sizeof(GstAggregatorClass), gather_init,
							   sizeof(GstAggregator), NULL, 0));
	gst_element_register(NULL, "scatter", GST_RANK_NONE,
			     g_type_register_static_simple(GST_TYPE_ELEMENT, "Scatter",
							   sizeof(GstElementClass), scatter_init,
							   sizeof(GstElement), scatter_new, 0));
}
