// SPDX-License-Identifier: MIT
/* Each rule of docs/reference/figures.md, on the smallest input that shows it. */
#include "profile/harness.h"

FIXTURE(rules)
{
	struct harness harness;
};

FIXTURE_SETUP(rules)
{
	harness_open(&self->harness, WINDOW_ALL);
	use_stage(&self->harness, "detect", 0);
}

FIXTURE_TEARDOWN(rules)
{
	harness_close(&self->harness);
}

#define HARNESS (&self->harness)
#define ROW row(HARNESS, NULL)

/* So many frames of 1 ms each, from 10 ms on. */
static void overtake(struct harness *harness, int count)
{
	for (int i = 0; i < count; i++)
		frame(harness, 100 + i, 10 + i, 11 + i);
}

TEST_F(rules, figures_of_two_overlapping_frames)
{
	begin(HARNESS, 1, 50);
	begin(HARNESS, 2, 100);
	end(HARNESS, 1, 200);
	end(HARNESS, 2, 300);
	frame(HARNESS, 3, 500, 550);
	EXPECT_EQ(3, ROW.counter);
	EXPECT_NEAR(400.0 / 3, ROW.latency);
	EXPECT_NEAR(50, ROW.minimum_latency);
	EXPECT_NEAR(200, ROW.maximum_latency);
	EXPECT_NEAR(2 / 0.35, ROW.fps);
	EXPECT_NEAR(3 / 0.3, ROW.capacity_fps);
	EXPECT_NEAR(0.6, ROW.utilization);
	EXPECT_NEAR(250, ROW.longest_stall);
	EXPECT_EQ(6, HARNESS->summary.events);
}

TEST_F(rules, a_figure_without_data_is_not_a_number)
{
	EXPECT_TRUE(isnan(ROW.latency) && isnan(ROW.p50_latency) && isnan(ROW.utilization));
	frame(HARNESS, 1, 5, 5);
	EXPECT_NEAR(0, ROW.latency);
	EXPECT_TRUE(isnan(ROW.fps) && isnan(ROW.capacity_fps) && isnan(ROW.longest_stall));
}

TEST_F(rules, an_end_closes_the_oldest_frame_with_its_key)
{
	begin(HARNESS, INT64_MIN, 0);
	begin(HARNESS, INT64_MIN, 10);
	end(HARNESS, INT64_MIN, 30);
	EXPECT_NEAR(30, ROW.latency);
	EXPECT_EQ(1, ROW.ongoing);
}

TEST_F(rules, a_second_begin_of_a_reused_key_drops_the_first)
{
	use_stage(HARNESS, "detect", STAGE_REUSED_KEYS);
	begin(HARNESS, 1, 0);
	frame(HARNESS, 1, 10, 30);
	EXPECT_NEAR(20, ROW.latency);
	EXPECT_EQ(1, ROW.dropped);
	EXPECT_EQ(0, ROW.ongoing);
}

TEST_F(rules, a_drop_counts_whether_or_not_the_frame_was_open)
{
	begin(HARNESS, 1, 0);
	put(HARNESS, EVENT_DROP, 1, 1, 0);
	put(HARNESS, EVENT_DROP, 2, 2, 0);
	EXPECT_EQ(2, ROW.dropped);
	EXPECT_EQ(2, ROW.counter);
	EXPECT_EQ(0, ROW.ongoing);
}

TEST_F(rules, sixteen_overtakers_leave_a_frame_ongoing_and_the_seventeenth_drops_it)
{
	begin(HARNESS, 1, 0);
	overtake(HARNESS, 16);
	use_stream(HARNESS, "yard");
	frame(HARNESS, 7, 30, 31);
	EXPECT_EQ(1, ROW.ongoing);
	use_stream(HARNESS, "door");
	put(HARNESS, EVENT_SPAN, 7, 41, 1);
	EXPECT_EQ(0, ROW.ongoing);
	EXPECT_EQ(1, ROW.dropped);
}

