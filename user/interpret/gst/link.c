// SPDX-License-Identifier: MIT
#include "interpret/gst/link.h"

#include <stdlib.h>

#include "interpret/gst/match.h"

void gst_link_free(struct gst_topology *topology, struct gst_link *link)
{
	gst_pad_put(topology, link->from);
	gst_pad_put(topology, link->to);
	free(link);
}

/* All that will ever come out of the element on this pad has come. */
static void pad_end_output(struct gst_topology *topology, const struct gst_pad *output)
{
	const struct gst_element *element = output->element;

	for (struct gst_pad *input = element->inputs; input; input = input->next)
		if (input->ended &&
		    (element->nature.role != GST_ROLE_QUEUE || input == gst_queue_input(output)))
			gst_pad_drain(topology, input);
}

void gst_link_end(struct gst_topology *topology, const struct gst_link *link)
{
	if (link->from)
		pad_end_output(topology, link->from);
	if (link->to) {
		link->to->ended = true;
		link->to->element->last_arrival = topology->output->now;
	}
}

void gst_link_flush(struct gst_topology *topology, const struct gst_link *link)
{
	if (link->from)
		link->from->last_pts = GST_RECORD_NO_PTS;
	if (link->to)
		gst_pad_flush(topology, link->to);
}
