// SPDX-License-Identifier: MIT
#include "interpret/gst/depayloader.h"

static void frame_blame(const struct gst_pad *pad, struct gst_frame *frame)
{
	frame->blame = pad->blame;
	if (frame->packets)
		frame->packets->blamed = pad->blamed;
}

/*
 * Packets are missing before @buffer. Find out why. Until the next complete key frame, that is the
 * cause for each frame that cannot be decoded.
 */
static void pad_note_loss(struct gst_pad *pad, const struct gst_buffer *buffer)
{
	struct gst_packets *packets = buffer->frame->packets;
	struct gst_entry *last = gst_pad_last(pad);
	uint8_t slot = 0;

	pad->blamed = pad->last_packet.number + 1;
	if (packets) {
		slot = *gst_sequence_slot(packets->sequence, pad->blamed);
		packets->damaged = true;
	}
	pad->blame = slot & GST_SEQUENCE_MISSING ? CAUSE_NETWORK :
		     gst_sequence_cause(slot)	 ?:
						   CAUSE_DAMAGED;
	frame_blame(pad, buffer->frame);
	if (last && last->buffer.frame && !pad->last_packet.marker) {
		frame_blame(pad, last->buffer.frame);
		if (last->buffer.frame->packets)
			last->buffer.frame->packets->damaged = true;
	}
}

void gst_depayloader_take(struct gst_topology *topology, struct gst_pad *pad,
			  const struct gst_buffer *buffer)
{
	const struct gst_packet *packet = &buffer->packet;
	int distance = gst_sequence_distance(packet->number, pad->last_packet.number);
	bool continues = pad->had_rtp && packet->ssrc == pad->last_packet.ssrc;

	/* A depayloader discards a packet that is out of order. */
	if (continues && distance <= 0 && distance >= -GST_SEQUENCE_DROPOUT) {
		if (buffer->frame)
			gst_stream_lose_packets(topology->output, buffer->frame->stream,
						gst_element_stage(topology, pad->element),
						CAUSE_LATE, 1);
		return;
	}
	if (!continues && gst_element_saw_all(topology, pad->element))
		pad->blame = CAUSE_KEYFRAME;
	if (buffer->frame && continues && distance > 1 && distance <= GST_SEQUENCE_DROPOUT &&
	    pad->last_arrival > topology->output->gap_until)
		pad_note_loss(pad, buffer);
	else if (buffer->frame && buffer->frame->serial != pad->last_serial)
		frame_blame(pad, buffer->frame);
	pad->last_packet = *packet;
}

/*
 * Find the packet that the output has its PTS from. Failing that, take the oldest packet, or the
 * one that has just ended a frame if the oldest has no frame.
 */
static struct gst_entry *find_packet(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_entry *entry, *found = NULL, *last = gst_pad_last(input);

	list_for_each(&input->entries, entry, link) {
		if (entry->overtaken)
			continue;
		if (entry->buffer.pts == exit->pts && exit->pts != GST_RECORD_NO_PTS)
			return entry;
		found = found ?: entry;
	}
	return found && last->buffer.packet.marker && !found->buffer.frame ? last : found;
}

/*
 * The frames before @entry will never come out. One whose missing packet may still arrive is kept
 * for now, since that decides the cause of its drop.
 */
static void settle_passed(const struct gst_exit *exit, struct gst_entry *entry)
{
	struct gst_entry *older, *next;

	gst_entry_for_each(older, next, entry->pad) {
		bool awaited = false;

		if (older == entry)
			break;
		if (older->buffer.frame == entry->buffer.frame)
			gst_entry_hand_on(older, entry);
		if (older->counts)
			gst_frame_blame(older->buffer.frame, &awaited);
		older->overtaken = 1;
		if (!awaited)
			gst_entry_give_up(exit->topology, older);
	}
}

/*
 * After lost records, the packets of one picture may have been taken for two frames, or for none.
 */
static bool is_same_frame(const struct gst_buffer *a, const struct gst_buffer *b)
{
	return (a->frame && a->frame == b->frame) ||
	       (a->packet.ssrc == b->packet.ssrc && a->packet.timestamp == b->packet.timestamp);
}

bool gst_depayloader_match(const struct gst_exit *exit, struct gst_frame **frame)
{
	struct gst_pad *input = gst_exit_input(exit);
	struct gst_entry *entry, *part;
	struct gst_frame *found;

	if (!input || !input->had_rtp)
		return false;
	entry = find_packet(exit, input);
	if (!entry) {
		/* One packet can hold several buffers. */
		*frame = exit->chain && exit->chain->count ?
				 gst_frame_get(exit->chain->buffers[exit->chain->count - 1].frame) :
				 NULL;
		return true;
	}
	found = entry->buffer.frame;
	settle_passed(exit, entry);
	while ((part = list_next(entry, link)) && is_same_frame(&part->buffer, &entry->buffer))
		gst_entry_withdraw(exit->topology, part);
	if (found && !(exit->buffer->flags & GST_RECORD_DELTA) &&
	    !(found->packets && found->packets->damaged)) {
		found->blame = CAUSE_UNKNOWN;
		/* The packets of a later frame may already have shown another loss. */
		if (!list_next(entry, link))
			input->blame = CAUSE_UNKNOWN;
	}
	*frame = gst_exit_pass(exit, entry, 0);
	return true;
}