TEST_F(rules, a_frame_that_was_taken_for_dropped_and_ends_is_late)
{
	begin(HARNESS, 1, 0);
	overtake(HARNESS, 500);
	end(HARNESS, 1, 900);
	EXPECT_EQ(0, ROW.dropped);
	EXPECT_EQ(1, ROW.late);
	EXPECT_EQ(501, ROW.counter);
	EXPECT_NEAR(900, ROW.maximum_latency);
	EXPECT_NEAR(1, ROW.utilization);
}

TEST_F(rules, a_frame_that_was_taken_for_dropped_is_not_dropped_twice)
{
	begin(HARNESS, 1, 0);
	overtake(HARNESS, 17);
	put(HARNESS, EVENT_DROP, 1, 50, 0);
	EXPECT_EQ(1, ROW.dropped);
}

TEST_F(rules, an_end_with_no_begin_has_no_latency_and_no_busy_time)
{
	end(HARNESS, 1, 5);
	frame(HARNESS, 2, 10, 20);
	EXPECT_EQ(2, ROW.completed);
	EXPECT_EQ(1, ROW.unmatched);
	EXPECT_NEAR(10, ROW.minimum_latency);
	EXPECT_NEAR(100, ROW.capacity_fps);
}

TEST_F(rules, frames_open_across_a_gap_are_unknown_and_never_dropped)
{
	begin(HARNESS, 1, 0);
	gap(HARNESS, DOMAIN_MEMORY, 9, 1, 5);
	begin(HARNESS, 2, 4);
	begin(HARNESS, 3, 6);
	EXPECT_EQ(2, ROW.unknown);
	EXPECT_EQ(1, ROW.ongoing);
	overtake(HARNESS, 17);
	EXPECT_EQ(2, ROW.unknown);
	EXPECT_EQ(1, ROW.dropped);
	EXPECT_EQ(9, HARNESS->summary.lost_events);
	end(HARNESS, 1, 100);
	EXPECT_EQ(1, ROW.unknown);
	EXPECT_EQ(0, ROW.late);
}

TEST_F(rules, a_gap_on_another_route_casts_no_doubt)
{
	begin(HARNESS, 1, 0);
	gap(HARNESS, DOMAIN_MODULE, 9, 1, 5);
	EXPECT_EQ(1, ROW.ongoing);
}

TEST_F(rules, reused_keys_give_no_latency_and_no_drop_across_a_gap)
{
	use_stage(HARNESS, "detect", STAGE_REUSED_KEYS);
	begin(HARNESS, 1, 0);
	begin(HARNESS, 2, 0);
	gap(HARNESS, DOMAIN_ALL, 4, 1, 5);
	end(HARNESS, 1, 50);
	begin(HARNESS, 2, 60);
	EXPECT_EQ(1, ROW.completed);
	EXPECT_TRUE(isnan(ROW.latency));
	EXPECT_EQ(1, ROW.unknown);
	EXPECT_EQ(0, ROW.dropped);
}

TEST_F(rules, a_key_of_a_later_opening_gives_no_latency_across_a_gap)
{
	begin(HARNESS, 0, 0);
	gap(HARNESS, DOMAIN_ALL, 3, 1, 5);
	HARNESS->opening++;
	end(HARNESS, 0, 5000);
	EXPECT_EQ(1, ROW.completed);
	EXPECT_TRUE(isnan(ROW.latency));
	EXPECT_EQ(0, ROW.dropped);
}

TEST_F(rules, a_closed_stream_drops_its_frames_and_keeps_its_row)
{
	begin(HARNESS, 1, 0);
	begin(HARNESS, 2, 0);
	put(HARNESS, EVENT_CLOSE, 0, 5, 0);
	EXPECT_EQ(2, row(HARNESS, "door").dropped);
	end(HARNESS, 2, 6);
	EXPECT_EQ(1, row(HARNESS, "door").late);

	HARNESS->opening++;
	end(HARNESS, 1, 10);
	EXPECT_EQ(1, row(HARNESS, "door").unmatched);
	EXPECT_EQ(1, row(HARNESS, "door").dropped);
}

