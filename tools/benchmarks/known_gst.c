// SPDX-License-Identifier: MIT
/*
 * known_gst MICROSECONDS DELAY: after DELAY seconds, frames of known length pass through an element
 * that does nothing else. Prints the lengths. Fails in a build without GStreamer.
 */
#if WITH_GSTREAMER
#include <gst/gst.h>

#include "known.h"

static GstPad *event_queue;

static GstFlowReturn work_chain(GstPad *pad, GstObject *element, GstBuffer *buffer)
{
	known_work();
	return gst_pad_push(event_queue, buffer);
}

static GstElement *work_new(void)
{
	GType type = g_type_register_static_simple(GST_TYPE_ELEMENT, "KnownWork",
						   sizeof(GstElementClass), NULL,
						   sizeof(GstElement), NULL, 0);
	GstElement *element = g_object_new(type, "name", "work", NULL);
	GstPad *inlet = gst_pad_new("sink", GST_PAD_SINK);

	event_queue = gst_pad_new("src", GST_PAD_SRC);
	gst_pad_set_chain_function(inlet, work_chain);
	gst_element_add_pad(element, inlet);
	gst_element_add_pad(element, event_queue);
	return element;
}

int main(int argc, char **argv)
{
	GstElement *pipeline, *source, *work, *sink;

	if (argc != 3)
		return 2;
	known_plan(argv[1]);
	gst_init(NULL, NULL);
	g_usleep(atol(argv[2]) * G_USEC_PER_SEC);

	pipeline = gst_pipeline_new(NULL);
	source = gst_element_factory_make("fakesrc", NULL);
	work = work_new();
	sink = gst_element_factory_make("fakesink", NULL);
	g_object_set(source, "num-buffers", known_frames, NULL);
	gst_bin_add_many(GST_BIN(pipeline), source, work, sink, NULL);
	if (!gst_element_link_pads_full(source, "src", work, "sink", GST_PAD_LINK_CHECK_NOTHING) ||
	    !gst_element_link_pads_full(work, "src", sink, "sink", GST_PAD_LINK_CHECK_NOTHING))
		return 1;
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
				   GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
	known_print();
	return 0;
}
#else
int main(void)
{
	return 1;
}
#endif
