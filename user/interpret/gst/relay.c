// SPDX-License-Identifier: MIT
#include "interpret/gst/relay.h"

/*
 * A packet that this many others have overtaken is given up, as happens when its sender restarts.
 */
#define MAX_OVERTAKEN 1024

static bool is_from_sender(const struct gst_entry *entry, const struct gst_packet *packet)
{
	return entry->buffer.head == GST_HEAD_RTP && entry->buffer.packet.ssrc == packet->ssrc;
}

static bool is_packet(const struct gst_entry *entry, const struct gst_packet *packet)
{
	return is_from_sender(entry, packet) && entry->buffer.packet.number == packet->number;
}

static struct gst_entry *find_packet(const struct gst_exit *exit)
{
	const struct gst_packet *packet = &exit->buffer->packet;
	struct gst_entry *entry = exit->chain ? gst_pad_last(exit->chain->pad) : NULL;

	if (entry && is_packet(entry, packet))
		return entry;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		int budget = MAX_OVERTAKEN;

		for (entry = gst_pad_first(pad); entry && budget--; entry = list_next(entry, link))
			if (is_packet(entry, packet))
				return entry;
	}
	return NULL;
}

/* Drop one packet. Its frame counts as dropped only if the element holds no other packet of it. */
static void packet_discard(struct gst_topology *topology, struct gst_entry *entry)
{
	struct gst_entry *other = entry->counts ? list_next(entry, link) : NULL;

	for (int budget = MAX_OVERTAKEN; other && budget--; other = list_next(other, link)) {
		if (other->buffer.frame == entry->buffer.frame) {
			gst_entry_hand_on(entry, other);
			break;
		}
	}
	gst_entry_drop(topology, entry);
}

/* Packets come out in the order of their numbers, so those before @entry's never will. */
static void settle_passed(const struct gst_exit *exit, struct gst_entry *entry)
{
	const struct gst_packet *packet = &entry->buffer.packet;
	bool sorts = exit->element->behaviour.role == GST_ROLE_JITTER_BUFFER;
	struct gst_pad *pad = entry->pad;
	struct gst_entry *older, *next;

	gst_entry_for_each(older, next, pad) {
		uint16_t number = older->buffer.packet.number;

		if (older == entry)
			break;
		if (older->buffer.frame == entry->buffer.frame)
			gst_entry_hand_on(older, entry);
		if (!is_from_sender(older, packet) ||
		    gst_sequence_distance(number, packet->number) > 0) {
			if (++older->overtaken >
			    (older->buffer.head == GST_HEAD_RTP ? MAX_OVERTAKEN : 0))
				gst_entry_give_up(exit->topology, older);
			continue;
		}
		if (sorts && pad->matched &&
		    gst_sequence_distance(number, pad->last_exit_number) <= 0)
			older->cause = CAUSE_LATE;
		packet_discard(exit->topology, older);
	}
	pad->last_exit_number = packet->number;
}

bool gst_relay_match(const struct gst_exit *exit, struct gst_frame **frame)
{
	struct gst_entry *entry = find_packet(exit);
	struct gst_pad *input = entry ? entry->pad : gst_exit_input(exit);

	if (entry) {
		settle_passed(exit, entry);
		*frame = gst_exit_pass(exit, entry, 0);
		return true;
	}
	if (!input || !input->had_rtp) {
		*frame = NULL;
		return exit->element->behaviour.role == GST_ROLE_JITTER_BUFFER &&
		       !gst_exit_saw_all(exit);
	}
	/* The packet has been given another sequence number, or is a copy for another branch. */
	entry = gst_pad_last(input);
	*frame = entry && gst_exit_is_prompt(exit, entry) ? gst_exit_pass(exit, entry, 0) :
							    gst_exit_continue(exit, input);
	return true;
}
