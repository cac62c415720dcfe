/* SPDX-License-Identifier: MIT */
/*
 * Matches the video packets that a demuxer reads to those that were sent to it, through a pipe or
 * as RTP. A container may change a packet's first bytes and its timestamps, but not its last bytes.
 * So a packet is recognised by those, which are its tail.
 */
#ifndef INTERPRET_FFMPEG_TRANSIT_H
#define INTERPRET_FFMPEG_TRANSIT_H

#include "base/table.h"
#include "interpret/ffmpeg/handoff.h"

struct transit_packet {
	uint32_t tail;
	uint32_t stage; /* the stage that wrote it to a pipe */
	struct frame_identity frame; /* its frame in that stage */
	int64_t token; /* for RTP: the SSRC and the timestamp */
	int64_t time;
};

/* All zeroes is an empty one. */
struct transit {
	struct transit_packet *ring;
	size_t capacity;
	uint64_t first, count;
	uint32_t last_tail; /* of the latest packet that was asked for */
	bool has_missed; /* some packet was missed on one side, so the order proves nothing */
};

/* Gives 0 or -ENOMEM. */
int transit_add(struct transit *transit, struct transit_packet packet);

/*
 * The packet that ends in @tail, or NULL; it is valid until the next is added. Packets that end
 * alike are told apart only if @in_order: the caller has asked for every one since the first.
 */
const struct transit_packet *transit_take(struct transit *transit, uint32_t tail, bool in_order);

void transit_release(struct transit *transit);

/* Find or add the transit in @pipes for one stream of a pipe. Returns NULL when out of memory. */
struct transit *transit_of_pipe(struct table *pipes, uint32_t pipe, uint16_t stream_index);

/* Free that transit, because its reader has gone. */
void transit_close_pipe(struct table *pipes, uint32_t pipe, uint16_t stream_index);
void transit_close_pipes(struct table *pipes);

#endif
