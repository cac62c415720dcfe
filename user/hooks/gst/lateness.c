// SPDX-License-Identifier: MIT
#include "hooks/gst/lateness.h"

#include <gst/base/gstbasesink.h>

#include "hooks/gst/describe.h"

/* NULL before GStreamer 1.18. */
static GParamSpec *stats_property(void)
{
	return g_object_class_find_property(g_type_class_peek(GST_TYPE_BASE_SINK), "stats");
}

static GstObject *sink_ref(GstPad *pad)
{
	GstObject *sink = describe_receiver(pad);

	if (sink && !(GST_IS_BASE_SINK(sink) && stats_property()))
		g_clear_pointer(&sink, gst_object_unref);
	return sink;
}

/* A subclass may have other statistics under the same name, so the base class is asked. */
static guint64 sink_dropped(GstObject *sink)
{
	GObjectClass *base = g_type_class_peek(GST_TYPE_BASE_SINK);
	GParamSpec *property = stats_property();
	GValue stats = G_VALUE_INIT;
	guint64 dropped = 0;

	base->get_property(G_OBJECT(sink), property->param_id,
			   g_value_init(&stats, GST_TYPE_STRUCTURE), property);
	gst_structure_get_uint64(gst_value_get_structure(&stats), "dropped", &dropped);
	g_value_unset(&stats);
	return dropped;
}

bool lateness_is_silent(GstPad *pad)
{
	GstBaseSink *sink = GST_BASE_SINK_CAST(sink_ref(pad));
	bool silent;

	if (!sink)
		return false;
	/* The getters of the first two would take the sink's lock. */
	silent = sink->sync && sink->max_lateness >= 0 && !gst_base_sink_is_qos_enabled(sink);
	gst_object_unref(sink);
	return silent;
}

void lateness_begin(struct lateness *lateness, GstPad *pad)
{
	lateness->sink = sink_ref(pad);
	if (!lateness->sink)
		return;
	lateness->pad = pad;
	lateness->dropped = sink_dropped(lateness->sink);
}

guintptr lateness_end(struct lateness *lateness)
{
	guintptr sink = (guintptr)lateness->sink;
	bool late = sink_dropped(lateness->sink) > lateness->dropped;

	gst_object_unref(lateness->sink);
	lateness->pad = NULL;
	return late ? sink : 0;
}
