// SPDX-License-Identifier: MIT
#include "interpret/gst/stream.h"

#include <stdio.h>

/*
 * Count the sources in @element. A bin that creates its own sources, such as rtspsrc, counts as
 * one.
 */
static unsigned int sources_in(struct gst_element *element)
{
	struct gst_element *child;
	unsigned int count = 0;

	if (element->stopped)
		return 0;
	if (list_is_empty(&element->children) || gst_element_maker(element, element->parent))
		return element->info.traits & GST_TRAIT_SOURCE && !element->info.sink_pads;
	list_for_each(&element->children, child, sibling)
		count += sources_in(child);
	return count;
}

/* The source's own name if the user gave it one, or else that of the nearest bin around it. */
static void source_name(struct gst_topology *topology, struct gst_element *element, char *name,
			size_t size)
{
	struct gst_element *source = gst_element_maker(element, NULL) ?: element, *bin = source;

	while (gst_element_is_numbered(bin) && bin->parent)
		bin = bin->parent;
	if (bin == source || !bin->parent)
		snprintf(name, size, "%s", gst_place_name(topology, source));
	else if (sources_in(bin) <= 1)
		snprintf(name, size, "%s", gst_place_name(topology, bin));
	else
		snprintf(name, size, "%s/%s", gst_place_name(topology, bin),
			 gst_place_name(topology, source));
}

struct gst_stream gst_element_stream(struct gst_topology *topology, struct gst_element *element)
{
	enum gst_role role = element->behaviour.role;
	char name[NAMES_MAX_LENGTH + 1];
	const char *uri;

	if (likely(element->own_stream.known))
		return element->own_stream;
	uri = gst_element_row(element)->info.uri;
	if (role == GST_ROLE_SOURCE)
		source_name(topology, element, name, sizeof(name));
	else
		snprintf(name, sizeof(name), "%s", gst_place_name(topology, element));
	element->own_stream = gst_stream_open(
		topology, (struct gst_stream){
				  .id = event_queue_source_stream(&topology->output->event_queue,
								  name, *uri ? uri : NULL),
				  .known = true,
				  .pieces = element->behaviour.flags & GST_BEHAVIOUR_PIECES,
				  .remote = role == GST_ROLE_SOURCE &&
					    gst_class_says(&element->info, "Network"),
				  .mixed = role == GST_ROLE_MIXER,
			  });
	return element->own_stream;
}

struct gst_stream gst_stream_open(struct gst_topology *topology, struct gst_stream stream)
{
	/*
	 * Skip the openings that are in use. The numbers wrap, and one camera may stay connected
	 * while others reconnect 65,536 times.
	 */
	for (int tries = 0; tries <= UINT16_MAX; tries++)
		if (!topology->output->holders[++topology->opening])
			break;
	stream.opening = topology->opening;
	gst_stream_get(topology->output, stream);
	return stream;
}

uint32_t gst_stream_derive(struct gst_topology *topology, struct gst_stream stream,
			   const char *suffix)
{
	struct event_queue *event_queue = &topology->output->event_queue;
	char name[NAMES_MAX_LENGTH + 1];
	int id;

	if (event_queue->error)
		return stream.id;
	snprintf(name, sizeof(name), "%s:%s",
		 event_queue->names->streams[gst_output_stream(topology->output, stream.id)],
		 suffix);
	id = names_stream(event_queue->names, name);
	return event_queue_check(event_queue, id) ? (uint32_t)id : stream.id;
}

void gst_streams_leave(struct gst_topology *topology, struct gst_element *element)
{
	for (struct gst_pad *pad = element->outputs; pad; pad = pad->next) {
		gst_stream_put(topology->output, pad->stream);
		pad->stream.known = false;
	}
	gst_stream_put(topology->output, element->own_stream);
	element->own_stream.known = false;
}

struct gst_frame *gst_frame_new(struct gst_topology *topology, struct gst_element *element,
				struct gst_stream stream, int64_t pts, int64_t start)
{
	struct gst_frame *frame = gst_output_allocate(topology->output, sizeof(*frame));

	if (!frame)
		return NULL;
	*frame = (struct gst_frame){ .references = 1,
				     .serial = ++topology->serial,
				     .stream = stream };
	gst_stream_get(topology->output, stream);
	/*
	 * Chunks get negative keys. The frames that are cut from a chunk have its stream, and could
	 * otherwise have its key too.
	 */
	if (stream.pieces)
		frame->key = -1 - element->next_key++;
	else
		frame->key = pts == GST_RECORD_NO_PTS ? element->next_key++ : pts;
	frame->first_stage = gst_element_stage(topology, element);
	frame->overall = gst_element_overall(topology, element);
	frame->timed = true;
	frame->start = start;
	return frame;
}

struct gst_frame *gst_frame_new_without_pts(struct gst_topology *topology,
					    struct gst_element *element, struct gst_stream stream,
					    int64_t start)
{
	struct gst_frame *frame =
		gst_frame_new(topology, element, stream, GST_RECORD_NO_PTS, start);

	/* A negative key cannot be that of a frame that is open. */
	if (frame && !stream.pieces)
		frame->key = -1 - frame->key;
	return frame;
}

void gst_frame_drop_missing(struct gst_topology *topology, struct gst_element *element,
			    struct gst_stream stream, enum drop_cause cause)
{
	struct gst_output *output = topology->output;
	struct gst_frame *frame = gst_frame_new_without_pts(topology, element, stream, output->now);
	struct event drop = gst_event(output, EVENT_DROP, gst_element_stage(topology, element));

	if (!frame)
		return;
	drop.cause = cause;
	gst_frame_emit(output, frame, drop);
	gst_frame_mark_dropped(output, frame, cause);
	gst_frame_put(output, frame);
}

static void stream_expect(struct gst_topology *topology, struct gst_stream stream, uint32_t stage)
{
	event_queue_add(&topology->output->event_queue,
			(struct event){ .time = topology->output->now,
					.stage = stage,
					.stream = stream.id,
					.opening = stream.opening,
					.kind = EVENT_OPEN });
}

/*
 * Whether frames are expected from @element. A bin has the source flag if any element in it does,
 * and a bin that takes frames in may contain sources that only produce RTCP.
 */
static bool is_frame_source(struct gst_element *element)
{
	const struct gst_element *maker = gst_element_maker(element, NULL);

	if (element->behaviour.role != GST_ROLE_SOURCE || gst_element_row(element) != element ||
	    element->info.traits & GST_TRAIT_RTCP || (maker && maker->info.sink_pads))
		return false;
	if (gst_class_says(&element->info, "Source/Network"))
		return true;
	return element->info.traits & GST_TRAIT_SOURCE && list_is_empty(&element->children);
}

void gst_source_expect(struct gst_topology *topology, struct gst_element *element)
{
	if (element->has_output || element->is_expected || !element->described ||
	    !is_frame_source(element))
		return;
	element->is_expected = true;
	stream_expect(topology, gst_element_stream(topology, element),
		      gst_element_stage(topology, element));
	stream_expect(topology, gst_element_stream(topology, element),
		      gst_element_overall(topology, element));
}

void gst_source_start(struct gst_topology *topology, struct gst_element *element)
{
	struct gst_element *row = gst_element_row(element);

	/*
	 * The source was reported as silent. Its frames may belong to streams of other names, as
	 * after a demuxer, so close the opening that was waiting for them.
	 */
	if (row->is_expected && !row->has_output) {
		struct gst_stream silent = row->own_stream;

		row->own_stream = gst_stream_open(topology, silent);
		gst_stream_put(topology->output, silent);
	}
	element->has_output = row->has_output = true;
}
