// SPDX-License-Identifier: MIT
/* Bottlenecks, from threads whose every wait is known. */
#include "analysis/stage_divisions.h"
#include "scenario.h"

static void camera(struct scenario *scenario, uint32_t thread, const char *name, double from,
		   double to, double period)
{
	scenario->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scenario_fact(scenario, name, from, FACT_LIVE, 25000);
	LOOP(scenario, thread, from, to, { name, period - 1, WAIT_CLOCK }, { name, 1, COMPUTE });
}

TEST_F(scenario, a_stage_that_keeps_up_with_little_to_spare_is_none)
{
	camera(SCENARIO, 1, "cam", 0, 5000, 40);
	LINK(SCENARIO, "cam", "q", "detect");
	LOOP(SCENARIO, 2, 0, 5000, { "q", 3, WAIT_CONDITION, 1 }, { "detect", 37, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_screen_that_never_waits_for_a_frame_and_shows_them_all_is_none)
{
	camera(SCENARIO, 1, "cam", 0, 5000, 40);
	LINK(SCENARIO, "cam", "q", "screen");
	LOOP(SCENARIO, 2, 600, 5000, { "screen", 40, WAIT_DEVICE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_stage_that_is_faster_than_its_camera_and_catches_up_for_long_is_none)
{
	camera(SCENARIO, 1, "cam", 0, 6000, 40);
	LINK(SCENARIO, "cam", "q", "detect");
	LOOP(SCENARIO, 2, 1000, 6000, { "detect", 34, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_stage_that_catches_up_was_one_while_it_fell_behind)
{
	camera(SCENARIO, 1, "cam", 0, 10000, 40);
	LINK(SCENARIO, "cam", "q", "detect");
	LOOP(SCENARIO, 2, 0, 2500, { "detect", 80, COMPUTE });
	LOOP(SCENARIO, 2, 2500, 10000, { "detect", 35, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
}

TEST_F(scenario, a_screen_that_is_a_tenth_slower_than_its_camera_is_one)
{
	camera(SCENARIO, 1, "cam", 0, 5000, 40);
	LINK(SCENARIO, "cam", "q", "screen");
	LOOP(SCENARIO, 2, 600, 5000, { "screen", 44, WAIT_DEVICE });
	EXPECT_VERDICT(SCENARIO, "screen blocked: screen");
}

TEST_F(scenario, a_camera_that_blocks_until_its_next_frame_is_none)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scenario_fact(SCENARIO, "cam", 0, FACT_LIVE, 25000);
	LINK(SCENARIO, "cam", "view");
	LOOP(SCENARIO, 1, 0, 5000, { "cam", 39, WAIT_DEVICE }, { "view", 1, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_capture_that_another_pipeline_feeds_waits_for_its_workers_and_not_for_input)
{
	uint32_t decode = names_stage(&SCENARIO->harness.names, "ffmpeg", "decode", "PROCESS", 0,
				      DOMAIN_MEMORY);

	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	names_edge(&SCENARIO->harness.names, decode, scenario_stage(SCENARIO, "capture"));
	LINK(SCENARIO, "capture", "infer");
	LOOP(SCENARIO, 1, 0, 5000, { "capture", 10, WAIT_CONDITION, 2 }, { "infer", 30, COMPUTE });
	LOOP(SCENARIO, 2, 0, 5000, { NULL, 10, COMPUTE }, { NULL, 30, WAIT_CONDITION, 1 });
	EXPECT_VERDICT(SCENARIO, "infer cpu: infer");
}

TEST_F(scenario, the_largest_stage_of_a_thread_that_never_waits)
{
	LOOP(SCENARIO, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 25, COMPUTE },
	     { "write", 5, WAIT_FILE });
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
}

TEST_F(scenario, a_stage_that_sleeps_on_its_device_is_blocked_and_busy)
{
	LOOP(SCENARIO, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 30, WAIT_DEVICE });
	EXPECT_VERDICT(SCENARIO, "detect blocked: detect");
	scenario_stage(SCENARIO, "detect");
	EXPECT_TRUE(fabs(row(&SCENARIO->harness, NULL).capacity_fps - 1000.0 / 30) < 0.1);
}

TEST_F(scenario, waiting_for_a_cpu_is_told_from_computing)
{
	LOOP(SCENARIO, 1, 0, 5000, { "detect", 20, COMPUTE }, { "detect", 20, QUEUE_FOR_CPU });
	EXPECT_VERDICT(SCENARIO, "detect cpu_wait: detect");
}

TEST_F(scenario, a_sleep_that_is_long_for_want_of_a_cpu_is_not_blocking)
{
	LOOP(SCENARIO, 1, 0, 5000, { "detect", 20, WAIT_SLEEP });
	for (struct event *event = SCENARIO->events; event < SCENARIO->events + SCENARIO->count;
	     event++)
		if (event->kind == EVENT_USAGE)
			event->cpu_wait = ns(0.8 * SAMPLE_MS);
	EXPECT_VERDICT(SCENARIO, "detect cpu_wait: detect");
}

TEST_F(scenario, two_workers_at_one_lock_are_limited_by_it)
{
	LOOP(SCENARIO, 1, 0, 5000, { "detect", 16, WAIT_LOCK, 2 }, { "detect", 24, WAIT_SLEEP });
	LOOP(SCENARIO, 2, 20, 5000, { "detect", 16, WAIT_LOCK, 1 }, { "detect", 24, WAIT_SLEEP });
	EXPECT_VERDICT(SCENARIO, "detect lock: detect");
}

TEST_F(scenario, a_stage_that_takes_a_second_a_frame_is_found_from_four_of_them)
{
	LOOP(SCENARIO, 1, 0, 4500, { "detect", 1000, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
}

TEST_F(scenario, so_is_one_that_reports_its_work_only_when_a_frame_ends)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LOOP(SCENARIO, 1, 0, 5000, { "read", 1, COMPUTE }, { "filter", 1200, COMPUTE });
	for (struct event *event = SCENARIO->events; event < SCENARIO->events + SCENARIO->count;
	     event++) {
		if (event->kind != EVENT_USAGE)
			continue;
		event->stage = scenario_stage(SCENARIO, "filter");
		event->flags |= EVENT_PLACED;
	}
	EXPECT_VERDICT(SCENARIO, "filter cpu: filter");
}

TEST_F(scenario, a_quota_is_told_from_other_work)
{
	SCENARIO->throttled = true;
	LOOP(SCENARIO, 1, 0, 5000, { "detect", 20, COMPUTE }, { "detect", 20, QUEUE_FOR_CPU });
	EXPECT_VERDICT(SCENARIO, "detect throttled: detect");
}

/* It keeps up for 4 s, and is too slow for the next 4. */
static void detect_slows_down(struct scenario *scenario, int what)
{
	LOOP(scenario, 1, 0, 4000, { NULL, 15, WAIT_SLEEP }, { "detect", 25, what });
	LOOP(scenario, 1, 4000, 8000, { "detect", 50, what });
}

static const char *first_text(const struct scenario *scenario)
{
	return scenario->harness.summary.findings->text;
}

TEST_F(scenario, a_cpu_that_is_throttled_meanwhile_is_the_cause)
{
	detect_slows_down(SCENARIO, COMPUTE);
	scenario_gauge(SCENARIO, "throttling", "policy0 CPU frequency cut", 3500, 8000, 50);
	EXPECT_VERDICT(SCENARIO, "detect throttled: detect");
	EXPECT_TRUE(strstr(first_text(SCENARIO), "policy0 CPU frequency cut stood at 50%"));
}

TEST_F(scenario, a_cpu_that_is_throttled_a_little_is_only_mentioned)
{
	detect_slows_down(SCENARIO, COMPUTE);
	scenario_gauge(SCENARIO, "throttling", "policy0 CPU frequency cut", 0, 8000, 10);
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
	EXPECT_TRUE(strstr(first_text(SCENARIO), "stood at 10%"));
}

TEST_F(scenario, throttling_at_another_time_is_left_out)
{
	detect_slows_down(SCENARIO, COMPUTE);
	scenario_gauge(SCENARIO, "throttling", "policy0 CPU frequency cut", 0, 3000, 50);
	scenario_gauge(SCENARIO, "throttling", "policy0 CPU frequency cut", 3000, 8000, 0);
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
	EXPECT_FALSE(strstr(first_text(SCENARIO), "throttled"));
}

TEST_F(scenario, a_stage_that_waits_for_a_throttled_device_stays_blocked_and_names_it)
{
	detect_slows_down(SCENARIO, WAIT_DEVICE);
	scenario_gauge(SCENARIO, "throttling", "npu frequency cut", 3500, 8000, 60);
	EXPECT_VERDICT(SCENARIO, "detect blocked: detect");
	EXPECT_TRUE(strstr(first_text(SCENARIO), "npu frequency cut stood at 60%"));
}

TEST_F(scenario, a_fall_in_the_sampled_frequency_of_every_cluster_is_throttling)
{
	detect_slows_down(SCENARIO, COMPUTE);
	scenario_gauge(SCENARIO, "frequency", "policy0 CPU", 0, 3500, 1800);
	scenario_gauge(SCENARIO, "frequency", "policy0 CPU", 3500, 8000, 900);
	EXPECT_VERDICT(SCENARIO, "detect throttled: detect");
	EXPECT_TRUE(strstr(first_text(SCENARIO), "policy0 CPU ran 50% below"));
}

TEST_F(scenario, a_cluster_that_idles_beside_one_at_full_speed_is_no_throttling)
{
	detect_slows_down(SCENARIO, COMPUTE);
	scenario_gauge(SCENARIO, "frequency", "policy0 CPU", 0, 3500, 1800);
	scenario_gauge(SCENARIO, "frequency", "policy0 CPU", 3500, 8000, 400);
	scenario_gauge(SCENARIO, "frequency", "policy4 CPU", 0, 8000, 2400);
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
}

TEST_F(scenario, a_short_run_that_has_its_waits_is_only_advised_to_be_longer)
{
	LOOP(SCENARIO, 1, 0, 300, { "detect", 20, WAIT_SLEEP });
	EXPECT_VERDICT(SCENARIO, "detect unknown: detect");
	EXPECT_FALSE(strstr(SCENARIO->harness.summary.findings->advice, "record --"));
	EXPECT_TRUE(strstr(SCENARIO->harness.summary.findings->advice, "a few seconds"));
}

TEST_F(scenario, whoever_waits_for_another_stage_is_not_to_blame_and_not_busy)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "file", "net", "q", "join");
	LOOP(SCENARIO, 1, 0, 5000, { "file", 1, COMPUTE }, { "net", 49, WAIT_SLEEP });
	LOOP(SCENARIO, 2, 0, 5000, { "q", 49, WAIT_CONDITION, 1 }, { "tap", 1, COMPUTE });
	LOOP(SCENARIO, 3, 0, 5000, { "join", 48, WAIT_CONDITION, 2 }, { "join", 2, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "net blocked: join q net");
	scenario_stage(SCENARIO, "join");
	EXPECT_TRUE(fabs(row(&SCENARIO->harness, NULL).utilization - 2.0 / 50) < 0.015);
}

TEST_F(scenario, a_caller_and_its_server_take_turns_and_the_server_is_the_limit)
{
	LOOP(SCENARIO, 1, 0, 5000, { "track", 5, COMPUTE }, { "track", 45, WAIT_SOCKET, 2 });
	LOOP(SCENARIO, 2, 0, 5000, { NULL, 5, WAIT_SOCKET, 1 }, { "detect", 45, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "detect cpu: track detect");
	scenario_stage(SCENARIO, "track");
	EXPECT_TRUE(fabs(row(&SCENARIO->harness, NULL).utilization - 5.0 / 50) < 0.015);
	EXPECT_TRUE(fabs(row(&SCENARIO->harness, NULL).latency - 50) < 0.01);
}

TEST_F(scenario, a_wait_for_the_stages_own_workers_is_its_work)
{
	LOOP(SCENARIO, 1, 0, 5000, { "read", 2, COMPUTE }, { "encode", 38, WAIT_CONDITION, 2 });
	LOOP(SCENARIO, 2, 0, 5000, { NULL, 2, WAIT_CONDITION, 1 }, { NULL, 38, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "encode cpu: encode");
	scenario_stage(SCENARIO, "encode");
	EXPECT_TRUE(row(&SCENARIO->harness, NULL).utilization > 0.94);
}

TEST_F(scenario, stages_that_wait_for_one_thread_share_it)
{
	LOOP(SCENARIO, 1, 0, 5000, { "left", 40, WAIT_SEMAPHORE, 9 });
	use_stream(&SCENARIO->harness, "till");
	LOOP(SCENARIO, 2, 0, 5000, { "right", 40, WAIT_SEMAPHORE, 9 });
	LOOP(SCENARIO, 9, 0, 5000, { NULL, 20, WAIT_DEVICE });
	EXPECT_VERDICT(SCENARIO, "left shared: left right");
}

TEST_F(scenario, a_lock_that_another_thread_keeps)
{
	LOOP(SCENARIO, 1, 0, 5000, { "draw", 35, WAIT_LOCK, 9 }, { "draw", 5, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "draw lock: draw");
}

TEST_F(scenario, pythons_global_lock)
{
	LOOP(SCENARIO, 1, 0, 5000, { "post", 35, WAIT_GIL, 9 }, { "post", 5, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "post gil: post");
}

TEST_F(scenario, an_empty_pool_is_the_fault_of_whoever_keeps_its_buffers)
{
	camera(SCENARIO, 1, "cam", 0, 5000, 40);
	LINK(SCENARIO, "cam", "q", "convert", "program");
	LOOP(SCENARIO, 2, 0, 5000, { "convert", 99, WAIT_POOL, 9 }, { "convert", 1, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "program pool: convert program");
}

TEST_F(scenario, a_source_that_gives_less_than_it_declares_for_a_part_of_the_run)
{
	camera(SCENARIO, 1, "cam", 0, 3000, 40);
	camera(SCENARIO, 1, "cam", 3000, 7000, 100);
	EXPECT_VERDICT(SCENARIO, "cam source: cam");
	EXPECT_TIMES(SCENARIO, 3000, 7000);
}

TEST_F(scenario, a_slow_stream_holds_up_those_that_take_turns_with_it)
{
	camera(SCENARIO, 1, "a", 0, 5000, 40);
	for (int time = 0; time < 5000; time += 80)
		scenario_frame(SCENARIO, 1, "qa", EVENT_DROP, time, time, 0);
	LINK(SCENARIO, "a", "qa", "turns");
	LINK(SCENARIO, "b", "turns");
	LOOP(SCENARIO, 2, 0, 5000, { "qa", 0.1, COMPUTE }, { "turns", 79.9, WAIT_CONDITION, 3 });
	use_stream(&SCENARIO->harness, "till");
	LOOP(SCENARIO, 3, 0, 5000, { "b", 79, WAIT_CLOCK }, { "turns", 1, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "b holds_up: turns b");
	EXPECT_STREQ("till", SCENARIO->harness.summary.findings->stream);
}

TEST_F(scenario, a_stage_that_only_keeps_up_because_late_frames_are_skipped)
{
	camera(SCENARIO, 1, "cam", 0, 5000, 40);
	LINK(SCENARIO, "cam", "q", "dec", "slow");
	use_stage(&SCENARIO->harness, "dec", STAGE_SHEDS);
	LOOP(SCENARIO, 2, 0, 5000, { "q", 19, WAIT_CONDITION, 1 }, { "dec", 1, COMPUTE },
	     { "slow", 60, COMPUTE });
	for (int time = 0; time < 5000; time += 80)
		scenario_frame(SCENARIO, 2, "dec", EVENT_DROP, time, -time - 1, CAUSE_LATE);
	EXPECT_VERDICT(SCENARIO, "slow cpu: slow");
}

TEST_F(scenario, working_off_a_backlog_for_a_moment_is_none)
{
	LOOP(SCENARIO, 1, 0, 2700, { "detect", 30, COMPUTE });
	LOOP(SCENARIO, 1, 2700, 16000, { NULL, 10, WAIT_SLEEP }, { "detect", 30, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_hiccup_is_none)
{
	LOOP(SCENARIO, 1, 0, 3000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENARIO, 1, 3000, 4000, { "detect", 50, COMPUTE });
	LOOP(SCENARIO, 1, 4000, 8000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, five_bad_seconds_in_twenty_minutes_keep_their_times)
{
	LOOP(SCENARIO, 1, 0, 300000, { NULL, 90, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENARIO, 1, 300000, 305000, { "detect", 125, WAIT_DEVICE });
	LOOP(SCENARIO, 1, 305000, 1200000, { NULL, 90, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "detect blocked: detect");
	EXPECT_TIMES(SCENARIO, 300000, 305000);
}

TEST_F(scenario, a_thread_that_always_computes_needs_no_waits_to_show_it)
{
	SCENARIO->unwatched = true;
	LOOP(SCENARIO, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 30, COMPUTE });
	EXPECT_VERDICT(SCENARIO, "detect cpu: detect");
}

TEST_F(scenario, without_waits_a_busy_stage_that_does_not_compute_has_no_known_cause)
{
	SCENARIO->unwatched = true;
	LOOP(SCENARIO, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 30, WAIT_DEVICE });
	EXPECT_VERDICT(SCENARIO, "detect unknown: detect");
}

TEST_F(scenario, a_stages_time_divides_as_it_was_spent)
{
	struct division divisions[1] = { 0 };
	const double *parts = divisions->parts;
	struct graph graph;
	double covered;

	LOOP(SCENARIO, 1, 0, 8000, { "detect", 10, COMPUTE }, { "detect", 5, QUEUE_FOR_CPU },
	     { "detect", 20, WAIT_DEVICE }, { "detect", 15, WAIT_LOCK, 9 },
	     { NULL, 50, WAIT_SLEEP });
	scenario_play(SCENARIO);
	ASSERT_EQ(0, graph_build(&graph, SCENARIO->harness.profile));
	ASSERT_EQ(0, divisions_find(SCENARIO->harness.profile, &graph,
				    (struct window){ ns(START + 2000), ns(START + 6000) },
				    divisions, &covered));
	graph_release(&graph);
	EXPECT_NEAR(ns(4000), covered);
	EXPECT_TRUE(fabs(parts[PART_CPU] / covered - 0.10) < 0.01);
	EXPECT_TRUE(fabs(parts[PART_CPU_WAIT] / covered - 0.05) < 0.01);
	EXPECT_TRUE(fabs(parts[PART_BLOCKED] / covered - 0.20) < 0.01);
	EXPECT_TRUE(fabs(parts[PART_LOCK] / covered - 0.15) < 0.01);
}

TEST_HARNESS_MAIN
