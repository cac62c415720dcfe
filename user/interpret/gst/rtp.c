// SPDX-License-Identifier: MIT
#include "interpret/gst/rtp.h"

#include <stdio.h>
#include <string.h>

#include "interpret/gst/missing_packets.h"
#include "interpret/gst/stream.h"

/* How long a missing packet is waited for: as long as rtspsrc does by default. */
#define PACKET_TIMEOUT (2 * NS_PER_S)
/* How long a stream waits for its packets to reach an element that says what they are. */
#define MEDIA_TIMEOUT (3 * NS_PER_S)
/*
 * A frame is closed after this long without a packet. Audio has no marker bit for the end of a
 * frame, and the last marker of video can be lost.
 */
#define FRAME_TIMEOUT NS_PER_S

/* Pictures have a clock of 90 kHz, and sound one of 48 kHz at most. */
#define LEAST_VIDEO_RATE 69000
#define FIRST_VIDEO_TYPE 24
#define FIRST_DYNAMIC_TYPE 35

#define MAX_SENDERS 16 /* on one pad */
#define RECENT_FRAMES 64

struct gst_sender {
	struct list_link link, pad_link;
	struct gst_pad *pad;
	struct gst_stream source; /* what its stream is named after */
	struct gst_packet first, latest; /* @latest has the highest sequence number */
	int64_t first_time, last_time;
	int64_t timestamp; /* that of @latest, without wrapping */
	/* A jump in the sequence numbers is believed only if the next packet continues from it. */
	uint16_t jumped_to;
	bool jumped;

	struct gst_frame *open; /* the frame whose last packet has not come yet */
	struct {
		struct gst_frame *frame; /* NULL once it has gone */
		uint32_t timestamp;
	} recent[RECENT_FRAMES];
	unsigned int frame_count;
	struct gst_missing_runs missing;
};

