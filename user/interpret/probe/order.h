/* SPDX-License-Identifier: MIT */
/*
 * Pairs the two points of a probe that has no key: an end belongs to the stream's oldest frame, and
 * to one of its own thread before any other.
 *
 * After a frame is dropped, that would give each end to the frame before its own. So an end is in
 * doubt if the next frame fits the latency so far better than the oldest does. A real backlog looks
 * the same until it clears, so such ends wait a moment for that, and are otherwise not timed.
 */
#ifndef INTERPRET_PROBE_ORDER_H
#define INTERPRET_PROBE_ORDER_H

#include "model/event_queue.h"

#define ORDER_ADVICE                                                                           \
	"%s frames were not timed: with no key, a frame that was dropped cannot be told from " \
	"a backlog; give frame="

/* To start, set @event_queue and leave the rest zero. */
struct order {
	struct event_queue *event_queue;
	struct table streams; /* by stream */
	size_t open;
	uint64_t doubtful; /* ends that were left untimed because they were in doubt */
	/* The latest process to get its probes for the second point, and when. */
	uint32_t ends_process;
	int64_t ends_from;
};

/* A begin or an end, each with a key of its own. @lost counts the records that were lost so far. */
void order_take(struct order *order, const struct event *event, uint32_t process, uint32_t lost);

/* Give out the ends that have waited long enough by @now. */
void order_advance(struct order *order, int64_t now);

void order_release(struct order *order);

#endif