TEST_F(rules, two_openings_of_a_name_neither_overtake_nor_close_each_other)
{
	begin(HARNESS, 1, 0);
	HARNESS->opening++;
	overtake(HARNESS, 40);
	put(HARNESS, EVENT_CLOSE, 0, 60, 0);
	EXPECT_EQ(1, ROW.ongoing);
	end(HARNESS, 1, 70);
	EXPECT_NEAR(70, ROW.maximum_latency);
	EXPECT_EQ(0, ROW.late);
}

TEST_F(rules, a_stage_that_leaks_frames_has_them_evicted_as_unknown_and_harms_no_other)
{
	uint32_t healthy = HARNESS->stage, leaky = use_stage(HARNESS, "leak", 0);

	HARNESS->stage = healthy;
	begin(HARNESS, 1, 0);
	HARNESS->stage = leaky;
	for (int i = 0; i < 500000; i++)
		begin(HARNESS, i, 1);
	EXPECT_EQ(500000, ROW.unknown + ROW.ongoing);
	EXPECT_LT(ROW.ongoing, 200000);
	EXPECT_EQ(0, ROW.dropped);
	HARNESS->stage = healthy;
	EXPECT_EQ(1, ROW.ongoing);
}

TEST_F(rules, drops_stay_counted_when_too_many_to_wait_for)
{
	for (int i = 0; i < 100000; i++) {
		begin(HARNESS, 2 * i, i);
		frame(HARNESS, 2 * i + 1, i + 0.25, i + 0.5);
	}
	EXPECT_EQ(100000 - 16, ROW.dropped);
	EXPECT_NEAR(4000, ROW.capacity_fps);
}

TEST_F(rules, a_streams_figures_are_its_own_and_a_batch_is_busy_once)
{
	begin(HARNESS, 1, 0);
	use_stream(HARNESS, "yard");
	frame(HARNESS, 1, 30, 38);
	use_stream(HARNESS, "door");
	end(HARNESS, 1, 38);
	EXPECT_NEAR(1 / 0.008, row(HARNESS, "yard").capacity_fps);
	EXPECT_NEAR(1 / 0.038, row(HARNESS, "door").capacity_fps);
	EXPECT_NEAR(2 / 0.038, ROW.capacity_fps);
}

TEST_F(rules, working_time_takes_the_place_of_the_union)
{
	use_stage(HARNESS, "detect", STAGE_OWN_TIME | STAGE_TRACKED);
	begin(HARNESS, 1, 0);
	put(HARNESS, EVENT_WORK, 0, 50, 15);
	put(HARNESS, EVENT_END, 1, 100, 10);
	EXPECT_NEAR(100, ROW.latency);
	EXPECT_NEAR(0.25, ROW.utilization);
	EXPECT_NEAR(40, ROW.capacity_fps);
}

TEST_F(rules, spans_in_any_order_give_the_same_figures)
{
	for (int i = 0; i < 1000; i++)
		put(HARNESS, EVENT_SPAN, i, 10 * (i * 373 % 1000) + 4, 4);
	EXPECT_NEAR(100, ROW.fps);
	EXPECT_NEAR(250, ROW.capacity_fps);
	EXPECT_NEAR(10, ROW.longest_stall);
	EXPECT_EQ(2000, HARNESS->summary.events);
}

/* Spans of 4 ms every 10 ms, with a pause of a second after the 100th. */
static void put_long_history(struct harness *harness)
{
	for (int i = 0; i < 30000; i++)
		put(harness, EVENT_SPAN, i, 10 * i + 4 + (i >= 100) * 1000, 4);
}

TEST_F(rules, a_span_too_late_to_place_keeps_the_figures_that_it_cannot_spoil)
{
	put_long_history(HARNESS);
	put(HARNESS, EVENT_SPAN, -1, 5009, 4);
	EXPECT_NEAR(1010, ROW.longest_stall);
	EXPECT_TRUE(fabs(ROW.capacity_fps - 250) < 0.01);
}

