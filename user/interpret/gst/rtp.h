/* SPDX-License-Identifier: MIT */
/*
 * RTP where it enters a pipeline. The packets of one sender with one timestamp are a frame, and the
 * holes in their sequence numbers are losses.
 */
#ifndef INTERPRET_GST_RTP_H
#define INTERPRET_GST_RTP_H

#include "interpret/gst/exit.h"

/* Read the head that @buffer was reported with. */
void gst_rtp_parse(struct gst_buffer *buffer, const uint8_t *head);

/*
 * Any data can look like a packet, so decide whether @buffer, which leaves @pad, is one.
 * @expected says that the link's caps, or the element that it leads to, are those of RTP.
 */
void gst_rtp_classify(struct gst_topology *topology, struct gst_pad *pad, struct gst_buffer *buffer,
		      bool expected);

/* The buffer is a packet that the element got from outside. Gives a reference to its frame. */
struct gst_frame *gst_rtp_receive(const struct gst_exit *exit, struct gst_pad *input,
				  struct gst_birth birth);

/* What a packet's sender and its receiver both know its frame by. */
static inline int64_t gst_rtp_token(const struct gst_packet *packet)
{
	return (int64_t)((uint64_t)packet->ssrc << 32 | packet->timestamp);
}

/* The socket of @element, or with NULL all those of @process, have discarded @drops so far. */
void gst_rtp_note_socket(struct gst_topology *topology, struct gst_element *element,
			 uint32_t process, uint32_t drops);

/* Count the packets that have been missing for long enough. */
void gst_rtp_advance(struct gst_topology *topology);

/* No more will come from the senders that @pad has had so far. */
void gst_rtp_flush(struct gst_topology *topology, struct gst_pad *pad);

#endif
