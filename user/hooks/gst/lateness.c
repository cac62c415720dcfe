// SPDX-License-Identifier: MIT
#include "hooks/gst/lateness.h"

#include <gst/base/gstbasesink.h>

#include "hooks/gst/object.h"

/* NULL before GStreamer 1.18. */
static GParamSpec *stats_property(void)
{
	return g_object_class_find_property(g_type_class_peek(GST_TYPE_BASE_SINK), "stats");
}

static bool has_stats(GstElement *element)
{
	return GST_IS_BASE_SINK(element) && stats_property();
}

/* A subclass may have other statistics under the same name, so the base class is asked. */
static guint64 sink_dropped(GstElement *sink)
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

bool lateness_is_silent(GstElement *element)
{
	GstBaseSink *sink = GST_BASE_SINK_CAST(element);

	/*
	 * @sync and @max_lateness are read directly, since their getters would take the sink's
	 * lock.
	 */
	return has_stats(element) && sink->sync && sink->max_lateness >= 0 &&
	       !gst_base_sink_is_qos_enabled(sink);
}

void lateness_begin(struct lateness *lateness, GstPad *pad)
{
	g_autoptr(GstPad) peer = object_peer(pad);
	g_autoptr(GstElement) sink = peer ? object_owner(peer) : NULL;

	if (!sink || !has_stats(sink))
		return;
	lateness->pad = pad;
	lateness->dropped = sink_dropped(sink);
	lateness->sink = g_steal_pointer(&sink);
}

void lateness_cancel(struct lateness *lateness)
{
	if (lateness->pad)
		gst_object_unref(lateness->sink);
	lateness->pad = NULL;
}

const GstElement *lateness_end(struct lateness *lateness)
{
	bool late = sink_dropped(lateness->sink) > lateness->dropped;

	lateness_cancel(lateness);
	return late ? lateness->sink : NULL;
}
