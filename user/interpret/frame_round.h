/* SPDX-License-Identifier: MIT */
/*
 * A loop may read several cameras first, and then work on all their frames. Its time in the stage
 * `program` then follows the last frame, and nothing tells how much of it was for which. So the
 * frames of such a round are counted, and their work adds to the busy time, but they are not timed.
 *
 * A frame is set aside if the thread goes on to another camera having done next to nothing with it.
 * Its end is kept back until the round shows whether the thread did the work later, or skipped it.
 */
#ifndef INTERPRET_FRAME_ROUND_H
#define INTERPRET_FRAME_ROUND_H

#include "model/event_queue.h"

#define FRAME_ROUND_SIZE 32

/* One thread's. All zeroes is an empty one. */
struct frame_round {
	struct event ends[FRAME_ROUND_SIZE]; /* of the frames that are set aside */
	unsigned int count;
	unsigned int sent; /* how many of them have been reported */
	int64_t last_work; /* that of the previous round, if it was for several frames */
	/* These two are about the thread's present frame, and are for the caller to set. */
	bool has_worked; /* the thread has called another stage, or handed a frame on */
	bool has_gone_back; /* it has been seen to work on another camera's frame meanwhile */
};

/* Whether the thread may be working on another frame than the one that it took last. */
static inline bool frame_round_is_shared(const struct frame_round *round)
{
	return round->count || round->has_gone_back;
}

/* The thread has taken a frame of @stream. If it has set one of those aside, that was skipped. */
void frame_round_take(struct frame_round *round, struct event_queue *queue, uint32_t stream);

/* Report @end, which closes its present frame. With @goes_on it turns to another camera. */
void frame_round_put(struct frame_round *round, struct event_queue *queue, struct event end,
		     bool goes_on);

/* Report the frames that are set aside, or only do so if that was long before @time. */
void frame_round_advance(struct frame_round *round, struct event_queue *queue, int64_t time);
void frame_round_flush(struct frame_round *round, struct event_queue *queue);

#endif
