// SPDX-License-Identifier: MIT
#include "hooks/gst/describe.h"

#include <gst/base/gstbasesrc.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/*
 * A reference to what a locked field of @owner points at, or NULL. The caller of a pad function may
 * hold that very lock, so waiting for it could deadlock. When it is taken, the field is read
 * anyway: its target can only be finalized after being unlinked under the lock.
 */
static gpointer field_ref(gpointer owner, gpointer field)
{
	gboolean locked = GST_OBJECT_TRYLOCK(owner);
	gpointer target = g_atomic_pointer_get((gpointer *)field);

	if (target)
		gst_object_ref(target);
	if (locked)
		GST_OBJECT_UNLOCK(owner);
	return target;
}

static GstObject *parent_ref(gpointer object)
{
	return field_ref(object, &GST_OBJECT_PARENT(object));
}

#define copy_name(to, object) g_strlcpy(to, GST_OBJECT_NAME(object) ?: "", sizeof(to))

static void describe_ancestors(GstElement *element, struct gst_end_info *end)
{
	GstObject *outer = gst_object_ref(element), *parent;

	for (int depth = 0; depth < GST_RECORD_MAX_BINS && (parent = parent_ref(outer)); depth++) {
		if (depth) {
			memset(end->bin, 0, sizeof(end->bin));
			copy_name(end->bin, outer);
		}
		gst_object_unref(outer);
		outer = parent;
	}
	end->pipeline = (guintptr)outer;
	copy_name(end->pipeline_name, outer);
	gst_object_unref(outer);
}

static bool is_video_encoder(GstElement *element)
{
	GType type = g_type_from_name("GstVideoEncoder");

	return type && G_TYPE_CHECK_INSTANCE_TYPE(element, type);
}

static void describe_element(GstElement *element, struct gst_end_info *end)
{
	GstElementFactory *factory = gst_element_get_factory(element);

	end->element = (guintptr)element;
	end->sink_pads = element->numsinkpads;
	if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK))
		end->traits |= GST_END_SINK;
	if (GST_IS_BASE_SRC(element) && !GST_BASE_SRC_GET_CLASS(element)->unlock)
		end->traits |= GST_END_GENERATES;
	if (is_video_encoder(element)) {
		const struct video_encoder *encoder = (const void *)element;

		end->pts_shift =
			(gint64)(encoder->output_segment.start - encoder->input_segment.start);
	}
	copy_name(end->name, element);
	if (factory)
		copy_name(end->factory, factory);
	describe_ancestors(element, end);
}

static void describe_end(GstPad *pad, struct gst_end_info *end)
{
	GstObject *parent;

	copy_name(end->pad, pad);
	if (GST_IS_PROXY_PAD(pad)) {
		end->traits = GST_END_GHOST;
		return;
	}
	parent = parent_ref(pad);
	if (parent && GST_IS_ELEMENT(parent))
		describe_element(GST_ELEMENT_CAST(parent), end);
	if (parent)
		gst_object_unref(parent);
}

void describe_link(GstPad *pad, struct gst_link_info *link)
{
	GstPad *peer = field_ref(pad, &pad->peer);

	*link = (struct gst_link_info){ .process = getpid() };
	describe_end(pad, GST_PAD_IS_SRC(pad) ? &link->from : &link->to);
	if (peer) {
		describe_end(peer, GST_PAD_IS_SRC(pad) ? &link->to : &link->from);
		gst_object_unref(peer);
	}
}

GstObject *describe_receiver(GstPad *pad)
{
	GstPad *peer = field_ref(pad, &pad->peer);
	GstObject *parent = peer ? parent_ref(peer) : NULL;

	if (peer)
		gst_object_unref(peer);
	return parent;
}
