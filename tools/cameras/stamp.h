/* SPDX-License-Identifier: MIT */
/*
 * The time, drawn into a picture as black and white squares that survive any codec. Whoever reads
 * it later knows the picture's age with no help from the tracer.
 */
#ifndef TOOLS_CAMERAS_STAMP_H
#define TOOLS_CAMERAS_STAMP_H

#include <gst/gst.h>

/* The picture is this wide, and starts with a plane of brightness that is at least this high. */
#define STAMP_WIDTH 128
#define STAMP_HEIGHT 64
#define STAMP_SQUARE 16
#define STAMP_ACROSS (STAMP_WIDTH / STAMP_SQUARE)

static inline GstPadProbeReturn stamp_draw(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
	GstBuffer *buffer = info->data = gst_buffer_make_writable(info->data);
	guint32 now = (guint32)g_get_monotonic_time();

	for (gsize y = 0; y < STAMP_HEIGHT; y++)
		for (gsize x = 0; x < STAMP_ACROSS; x++)
			gst_buffer_memset(buffer, y * STAMP_WIDTH + x * STAMP_SQUARE,
					  now >> (y / STAMP_SQUARE * STAMP_ACROSS + x) & 1 ? 235 :
											     16,
					  STAMP_SQUARE);
	return GST_PAD_PROBE_OK;
}

static inline void stamp_watch_one(const GValue *value, gpointer data)
{
	GstElement *element = g_value_get_object(value);

	if (g_str_has_prefix(GST_OBJECT_NAME(element), "stamp"))
		gst_pad_add_probe(element->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, stamp_draw,
				  NULL, NULL);
}

/* Draw into the pictures that enter the elements of @bin whose names start with "stamp". */
static inline void stamp_watch(GstElement *bin)
{
	GstIterator *elements = gst_bin_iterate_recurse(GST_BIN(bin));

	gst_iterator_foreach(elements, stamp_watch_one, NULL);
	gst_iterator_free(elements);
}

/* In microseconds. */
static inline guint32 stamp_age(GstBuffer *buffer)
{
	guint32 drawn = 0;

	for (gsize bit = 0; bit < 32; bit++) {
		guint8 level = 0;

		gst_buffer_extract(buffer,
				   (bit / STAMP_ACROSS * STAMP_SQUARE + STAMP_SQUARE / 2) *
						   STAMP_WIDTH +
					   bit % STAMP_ACROSS * STAMP_SQUARE + STAMP_SQUARE / 2,
				   &level, 1);
		drawn |= (guint32)(level > 127) << bit;
	}
	return (guint32)g_get_monotonic_time() - drawn;
}

#endif
