// SPDX-License-Identifier: MIT
#include "interpret/gst/link_events.h"

#include "interpret/gst/app.h"
#include "interpret/gst/match.h"
#include "interpret/gst/rtp.h"

/*
 * EOS leaves through @output, so give up on the buffers that are left on the inputs that feed it.
 */
static void pad_end_output(struct gst_topology *topology, const struct gst_pad *output)
{
	const struct gst_element *element = output->element;

	for (struct gst_pad *input = element->inputs; input; input = input->next)
		if (input->ended &&
		    (element->behaviour.role != GST_ROLE_QUEUE || input == gst_queue_input(output)))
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
	if (link->from) {
		link->from->last_pts = GST_RECORD_NO_PTS;
		gst_app_flush(link->from->element);
		gst_rtp_flush(topology, link->from);
	}
	if (link->to)
		gst_pad_flush(topology, link->to);
}
