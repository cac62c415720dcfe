/* SPDX-License-Identifier: MIT */
/* A link between two pads, as one thread knows it. */
#ifndef INTERPRET_GST_LINK_H
#define INTERPRET_GST_LINK_H

#include "interpret/gst/element.h"

/* @from or @to is NULL if that pad is a ghost pad, belongs to no element, or does not exist. */
struct gst_link {
	unsigned int references;
	struct gst_pad *from, *to;
	struct gst_element *from_bin, *to_bin; /* the bin, where that end is a ghost pad */
	uint32_t traits; /* enum gst_link_trait */
	uint32_t rate, size; /* as in struct gst_link_info */
	enum gst_media media;
	bool from_ghost;
	char from_name[sizeof(((struct gst_end_info *)0)->pad)];
};

/* The link that @info describes. An end whose element is not known is counted as a loss. */
struct gst_link *gst_link_new(struct gst_topology *topology, struct gst_link_info *info);

/* Whether @element is at either end, or is the bin of a ghost pad there. */
bool gst_link_touches(const struct gst_link *link, const struct gst_element *element);

void gst_link_free(struct gst_link *link);

static inline void gst_link_put(struct gst_link *link)
{
	if (link && !--link->references)
		gst_link_free(link);
}

#endif
