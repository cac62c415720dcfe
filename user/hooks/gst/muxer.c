// SPDX-License-Identifier: MIT
#include "hooks/gst/muxer.h"

#include <gst/base/gstaggregator.h>

#include "hooks/gst/emit.h"
#include "hooks/gst/imports.h"
#include "hooks/gst/object.h"

static GstBuffer *(*pad_pop)(GstPad *pad);

/* The muxer's library may have other elements that call it too. */
static GstBuffer *on_pop(GstPad *pad)
{
	GstBuffer *buffer = pad_pop(pad);
	GstElement *element = GST_PAD_PARENT(pad);

	if (buffer && element && producer_enabled() && object_class_says(element, "Mux"))
		emit_buffer(emitter_get(), GST_RECORD_USES, 0, buffer, buffer_memory(buffer));
	return buffer;
}

void muxer_watch(GstElement *element)
{
	if (object_is_a(element, "GstAggregator") && object_class_says(element, "Mux"))
		imports_redirect(((GstAggregatorClass *)G_OBJECT_GET_CLASS(element))->aggregate,
				 "gst_aggregator_pad_pop_buffer", on_pop, (void **)&pad_pop);
}
