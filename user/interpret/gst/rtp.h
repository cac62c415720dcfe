/* SPDX-License-Identifier: MIT */
/*
 * Turns RTP packets into frames where they enter a pipeline. The packets of one sender that share a
 * timestamp are one frame, and skipped sequence numbers are lost packets.
 */
#ifndef INTERPRET_GST_RTP_H
#define INTERPRET_GST_RTP_H

#include "interpret/gst/exit.h"

/* Parse @head, the first bytes of a buffer, as an RTP header. */
void gst_rtp_parse(struct gst_packet *packet, const uint8_t *head);

/*
 * Any data can look like a packet, so decide whether @buffer, which leaves @pad, is one.
 * @expected says that the link's caps, or the element that it leads to, are those of RTP.
 */
void gst_rtp_classify(struct gst_topology *topology, struct gst_pad *pad, struct gst_buffer *buffer,
		      bool expected);

/* The buffer is a packet that the element got from outside. Gives a reference to its frame. */
struct gst_frame *gst_rtp_receive(const struct gst_exit *exit, struct gst_pad *input,
				  struct gst_origin origin);

/* The token of a packet's frame. The sender and the receiver both compute it, which links them. */
static inline int64_t gst_rtp_token(const struct gst_packet *packet)
{
	return (int64_t)((uint64_t)packet->ssrc << 32 | packet->timestamp);
}

/* The socket of @element has discarded @drops packets so far. */
void gst_rtp_note_socket(struct gst_topology *topology, struct gst_element *element,
			 uint32_t drops);

/* Count as lost the packets whose timeout has passed. */
void gst_rtp_advance(struct gst_topology *topology);

/* Settle and free the senders of @pad, because no more of their packets will come. */
void gst_rtp_flush(struct gst_topology *topology, struct gst_pad *pad);

#endif