static uint32_t read_32(const uint8_t *bytes)
{
	return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

void gst_rtp_parse(struct gst_packet *packet, const uint8_t *head)
{
	*packet = (struct gst_packet){ .ssrc = read_32(head + 8),
				       .timestamp = read_32(head + 4),
				       .number = (uint16_t)read_32(head),
				       .type = head[1] & 0x7f,
				       .marker = head[1] >> 7 };
}

static bool takes_packets(const struct gst_element *element)
{
	const struct gst_pad *pad = element->inputs;

	while (pad && !pad->had_rtp)
		pad = pad->next;
	return pad;
}

static bool gives_packets(const struct gst_pad *pad, const struct gst_buffer *buffer)
{
	const struct gst_element *element = pad->element;

	if (element->behaviour.role != GST_ROLE_DEPAYLOADER &&
	    (element->behaviour.flags & GST_BEHAVIOUR_RTP || takes_packets(element)))
		return true;
	return buffer->head == GST_HEAD_HANDSHAKE ||
	       (buffer->head == GST_HEAD_RTP && buffer->packet.ssrc == pad->last_packet.ssrc &&
		gst_sequence_distance(buffer->packet.number, pad->last_packet.number) == 1);
}

void gst_rtp_classify(struct gst_topology *topology, struct gst_pad *pad, struct gst_buffer *buffer,
		      bool expected)
{
	struct gst_sender *sender = list_last(&pad->senders, struct gst_sender, pad_link);

	if (buffer->head == GST_HEAD_OTHER) {
		if (!pad->had_rtp)
			return;
		buffer->head = GST_HEAD_HANDSHAKE;
		if (!sender)
			return;
		sender->missing.malformed++;
		gst_stream_lose_packets(topology->output, sender->missing.stream,
					gst_element_stage(topology, pad->element), CAUSE_DAMAGED,
					1);
		return;
	}
	pad->has_packets = pad->has_packets || expected || gives_packets(pad, buffer);
	if (buffer->head == GST_HEAD_RTP)
		pad->last_packet = buffer->packet;
	if (!pad->has_packets)
		buffer->head = GST_HEAD_OTHER;
	pad->had_rtp |= buffer->head == GST_HEAD_RTP;
}

/*
 * Name a sender's stream. A camera's first video stream has the camera's name, and its first audio
 * stream is "NAME:audio". Any other is named after its payload type, such as "NAME:pt97".
 */
static uint32_t sender_stream(struct gst_topology *topology, const struct gst_sender *sender,
			      enum gst_media media)
{
	struct gst_element *element = sender->pad->element;
	struct gst_element *camera = gst_element_maker(element, NULL) ?: element;
	uint8_t *type = &camera->payload_types[media];
	char suffix[8];

	*type = *type ?: sender->first.type + 1;
	snprintf(suffix, sizeof(suffix), "pt%u", sender->first.type);
	if (*type != sender->first.type + 1)
		return gst_stream_derive(topology, sender->source, suffix);
	if (media == GST_MEDIA_AUDIO)
		return gst_stream_derive(topology, sender->source, "audio");
	return sender->source.id;
}

static enum gst_media media_by_clock(const struct gst_sender *sender)
{
	double ticks = (uint32_t)(sender->latest.timestamp - sender->first.timestamp);

	return ticks * NS_PER_S <
			       (double)(sender->last_time - sender->first_time) * LEAST_VIDEO_RATE ?
		       GST_MEDIA_AUDIO :
		       GST_MEDIA_VIDEO;
}

/*
 * Name the sender's pending stream if its media type is known. With @now, guess the type if need
 * be.
 */
static void sender_name(struct gst_topology *topology, struct gst_sender *sender, bool now)
{
	struct gst_stream *stream = &sender->missing.stream;
	const struct gst_pending_stream *pending = gst_output_pending(topology->output, stream->id);
	uint32_t id;

	if (likely(!pending) || !(pending->media || now))
		return;
	id = sender_stream(topology, sender, pending->media ?: media_by_clock(sender));
	gst_output_name_pending(topology->output, stream->id, id);
	stream->id = id;
}

static void sender_close_frame(struct gst_topology *topology, struct gst_sender *sender)
{
	gst_frame_put(topology->output, sender->open);
	sender->open = NULL;
}

static void sender_forget_frame(struct gst_sender *sender, unsigned int index)
{
	struct gst_frame **frame = &sender->recent[index % RECENT_FRAMES].frame;

	if (*frame)
		(*frame)->packets->watcher = NULL;
	*frame = NULL;
}

static void sender_free(struct gst_topology *topology, struct gst_sender *sender)
{
	sender_name(topology, sender, true);
	gst_missing_runs_settle(topology, &sender->missing, INT64_MAX, sender->latest.number);
	sender_close_frame(topology, sender);
	for (unsigned int i = 0; i < RECENT_FRAMES; i++)
		sender_forget_frame(sender, i);
	gst_stream_put(topology->output, sender->missing.stream);
	gst_sequence_put(sender->missing.sequence);
	list_remove(&topology->senders, &sender->link);
	list_remove(&sender->pad->senders, &sender->pad_link);
	gst_pad_put(sender->pad);
	free(sender);
}

static enum gst_media media_by_type(uint8_t type)
{
	return type < FIRST_VIDEO_TYPE	 ? GST_MEDIA_AUDIO :
	       type < FIRST_DYNAMIC_TYPE ? GST_MEDIA_VIDEO :
					   GST_MEDIA_UNKNOWN;
}

static struct gst_sender *sender_add(const struct gst_exit *exit, struct gst_stream source)
{
	struct gst_topology *topology = exit->topology;
	struct gst_output *output = topology->output;
	struct gst_sender *sender =
		event_queue_allocate(&output->event_queue, NULL, 0, sizeof(*sender));
	struct gst_missing_runs *missing;

	if (!sender)
		return NULL;
	missing = &sender->missing;
	missing->sequence =
		event_queue_allocate(&output->event_queue, NULL, 0, sizeof(*missing->sequence));
	if (!missing->sequence) {
		free(sender);
		return NULL;
	}
	missing->sequence->references = 1;
	missing->element = exit->element;
	source.pieces = false;
	source.id = gst_output_stream(output, source.id);
	sender->source = source;
	sender->pad = gst_pad_hold(exit->pad);
	sender->first = sender->latest = exit->buffer->packet;
	sender->latest.number--;
	sender->timestamp = sender->first.timestamp;
	sender->first_time = sender->last_time = output->now;
	list_append(&topology->senders, &sender->link);
	list_append(&exit->pad->senders, &sender->pad_link);

	/* A source that the program made for one stream has that stream's name, whatever it is. */
	missing->stream = gst_stream_open(topology, source);
	if (gst_element_maker(exit->element, NULL)) {
		missing->stream.id = gst_output_add_pending(output, source.id);
		gst_output_pending(output, missing->stream.id)->media =
			exit->media ?: media_by_type(sender->first.type);
	} else {
		missing->stream.id = sender_stream(topology, sender, GST_MEDIA_UNKNOWN);
	}
	return sender;
}

/* The pad's list ends with the sender that was heard last. */
static struct gst_sender *sender_get(const struct gst_exit *exit, struct gst_stream source)
{
	struct list *senders = &exit->pad->senders;
	struct gst_sender *sender = list_last(senders, struct gst_sender, pad_link);
	unsigned int count = 0;

	for (; sender; sender = list_previous(sender, pad_link), count++) {
		if (sender->first.ssrc != exit->buffer->packet.ssrc)
			continue;
		list_remove(senders, &sender->pad_link);
		list_append(senders, &sender->pad_link);
		return sender;
	}
	if (count == MAX_SENDERS)
		sender_free(exit->topology, list_first(senders, struct gst_sender, pad_link));
	return sender_add(exit, source);
}

static void sender_move_on(struct gst_topology *topology, struct gst_sender *sender,
			   const struct gst_packet *packet, bool counts)
{
	struct gst_missing_runs *missing = &sender->missing;
	int32_t step = (int32_t)(packet->timestamp - sender->latest.timestamp);
	uint16_t distance = packet->number - sender->latest.number;

	if (unlikely(missing->count))
		gst_missing_runs_settle(topology, missing, counts ? INT64_MIN : INT64_MAX,
					packet->number);
	if (distance > 1 && counts) {
		gst_missing_runs_add(topology, missing, &sender->latest, packet);
	} else if (distance > 1) {
		memset(missing->sequence->slots, 0, sizeof(missing->sequence->slots));
	} else if (step) {
		missing->reorders |= step < 0;
		missing->step = step > 0 ? (uint32_t)step : missing->step;
	}
	*gst_sequence_slot(missing->sequence, packet->number) = 0;
	missing->malformed = 0;
	sender->timestamp += step;
	sender->latest = *packet;
}

/* Account for the packet's number. Gives false for a packet that has come before. */
static bool sender_take_number(struct gst_topology *topology, struct gst_sender *sender,
			       const struct gst_packet *packet)
{
	int distance = gst_sequence_distance(packet->number, sender->latest.number);
	uint8_t *slot = gst_sequence_slot(sender->missing.sequence, packet->number);
	bool restarted = sender->jumped && packet->number == (uint16_t)(sender->jumped_to + 1);

	/*
	 * Packets that are missing only because the tracer lost their records are not counted as
	 * lost.
	 */
	if (restarted || sender->last_time <= topology->output->gap_until) {
		sender_move_on(topology, sender, packet, false);
	} else if (distance > 0 && distance <= GST_SEQUENCE_DROPOUT) {
		sender_move_on(topology, sender, packet, true);
	} else if (distance <= 0 && distance >= -GST_SEQUENCE_DROPOUT &&
		   *slot & GST_SEQUENCE_MISSING) {
		/* A late packet that has already been counted as lost stays lost. */
		if (!(*slot & GST_SEQUENCE_AWAITED))
			return false;
		*slot = 0;
	} else {
		/*
		 * This is a duplicate, unless its number is far off or its timestamp is new. Then
		 * the sender may have restarted.
		 */
		sender->jumped = abs(distance) > GST_SEQUENCE_DROPOUT ||
				 (int32_t)(packet->timestamp - sender->latest.timestamp) > 0;
		sender->jumped_to = packet->number;
		return sender->jumped;
	}
	sender->jumped = false;
	return true;
}

static struct gst_frame *sender_add_frame(const struct gst_exit *exit, struct gst_pad *input,
					  struct gst_sender *sender, struct gst_origin origin)
{
	const struct gst_packet *packet = &exit->buffer->packet;
	struct gst_output *output = exit->topology->output;
	unsigned int index = sender->frame_count % RECENT_FRAMES;
	struct gst_frame *frame;
	struct event receive;

	origin.stream = sender->missing.stream;
	origin.key =
		MAX(sender->timestamp + (int32_t)(packet->timestamp - sender->latest.timestamp), 0);
	frame = gst_exit_originate(exit, input, origin);
	if (!frame)
		return NULL;
	frame->packets = gst_output_allocate(output, sizeof(*frame->packets));
	if (!frame->packets)
		return frame;
	*frame->packets = (struct gst_packets){ .sequence = sender->missing.sequence };
	frame->packets->sequence->references++;
	sender_forget_frame(sender, sender->frame_count++);
	sender->recent[index].frame = frame;
	sender->recent[index].timestamp = packet->timestamp;
	frame->packets->watcher = &sender->recent[index].frame;
	if (packet->number != sender->latest.number)
		gst_missing_runs_note_frame(&sender->missing, packet);

	receive = gst_event(output, EVENT_RECEIVE, frame->first_stage);
	receive.token = gst_rtp_token(packet);
	receive.flags = EVENT_GLOBAL;
	gst_frame_emit(output, frame, receive);
	return frame;
}

/*
 * Returns whether the sender has recently had a frame with this timestamp. If so, *@frame is a
 * reference to it, or NULL if it has been freed.
 */
static bool sender_find_frame(const struct gst_sender *sender, uint32_t timestamp,
			      struct gst_frame **frame)
{
	for (unsigned int back = 1; back <= MIN(sender->frame_count, RECENT_FRAMES); back++) {
		unsigned int index = (sender->frame_count - back) % RECENT_FRAMES;

		if (sender->recent[index].timestamp == timestamp) {
			*frame = gst_frame_get(sender->recent[index].frame);
			return true;
		}
	}
	return false;
}

struct gst_frame *gst_rtp_receive(const struct gst_exit *exit, struct gst_pad *input,
				  struct gst_origin origin)
{
	const struct gst_packet *packet = &exit->buffer->packet;
	struct gst_topology *topology = exit->topology;
	struct gst_sender *sender = origin.stream.known ? sender_get(exit, origin.stream) : NULL;
	struct gst_frame *frame = NULL;
	bool ended, is_new, in_order;

	if (!sender)
		return NULL;
	sender_name(topology, sender, false);
	ended = sender->latest.marker && sender->frame_count;
	is_new = sender_take_number(topology, sender, packet);
	sender->last_time = topology->output->now;
	if (!is_new)
		return NULL;
	in_order = packet->number == sender->latest.number;
	/* What follows a marker is another frame, even if the sender repeats its timestamp. */
	if (!sender_find_frame(sender, packet->timestamp, &frame) ||
	    (ended && in_order && (!frame || frame->packets->has_marker))) {
		gst_frame_put(topology->output, frame);
		frame = sender_add_frame(exit, input, sender, origin);
	}
	if (!frame)
		gst_stream_lose_packets(topology->output, sender->missing.stream,
					gst_element_stage(topology, exit->element), CAUSE_LATE, 1);
	if (!frame || !frame->packets)
		return frame;
	frame->packets->count++;
	frame->packets->has_marker |= packet->marker;
	if (in_order && (sender->open != frame || packet->marker)) {
		sender_close_frame(topology, sender);
		sender->open = packet->marker ? NULL : gst_frame_get(frame);
	}
	return frame;
}

void gst_rtp_note_socket(struct gst_topology *topology, struct gst_element *element, uint32_t drops)
{
	/*
	 * Packets that the socket discarded before the recording began explain no loss that we see.
	 */
	if (element->has_socket && drops > element->socket_drops)
		element->socket_unclaimed += drops - element->socket_drops;
	else if (!element->has_socket && gst_element_saw_all(topology, element))
		element->socket_unclaimed = drops;
	element->socket_drops = drops;
	element->has_socket = true;
}

void gst_rtp_advance(struct gst_topology *topology)
{
	int64_t now = topology->output->now;
	struct gst_sender *sender;

	list_for_each(&topology->senders, sender, link) {
		sender_name(topology, sender, now - sender->first_time > MEDIA_TIMEOUT);
		gst_missing_runs_settle(topology, &sender->missing, now - PACKET_TIMEOUT,
					sender->latest.number);
		if (now - sender->last_time > FRAME_TIMEOUT)
			sender_close_frame(topology, sender);
	}
}

void gst_rtp_flush(struct gst_topology *topology, struct gst_pad *pad)
{
	while (!list_is_empty(&pad->senders))
		sender_free(topology, list_first(&pad->senders, struct gst_sender, pad_link));
}
