// SPDX-License-Identifier: MIT
#include "interpret/gst/link.h"

#include <stdlib.h>
#include <string.h>

static struct gst_pad *end_pad(struct gst_topology *topology, const struct gst_link_info *info,
			       struct gst_end_info *end, struct gst_element **bin)
{
	struct gst_element *element = gst_element_find(topology, info->process, end->element);
	struct gst_pad *pad = NULL;

	end->pad[sizeof(end->pad) - 1] = '\0';
	if (!end->element)
		return NULL;
	if (end->ghost) {
		*bin = gst_element_get(element);
		return NULL;
	}
	if (element && element->described)
		pad = gst_pad_get(topology, element, end == &info->to, end->pad);
	if (!pad)
		gst_output_lose(topology->output);
	return pad;
}

/* A source that is a bin may deliver what it receives through a pad that has no parent. */
static struct gst_pad *source_bin_pad(struct gst_topology *topology, const struct gst_link *link)
{
	struct gst_element *bin = link->to ? link->to->element : link->to_bin;

	while (bin &&
	       !(bin->behaviour.role == GST_ROLE_SOURCE && gst_class_says(&bin->info, "Source")))
		bin = bin->parent;
	return bin ? gst_pad_get(topology, bin, false, link->from_name) : NULL;
}

struct gst_link *gst_link_new(struct gst_topology *topology, struct gst_link_info *info)
{
	struct gst_link *link =
		event_queue_allocate(&topology->output->event_queue, NULL, 0, sizeof(*link));

	if (!link)
		return NULL;
	link->references = 1;
	link->from = end_pad(topology, info, &info->from, &link->from_bin);
	link->to = end_pad(topology, info, &info->to, &link->to_bin);
	link->from_ghost = info->from.ghost;
	memcpy(link->from_name, info->from.pad, sizeof(link->from_name));
	if (!info->from.element && !info->from.ghost)
		link->from = source_bin_pad(topology, link);
	link->traits = info->traits;
	link->rate = info->rate;
	link->size = info->size;
	if (info->traits & (GST_LINK_VIDEO | GST_LINK_AUDIO))
		link->media = info->traits & GST_LINK_VIDEO ? GST_MEDIA_VIDEO : GST_MEDIA_AUDIO;
	else if (link->to)
		link->media = link->to->element->behaviour.media;
	/* By convention, a demuxer's pad templates are named after what they carry. */
	if (!link->media && !strncmp(link->from_name, "video_", strlen("video_")))
		link->media = GST_MEDIA_VIDEO;
	else if (!link->media && !strncmp(link->from_name, "audio_", strlen("audio_")))
		link->media = GST_MEDIA_AUDIO;
	return link;
}

bool gst_link_touches(const struct gst_link *link, const struct gst_element *element)
{
	return gst_pad_element(link->from) == element || gst_pad_element(link->to) == element ||
	       link->from_bin == element || link->to_bin == element;
}

void gst_link_free(struct gst_link *link)
{
	gst_pad_put(link->from);
	gst_pad_put(link->to);
	gst_element_put(link->from_bin);
	gst_element_put(link->to_bin);
	free(link);
}
