// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/transit.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

/* A demuxer that is analysing its input buffers five seconds of packets. */
#define MAX_PACKETS 512
#define MAX_PIPES 128

int transit_add(struct transit *transit, struct transit_packet packet)
{
	size_t at = transit->count % MAX_PACKETS;

	if (array_reserve(transit->ring, transit->capacity, at + 1))
		return -ENOMEM;
	transit->ring[at] = packet;
	if (++transit->count - transit->first > MAX_PACKETS) {
		transit->first++;
		transit->has_missed = true;
	}
	return 0;
}

static const struct transit_packet *transit_find(const struct transit *transit, uint32_t tail,
						 uint64_t *index)
{
	for (; *index < transit->count; ++*index)
		if (transit->ring[*index % MAX_PACKETS].tail == tail)
			return &transit->ring[(*index)++ % MAX_PACKETS];
	return NULL;
}

const struct transit_packet *transit_take(struct transit *transit, uint32_t tail, bool in_order)
{
	uint64_t next = transit->first;
	const struct transit_packet *packet = transit_find(transit, tail, &next);
	bool repeats = tail == transit->last_tail;

	transit->last_tail = tail;
	transit->has_missed |= !packet || next != transit->first + 1;
	if (!packet)
		return NULL;
	transit->first = next;
	if (in_order && !transit->has_missed)
		return packet;
	return repeats || transit_find(transit, tail, &next) ? NULL : packet;
}

void transit_release(struct transit *transit)
{
	free(transit->ring);
}

static uint64_t pipe_key(uint32_t pipe, uint16_t stream_index)
{
	return (uint64_t)pipe << 16 | stream_index;
}

/*
 * We do not see the end of a reader that is not FFmpeg, so all pipes are forgotten when the table
 * is full.
 */
struct transit *transit_of_pipe(struct table *pipes, uint32_t pipe, uint16_t stream_index)
{
	struct transit *transit = table_get(pipes, pipe_key(pipe, stream_index));

	if (transit)
		return transit;
	if (pipes->count == MAX_PIPES)
		transit_close_pipes(pipes);
	transit = calloc(1, sizeof(*transit));
	if (transit && !table_put(pipes, pipe_key(pipe, stream_index), transit))
		return transit;
	free(transit);
	return NULL;
}

void transit_close_pipe(struct table *pipes, uint32_t pipe, uint16_t stream_index)
{
	struct transit *transit = table_remove(pipes, pipe_key(pipe, stream_index));

	if (transit)
		transit_release(transit);
	free(transit);
}

void transit_close_pipes(struct table *pipes)
{
	struct transit *transit;

	table_for_each(pipes, transit)
		transit_release(transit);
	table_free_all(pipes);
}
