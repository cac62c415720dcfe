/* SPDX-License-Identifier: MIT */
/*
 * Pairs the two points of a probe that has no key: an end belongs to the stream's oldest frame, and
 * to one of its own thread before any other.
 *
 * After a frame is dropped, that would give each end to the frame before its own. So an end is in
 * doubt if the next frame fits the latency so far better than the oldest does. A real backlog looks
 * the same until it clears, so such ends wait a moment for that, and are otherwise not timed.
 *
 * Frames whose begins went unseen shift the pairs in the same way, and nothing shows how many there
 * are. So after such a time, a stream is not timed until it has been seen to stand empty.
 */
#ifndef INTERPRET_PROBE_ORDER_H
#define INTERPRET_PROBE_ORDER_H

#include "model/event_queue.h"

#define ORDER_ADVICE                                                                        \
	"%s frames were not timed: with no key, they cannot be told from frames that were " \
	"dropped, or that began unseen; give frame=, or serial if only one is ever under way"

/* After a silence this long, no frame that began unseen is taken to be under way any more. */
#define ORDER_SILENCE NS_PER_S

/* To start, set @event_queue and leave the rest zero. */
struct order {
	struct event_queue *event_queue;
	struct table streams; /* by stream */
	size_t open;
	uint64_t doubtful; /* ends that were left untimed because they were in doubt */
	/* The latest process to get its probes for the second point, and when. */
	uint32_t ends_process;
	int64_t ends_from;
	bool serial; /* a stream never has more than one frame between the points */
	uint32_t lost; /* as of the latest event */
	int64_t unseen_until; /* the latest time at which a frame may have begun unseen, or zero */
};

/* A begin or an end, each with a key of its own. @lost counts the records that were lost so far. */
void order_take(struct order *order, const struct event *event, uint32_t process, uint32_t lost);

/* Frames may have begun unseen before @time. */
void order_note_unseen(struct order *order, int64_t time);

/* The same if the count of @lost records, as of a hit at @time, has changed. */
void order_note_lost(struct order *order, int64_t time, uint32_t lost);

/* Give out the ends that have waited long enough by @now. */
void order_advance(struct order *order, int64_t now);

void order_release(struct order *order);

#endif
