/* SPDX-License-Identifier: MIT */
/*
 * Video packets on their way to a demuxer, through a pipe or as RTP. Containers change how a packet
 * starts, and its time stamps, but not how it ends. So each is known by its last bytes.
 */
#ifndef INTERPRET_FFMPEG_TRANSIT_H
#define INTERPRET_FFMPEG_TRANSIT_H

#include "base/table.h"
#include "interpret/ffmpeg/handoff.h"

struct transit_packet {
	uint32_t tail;
	uint32_t stage; /* that wrote it to a pipe */
	struct frame_identity frame; /* which it was there */
	int64_t token; /* of RTP */
	int64_t time;
};

/* All zeroes is an empty one. */
struct transit {
	struct transit_packet *ring;
	size_t capacity;
	uint64_t first, count;
	uint32_t last_tail; /* of the latest packet that was asked for */
	bool has_holes; /* a packet has gone by that it does not know of */
};

/* Gives 0 or -ENOMEM. */
int transit_add(struct transit *transit, struct transit_packet packet);

/*
 * The packet that ends in @tail, or NULL; it is valid until the next is added. Packets that end
 * alike are told apart only if @in_order: the caller has asked for every one since the first.
 */
const struct transit_packet *transit_take(struct transit *transit, uint32_t tail, bool in_order);

void transit_release(struct transit *transit);

/* The one in @pipes for a stream of a pipe, which is added if it is new. NULL without memory. */
struct transit *transit_of_pipe(struct table *pipes, uint32_t pipe, uint16_t stream_index);

/* Its reader has gone. */
void transit_close_pipe(struct table *pipes, uint32_t pipe, uint16_t stream_index);
void transit_close_pipes(struct table *pipes);

#endif