TEST_F(rules, a_span_that_covers_a_third_of_a_long_history_keeps_the_busy_time)
{
	put_long_history(HARNESS);
	put(HARNESS, EVENT_SPAN, -1, 301000, 100000);
	/* 20,000 spans of 4 ms lie before it. */
	EXPECT_TRUE(fabs(ROW.capacity_fps * (80 + 100) / 30001 - 1) < 0.001);
}

TEST_F(rules, a_row_that_comes_after_hundreds_of_others_still_has_a_history)
{
	for (int stream = 0; stream <= 300; stream++) {
		char name[16];

		snprintf(name, sizeof(name), "cam%d", stream);
		use_stream(HARNESS, name);
		for (int i = 0; i < 5000; i++)
			put(HARNESS, EVENT_SPAN, i, 50000 * stream + 10 * i + 4,
			    i % 100 == 99 ? 204 : 4);
	}
	/* Each second has 79 short spans and a long one that covers the other 20. */
	EXPECT_NEAR(100 / (79 * 0.004 + 0.204), row(HARNESS, "cam300").capacity_fps);
}

TEST_F(rules, spans_too_late_to_place_give_no_figure_rather_than_a_wrong_one)
{
	put_long_history(HARNESS);
	for (int i = 0; i < 5000; i++)
		put(HARNESS, EVENT_SPAN, -1 - i, 10 * i + 9, 4);
	EXPECT_EQ(35000, ROW.completed);
	EXPECT_NEAR(4, ROW.latency);
	EXPECT_TRUE(isnan(ROW.longest_stall));
	EXPECT_TRUE(isnan(ROW.capacity_fps));
	EXPECT_TRUE(isnan(ROW.utilization));
}

TEST_F(rules, a_window_pairs_first_and_then_selects_by_the_end)
{
	harness_close(HARNESS);
	harness_open(HARNESS, (struct window){ ns(100), ns(200) });
	use_stage(HARNESS, "detect", 0);
	begin(HARNESS, 1, 10);
	frame(HARNESS, 2, 20, 100);
	begin(HARNESS, 3, 150);
	end(HARNESS, 1, 200);
	end(HARNESS, 3, 201);
	frame(HARNESS, 4, 210, 220);
	EXPECT_EQ(1, ROW.completed);
	EXPECT_NEAR(190, ROW.latency);
	EXPECT_EQ(1, ROW.ongoing);
}

TEST_F(rules, modules_stand_in_the_order_of_flow_and_overall_apart)
{
	static const char *const modules[] = { "decode", "detect", "encode" };
	const struct pipeline_summary *shop;

	/* Joining a running pipeline, we first see its last stage. */
	use_stage(HARNESS, "encode", 0);
	frame(HARNESS, 0, 0, 1);
	use_process(HARNESS, NULL, "OVERALL", 0);
	frame(HARNESS, 0, 0, 1);
	for (int i = 0; i < 3; i++) {
		use_stage(HARNESS, modules[i], 0);
		frame(HARNESS, 1, 10 + i, 11 + i);
	}
	shop = pipeline(HARNESS);
	ASSERT_EQ(3, shop->module_count);
	for (int i = 0; i < 3; i++)
		EXPECT_STREQ(modules[i], shop->modules[i].name);
	EXPECT_EQ(1, shop->overall->figures.completed);
}

/* A decoder works all the time until an encoder starts, and then they take turns. */
TEST(stages_on_one_thread_are_together_no_busier_than_it)
{
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	harness.thread = 1;
	for (int i = 0; i < 100; i++) {
		use_stage(&harness, i >= 80 && i % 2 ? "encode" : "decode", STAGE_OWN_TIME);
		begin(&harness, i, 10 * i);
		put(&harness, EVENT_END, i, 10 * i + 10, 10);
	}
	EXPECT_NEAR(0.1, row(&harness, NULL).utilization);
	use_stage(&harness, "decode", 0);
	EXPECT_NEAR(0.9, row(&harness, NULL).utilization);
	harness_close(&harness);
}

TEST_HARNESS_MAIN
