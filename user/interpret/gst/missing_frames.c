// SPDX-License-Identifier: MIT
#include "interpret/gst/missing_frames.h"

#include "interpret/gst/stream.h"

static struct gst_hole *hole_at(struct gst_holes *holes, unsigned int index)
{
	return &holes->ring[(holes->first + index) % GST_MAX_HOLES];
}

/* Of @count missing packets, those that our own socket is known to have discarded. */
static unsigned int socket_claim(struct gst_topology *topology, struct gst_element *element,
				 unsigned int count)
{
	struct gst_element *counter =
		element->has_socket ? element : gst_element_find(topology, element->process, 0);
	unsigned int claimed = counter ? MIN(count, counter->socket_credit) : 0;

	if (counter)
		counter->socket_credit -= claimed;
	return claimed;
}

/* Frames of which nothing arrived. Their timestamps are missing too, and each took a packet. */
static unsigned int frames_in(const struct gst_holes *holes, const struct gst_hole *hole,
			      unsigned int missing)
{
	int64_t steps = ((int64_t)(int32_t)hole->span + holes->step / 2) / holes->step;

	return (unsigned int)MAX(MIN(steps - 1 - hole->found, (int64_t)missing), 0);
}

static void hole_settle(struct gst_topology *topology, struct gst_holes *holes,
			const struct gst_hole *hole)
{
	uint32_t stage = gst_element_stage(topology, holes->element);
	unsigned int lost[CAUSE_COUNT] = { 0 }, missing = 0, unclaimed;
	enum drop_cause cause = CAUSE_NETWORK;

	for (unsigned int i = 1; i <= hole->count; i++)
		missing += *gst_sequence_slot(holes->sequence, hole->before.number + i) ==
			   (GST_SEQUENCE_MISSING | GST_SEQUENCE_AWAITED | CAUSE_NETWORK);
	/* The count of a whole process is only read now and then, and has caught up by now. */
	unclaimed = socket_claim(topology, holes->element, missing);
	for (unsigned int i = hole->count; i >= 1; i--) {
		uint8_t *slot = gst_sequence_slot(holes->sequence, hole->before.number + i);

		if (!(*slot & GST_SEQUENCE_AWAITED))
			continue;
		cause = gst_sequence_cause(*slot);
		if (cause == CAUSE_NETWORK && unclaimed) {
			cause = CAUSE_SOCKET;
			unclaimed--;
		}
		*slot = GST_SEQUENCE_MISSING | cause;
		lost[cause]++;
	}
	/* The malformed ones were counted as they came. */
	missing = lost[CAUSE_NETWORK] + lost[CAUSE_SOCKET] + lost[CAUSE_DAMAGED];
	gst_stream_lose_packets(topology->output, holes->stream, stage, CAUSE_NETWORK,
				lost[CAUSE_NETWORK]);
	gst_stream_lose_packets(topology->output, holes->stream, stage, CAUSE_SOCKET,
				lost[CAUSE_SOCKET]);
	if (!missing || !hole->span)
		return;
	if (!holes->step || holes->reorders) {
		/* The timestamps do not tell whether whole frames were among them. */
		if (hole->before.marker || missing > 1)
			gst_element_flag(topology, holes->element, STAGE_HIDES_DROPS);
		return;
	}
	for (unsigned int frames = frames_in(holes, hole, missing); frames; frames--)
		gst_frame_drop_unborn(topology, holes->element, holes->stream, cause);
}

static void holes_settle_first(struct gst_topology *topology, struct gst_holes *holes)
{
	hole_settle(topology, holes, hole_at(holes, 0));
	holes->first++;
	holes->count--;
}

void gst_holes_add(struct gst_topology *topology, struct gst_holes *holes,
		   const struct gst_packet *before, const struct gst_packet *after)
{
	uint16_t count = after->number - before->number - 1;
	unsigned int malformed = MIN(holes->malformed, count), discarded = malformed;

	if (holes->element->has_socket)
		discarded += socket_claim(topology, holes->element, count - malformed);
	if (holes->count == GST_MAX_HOLES)
		holes_settle_first(topology, holes);
	*hole_at(holes, holes->count++) = (struct gst_hole){
		.time = topology->output->now,
		.before = *before,
		.span = after->timestamp - before->timestamp,
		.count = count,
	};
	for (unsigned int i = 0; i < count; i++)
		*gst_sequence_slot(holes->sequence, before->number + 1 + i) =
			GST_SEQUENCE_MISSING | GST_SEQUENCE_AWAITED |
			(i < malformed ? CAUSE_DAMAGED :
			 i < discarded ? CAUSE_SOCKET :
					 CAUSE_NETWORK);
}

void gst_holes_note_frame(struct gst_holes *holes, const struct gst_packet *packet)
{
	for (unsigned int i = holes->count; i--;) {
		struct gst_hole *hole = hole_at(holes, i);

		if ((uint16_t)(packet->number - hole->before.number - 1) < hole->count) {
			hole->found++;
			return;
		}
	}
}

void gst_holes_settle(struct gst_topology *topology, struct gst_holes *holes, int64_t time,
		      uint16_t latest)
{
	while (holes->count &&
	       (hole_at(holes, 0)->time < time ||
		(uint16_t)(latest - hole_at(holes, 0)->before.number) > GST_SEQUENCE_WINDOW / 2))
		holes_settle_first(topology, holes);
}
