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
	int joined; /* the time in ms before which nothing is seen */
	int pause_from, pause_until; /* the frames between these never begin */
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
	order_note_unseen(&self->order, self->joined * MS);
	for (int now = self->joined + 1; now < 3 * FRAMES * PERIOD; now++) {
		struct event event = { .time = now * MS, .key = now / PERIOD - 1, .thread = 1 };

		if (now % PERIOD == 0 && now <= FRAMES * PERIOD &&
		    (event.key < self->pause_from || event.key >= self->pause_until))
			order_take(&self->order, &event, 1, 0);
		event = (struct event){
			.time = now * MS, .key = -1, .thread = end_thread, .kind = EVENT_END
		};
		for (int i = 0; i < FRAMES; i++)
			if (self->ends[i] == now)
				order_take(&self->order, &event, 1, 0);
	}
	order_advance(&self->order, INT64_MAX);
	for (const struct event *event = self->event_queue.events;
	     event < self->event_queue.events + self->event_queue.count; event++) {
		bool timed = event->kind == EVENT_END && !(event->flags & EVENT_UNTIMED);

		/* An end that was given to no frame has no key. */
		timed &= event->key >= 0;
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

TEST_F(order, frames_that_were_under_way_at_the_start_give_no_other_a_false_time)
{
	each_takes(self, 65);
	self->joined = 210;
	play(self, 2);
	EXPECT_EQ(self->timed, 0);
	EXPECT_GE(self->untimed, FRAMES - 10);
	EXPECT_EQ(self->dropped, 0);
}

TEST_F(order, nor_do_they_on_a_thread_that_submits_ahead)
{
	each_takes(self, 45);
	self->joined = 210;
	play(self, 1);
	EXPECT_EQ(self->timed, 0);
	EXPECT_EQ(self->dropped, 0);
}

TEST_F(order, frames_are_timed_once_the_stream_has_stood_empty_for_a_second)
{
	each_takes(self, 65);
	self->joined = 210;
	self->pause_from = 40;
	self->pause_until = 100;
	memset(&self->ends[40], 0, 60 * sizeof(*self->ends));
	play(self, 2);
	EXPECT_EQ(self->timed, 100);
	EXPECT_EQ(self->wrong, 0);
}

TEST_F(order, serial_frames_are_timed_from_the_start_and_one_that_never_ends_is_dropped)
{
	each_takes(self, 15);
	self->ends[100] = 0;
	self->joined = 210;
	self->order.serial = true;
	play(self, 2);
	EXPECT_EQ(self->timed, FRAMES - 11);
	EXPECT_EQ(self->dropped, 1);
	EXPECT_EQ(self->wrong, 0);
}

TEST_F(order, serial_frames_that_began_before_their_ends_had_a_probe_are_not_dropped)
{
	each_takes(self, 15);
	memset(self->ends, 0, 5 * sizeof(*self->ends));
	self->order.serial = true;
	play(self, 2);
	EXPECT_EQ(self->timed, FRAMES - 5);
	EXPECT_EQ(self->dropped, 0);
}

TEST_HARNESS_MAIN
