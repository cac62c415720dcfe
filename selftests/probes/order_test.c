// SPDX-License-Identifier: MIT
/* Two points with no key. Frames come every 20 ms. */
#include "interpret/probe/order.h"
#include "kselftest_harness.h"

#define MS NS_PER_MS
#define PERIOD 20
#define FRAMES 200

FIXTURE(order)
{
	struct names names;
	struct event_queue event_queue;
	struct order order;
	int ends[FRAMES]; /* when each frame ends, in ms, or zero if it is dropped */
	int timed, untimed, dropped, wrong;
};

FIXTURE_SETUP(order)
{
	self->event_queue.names = &self->names;
	self->order.event_queue = &self->event_queue;
	event_queue_stage(&self->event_queue, "probes", "npu", "PROCESS", 0);
}

FIXTURE_TEARDOWN(order)
{
	order_release(&self->order);
	event_queue_release(&self->event_queue);
	names_release(&self->names);
}

/* Frames begin on thread 1. A timed end is wrong unless it is that of the frame it was given to. */
static void play(FIXTURE_DATA(order) * self, uint32_t end_thread)
{
	for (int now = 1; now < 3 * FRAMES * PERIOD; now++) {
		struct event event = { .time = now * MS, .key = now / PERIOD - 1, .thread = 1 };

		if (now % PERIOD == 0 && now <= FRAMES * PERIOD)
			order_take(&self->order, &event, 1, 0);
		event = (struct event){ .time = now * MS, .thread = end_thread, .kind = EVENT_END };
		for (int i = 0; i < FRAMES; i++)
			if (self->ends[i] == now)
				order_take(&self->order, &event, 1, 0);
	}
	order_advance(&self->order, INT64_MAX);
	for (const struct event *event = self->event_queue.events;
	     event < self->event_queue.events + self->event_queue.count; event++) {
		bool timed = event->kind == EVENT_END && !(event->flags & EVENT_UNTIMED);

		self->timed += timed;
		self->untimed += event->kind == EVENT_END && !timed;
		self->dropped += event->kind == EVENT_DROP;
		self->wrong += timed && self->ends[event->key] * MS != event->time;
		self->wrong += event->kind == EVENT_DROP && self->ends[event->key];
	}
}

static void each_takes(FIXTURE_DATA(order) * self, int latency)
{
	for (int i = 0; i < FRAMES; i++)
		self->ends[i] = (i + 1) * PERIOD + latency;
}

TEST_F(order, frames_that_overlap_are_all_timed)
{
	each_takes(self, 65);
	play(self, 2);
	EXPECT_EQ(self->timed, FRAMES);
	EXPECT_EQ(self->wrong, 0);
}

TEST_F(order, a_backlog_that_clears_is_timed)
{
	each_takes(self, 5);
	for (int i = 50; i < 60; i++)
		self->ends[i] = 60 * PERIOD + i - 45;
	play(self, 2);
	EXPECT_EQ(self->timed, FRAMES);
	EXPECT_EQ(self->wrong, 0);
}

TEST_F(order, a_backlog_that_grows_slowly_is_timed)
{
	for (int i = 0; i < FRAMES; i++)
		self->ends[i] = PERIOD + (i + 1) * 25;
	play(self, 2);
	EXPECT_EQ(self->timed, FRAMES);
	EXPECT_EQ(self->wrong, 0);
}

TEST_F(order, after_a_drop_between_threads_no_frame_gets_the_end_of_another)
{
	each_takes(self, 45);
	self->ends[100] = 0;
	play(self, 2);
	EXPECT_EQ(self->timed, 100);
	EXPECT_EQ(self->order.doubtful, 99);
	EXPECT_EQ(self->wrong, 0);
	EXPECT_TRUE(self->names.stages[0].flags & STAGE_HIDES_DROPS);
}

TEST_F(order, a_thread_that_begins_again_without_ending_has_dropped_a_frame)
{
	each_takes(self, 5);
	for (int i = 5; i < FRAMES; i += 10)
		self->ends[i] = 0;
	play(self, 1);
	EXPECT_EQ(self->dropped, 20);
	EXPECT_GE(self->timed, FRAMES - 21);
	EXPECT_EQ(self->wrong, 0);
}

TEST_F(order, a_thread_that_turns_to_batches_drops_nothing)
{
	each_takes(self, 5);
	for (int i = 100; i < FRAMES; i += 2)
		self->ends[i] += PERIOD - 1;
	play(self, 1);
	EXPECT_EQ(self->dropped, 0);
	EXPECT_GE(self->timed, FRAMES - 2);
	EXPECT_EQ(self->wrong, 0);
}

TEST_HARNESS_MAIN
