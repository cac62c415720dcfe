/* SPDX-License-Identifier: MIT */
/* What became of the latest packets of one RTP sender, by their sequence numbers. */
#ifndef INTERPRET_GST_SEQUENCE_H
#define INTERPRET_GST_SEQUENCE_H

#include <stdlib.h>

#include "model/event.h"

/* It divides 65,536, so a number has one slot however often it has wrapped. */
#define GST_SEQUENCE_WINDOW 8192

/* A number further ahead or behind means that the sender has started again (RFC 3550, A.1). */
#define GST_SEQUENCE_DROPOUT 3000

/* A slot holds an enum drop_cause, which is zero for a packet that arrived, and these flags. */
#define GST_SEQUENCE_MISSING 0x80 /* it has not arrived */
#define GST_SEQUENCE_AWAITED 0x40 /* it may still arrive, and is not counted as lost yet */

struct gst_sequence {
	unsigned int references;
	uint8_t slots[GST_SEQUENCE_WINDOW];
};

static inline uint8_t *gst_sequence_slot(struct gst_sequence *sequence, uint16_t number)
{
	return &sequence->slots[number % GST_SEQUENCE_WINDOW];
}

static inline enum drop_cause gst_sequence_cause(uint8_t slot)
{
	return slot & ~(GST_SEQUENCE_MISSING | GST_SEQUENCE_AWAITED);
}

/* How far @a is ahead of @b. */
static inline int gst_sequence_distance(uint16_t a, uint16_t b)
{
	return (int16_t)(a - b);
}

static inline void gst_sequence_put(struct gst_sequence *sequence)
{
	if (sequence && !--sequence->references)
		free(sequence);
}

#endif
