// SPDX-License-Identifier: MIT
#include "interpret/frame_round.h"

/* More than it takes to store a picture, and less than any work on one that is worth a row. */
#define NO_WORK NS_PER_MS
/* A thread may lose its CPU while it stores a picture. Judge that against its last round's work. */
#define SMALL_PART 4
/* Well under the time after which an open frame would be taken for a stall. */
#define LONGEST_HOLD (100 * NS_PER_MS)

/* In such a stage only the frame's own time is unknown, and its path is still timed. */
static void end_send(struct event_queue *queue, struct event end, uint8_t flags)
{
	if (flags)
		event_queue_flag(queue, end.stage, STAGE_NET_LATENCY);
	end.flags = flags;
	event_queue_add(queue, end);
}

static void round_send(struct frame_round *round, struct event_queue *queue, uint8_t flags)
{
	for (; round->sent < round->count; round->sent++)
		end_send(queue, round->ends[round->sent], flags);
}

static void round_close(struct frame_round *round, struct event_queue *queue, uint8_t flags)
{
	round_send(round, queue, flags);
	round->count = round->sent = 0;
}

void frame_round_flush(struct frame_round *round, struct event_queue *queue)
{
	round_send(round, queue, EVENT_UNTIMED);
}

void frame_round_advance(struct frame_round *round, struct event_queue *queue, int64_t time)
{
	if (round->sent < round->count && round->ends[round->sent].time <= time - LONGEST_HOLD)
		frame_round_flush(round, queue);
}

void frame_round_take(struct frame_round *round, struct event_queue *queue, uint32_t stream)
{
	for (unsigned int i = 0; i < round->count; i++)
		if (round->ends[i].stream == stream)
			round_close(round, queue, 0);
	round->has_worked = round->has_gone_back = false;
}

void frame_round_put(struct frame_round *round, struct event_queue *queue, struct event end,
		     bool goes_on)
{
	bool ends = end.kind == EVENT_END, has_worked = round->has_worked || round->has_gone_back;
	bool is_shared =
		frame_round_is_shared(round) && (!ends || has_worked || end.work >= NO_WORK);

	if (ends && goes_on && !has_worked &&
	    end.work < MAX(NO_WORK, round->last_work / SMALL_PART)) {
		if (round->count == FRAME_ROUND_SIZE) {
			frame_round_flush(round, queue);
			round->sent = --round->count;
		}
		round->ends[round->count++] = end;
		return;
	}
	round_close(round, queue, is_shared ? EVENT_UNTIMED : 0);
	round->last_work = is_shared ? end.work : 0;
	round->has_gone_back = false;
	end_send(queue, end, is_shared && ends ? EVENT_UNTIMED : 0);
}
