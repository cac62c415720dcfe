// SPDX-License-Identifier: MIT
/* Bottlenecks, from threads whose every wait is known. */
#include "analysis/stage_divisions.h"
#include "scene.h"

static void camera(struct scene *scene, uint32_t thread, const char *name, double from, double to,
		   double period)
{
	scene->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scene_fact(scene, name, from, FACT_LIVE, 25000);
	LOOP(scene, thread, from, to, { name, period - 1, WAIT_CLOCK }, { name, 1, COMPUTE });
}

TEST_F(scene, a_stage_that_keeps_up_with_little_to_spare_is_none)
{
	camera(SCENE, 1, "cam", 0, 5000, 40);
	LINK(SCENE, "cam", "q", "detect");
	LOOP(SCENE, 2, 0, 5000, { "q", 3, WAIT_CONDITION, 1 }, { "detect", 37, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_screen_that_never_waits_for_a_frame_and_shows_them_all_is_none)
{
	camera(SCENE, 1, "cam", 0, 5000, 40);
	LINK(SCENE, "cam", "q", "screen");
	LOOP(SCENE, 2, 600, 5000, { "screen", 40, WAIT_DEVICE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_stage_that_is_faster_than_its_camera_and_catches_up_for_long_is_none)
{
	camera(SCENE, 1, "cam", 0, 6000, 40);
	LINK(SCENE, "cam", "q", "detect");
	LOOP(SCENE, 2, 1000, 6000, { "detect", 34, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_stage_that_catches_up_was_one_while_it_fell_behind)
{
	camera(SCENE, 1, "cam", 0, 10000, 40);
	LINK(SCENE, "cam", "q", "detect");
	LOOP(SCENE, 2, 0, 2500, { "detect", 80, COMPUTE });
	LOOP(SCENE, 2, 2500, 10000, { "detect", 35, COMPUTE });
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
}

TEST_F(scene, a_screen_that_is_a_tenth_slower_than_its_camera_is_one)
{
	camera(SCENE, 1, "cam", 0, 5000, 40);
	LINK(SCENE, "cam", "q", "screen");
	LOOP(SCENE, 2, 600, 5000, { "screen", 44, WAIT_DEVICE });
	EXPECT_VERDICT(SCENE, "screen blocked: screen");
}

TEST_F(scene, a_camera_that_blocks_until_its_next_frame_is_none)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scene_fact(SCENE, "cam", 0, FACT_LIVE, 25000);
	LINK(SCENE, "cam", "view");
	LOOP(SCENE, 1, 0, 5000, { "cam", 39, WAIT_DEVICE }, { "view", 1, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_capture_that_another_pipeline_feeds_waits_for_its_workers_and_not_for_input)
{
	uint32_t decode =
		names_stage(&SCENE->rig.names, "ffmpeg", "decode", "PROCESS", 0, DOMAIN_MEMORY);

	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	names_edge(&SCENE->rig.names, decode, scene_stage(SCENE, "capture"));
	LINK(SCENE, "capture", "infer");
	LOOP(SCENE, 1, 0, 5000, { "capture", 10, WAIT_CONDITION, 2 }, { "infer", 30, COMPUTE });
	LOOP(SCENE, 2, 0, 5000, { NULL, 10, COMPUTE }, { NULL, 30, WAIT_CONDITION, 1 });
	EXPECT_VERDICT(SCENE, "infer cpu: infer");
}

TEST_F(scene, the_largest_stage_of_a_thread_that_never_waits)
{
	LOOP(SCENE, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 25, COMPUTE },
	     { "write", 5, WAIT_FILE });
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
}

TEST_F(scene, a_stage_that_sleeps_on_its_device_is_blocked_and_busy)
{
	LOOP(SCENE, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 30, WAIT_DEVICE });
	EXPECT_VERDICT(SCENE, "detect blocked: detect");
	scene_stage(SCENE, "detect");
	EXPECT_TRUE(fabs(row(&SCENE->rig, NULL).capacity_fps - 1000.0 / 30) < 0.1);
}

TEST_F(scene, waiting_for_a_cpu_is_told_from_computing)
{
	LOOP(SCENE, 1, 0, 5000, { "detect", 20, COMPUTE }, { "detect", 20, QUEUE_FOR_CPU });
	EXPECT_VERDICT(SCENE, "detect cpu_wait: detect");
}

TEST_F(scene, a_sleep_that_is_long_for_want_of_a_cpu_is_not_blocking)
{
	LOOP(SCENE, 1, 0, 5000, { "detect", 20, WAIT_SLEEP });
	for (struct event *event = SCENE->events; event < SCENE->events + SCENE->count; event++)
		if (event->kind == EVENT_USAGE)
			event->cpu_wait = ns(0.8 * SAMPLE_MS);
	EXPECT_VERDICT(SCENE, "detect cpu_wait: detect");
}

TEST_F(scene, two_workers_at_one_lock_are_limited_by_it)
{
	LOOP(SCENE, 1, 0, 5000, { "detect", 16, WAIT_LOCK, 2 }, { "detect", 24, WAIT_SLEEP });
	LOOP(SCENE, 2, 20, 5000, { "detect", 16, WAIT_LOCK, 1 }, { "detect", 24, WAIT_SLEEP });
	EXPECT_VERDICT(SCENE, "detect lock: detect");
}

TEST_F(scene, a_stage_that_takes_a_second_a_frame_is_found_from_four_of_them)
{
	LOOP(SCENE, 1, 0, 4500, { "detect", 1000, COMPUTE });
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
}

TEST_F(scene, so_is_one_that_reports_its_work_only_when_a_frame_ends)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LOOP(SCENE, 1, 0, 5000, { "read", 1, COMPUTE }, { "filter", 1200, COMPUTE });
	for (struct event *event = SCENE->events; event < SCENE->events + SCENE->count; event++) {
		if (event->kind != EVENT_USAGE)
			continue;
		event->stage = scene_stage(SCENE, "filter");
		event->flags |= EVENT_PLACED;
	}
	EXPECT_VERDICT(SCENE, "filter cpu: filter");
}

TEST_F(scene, a_quota_is_told_from_other_work)
{
	SCENE->throttled = true;
	LOOP(SCENE, 1, 0, 5000, { "detect", 20, COMPUTE }, { "detect", 20, QUEUE_FOR_CPU });
	EXPECT_VERDICT(SCENE, "detect throttled: detect");
}

/* It keeps up for 4 s, and is too slow for the next 4. */
static void detect_slows_down(struct scene *scene, int what)
{
	LOOP(scene, 1, 0, 4000, { NULL, 15, WAIT_SLEEP }, { "detect", 25, what });
	LOOP(scene, 1, 4000, 8000, { "detect", 50, what });
}

static const char *first_text(const struct scene *scene)
{
	return scene->rig.summary.findings->text;
}

TEST_F(scene, a_cpu_that_is_throttled_meanwhile_is_the_cause)
{
	detect_slows_down(SCENE, COMPUTE);
	scene_gauge(SCENE, "throttling", "policy0 CPU frequency cut", 3500, 8000, 50);
	EXPECT_VERDICT(SCENE, "detect throttled: detect");
	EXPECT_TRUE(strstr(first_text(SCENE), "policy0 CPU frequency cut stood at 50%"));
}

TEST_F(scene, a_cpu_that_is_throttled_a_little_is_only_mentioned)
{
	detect_slows_down(SCENE, COMPUTE);
	scene_gauge(SCENE, "throttling", "policy0 CPU frequency cut", 0, 8000, 10);
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
	EXPECT_TRUE(strstr(first_text(SCENE), "stood at 10%"));
}

TEST_F(scene, throttling_at_another_time_is_left_out)
{
	detect_slows_down(SCENE, COMPUTE);
	scene_gauge(SCENE, "throttling", "policy0 CPU frequency cut", 0, 3000, 50);
	scene_gauge(SCENE, "throttling", "policy0 CPU frequency cut", 3000, 8000, 0);
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
	EXPECT_FALSE(strstr(first_text(SCENE), "throttled"));
}

TEST_F(scene, a_stage_that_waits_for_a_throttled_device_stays_blocked_and_names_it)
{
	detect_slows_down(SCENE, WAIT_DEVICE);
	scene_gauge(SCENE, "throttling", "npu frequency cut", 3500, 8000, 60);
	EXPECT_VERDICT(SCENE, "detect blocked: detect");
	EXPECT_TRUE(strstr(first_text(SCENE), "npu frequency cut stood at 60%"));
}

TEST_F(scene, a_fall_in_the_sampled_frequency_of_every_cluster_is_throttling)
{
	detect_slows_down(SCENE, COMPUTE);
	scene_gauge(SCENE, "frequency", "policy0 CPU", 0, 3500, 1800);
	scene_gauge(SCENE, "frequency", "policy0 CPU", 3500, 8000, 900);
	EXPECT_VERDICT(SCENE, "detect throttled: detect");
	EXPECT_TRUE(strstr(first_text(SCENE), "policy0 CPU ran 50% below"));
}

TEST_F(scene, a_cluster_that_idles_beside_one_at_full_speed_is_no_throttling)
{
	detect_slows_down(SCENE, COMPUTE);
	scene_gauge(SCENE, "frequency", "policy0 CPU", 0, 3500, 1800);
	scene_gauge(SCENE, "frequency", "policy0 CPU", 3500, 8000, 400);
	scene_gauge(SCENE, "frequency", "policy4 CPU", 0, 8000, 2400);
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
}

TEST_F(scene, a_short_run_that_has_its_waits_is_only_advised_to_be_longer)
{
	LOOP(SCENE, 1, 0, 300, { "detect", 20, WAIT_SLEEP });
	EXPECT_VERDICT(SCENE, "detect unknown: detect");
	EXPECT_FALSE(strstr(SCENE->rig.summary.findings->advice, "record --"));
	EXPECT_TRUE(strstr(SCENE->rig.summary.findings->advice, "a few seconds"));
}

TEST_F(scene, whoever_waits_for_another_stage_is_not_to_blame_and_not_busy)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "file", "net", "q", "join");
	LOOP(SCENE, 1, 0, 5000, { "file", 1, COMPUTE }, { "net", 49, WAIT_SLEEP });
	LOOP(SCENE, 2, 0, 5000, { "q", 49, WAIT_CONDITION, 1 }, { "tap", 1, COMPUTE });
	LOOP(SCENE, 3, 0, 5000, { "join", 48, WAIT_CONDITION, 2 }, { "join", 2, COMPUTE });
	EXPECT_VERDICT(SCENE, "net blocked: join q net");
	scene_stage(SCENE, "join");
	EXPECT_TRUE(fabs(row(&SCENE->rig, NULL).utilization - 2.0 / 50) < 0.015);
}

TEST_F(scene, a_caller_and_its_server_take_turns_and_the_server_is_the_limit)
{
	LOOP(SCENE, 1, 0, 5000, { "track", 5, COMPUTE }, { "track", 45, WAIT_SOCKET, 2 });
	LOOP(SCENE, 2, 0, 5000, { NULL, 5, WAIT_SOCKET, 1 }, { "detect", 45, COMPUTE });
	EXPECT_VERDICT(SCENE, "detect cpu: track detect");
	scene_stage(SCENE, "track");
	EXPECT_TRUE(fabs(row(&SCENE->rig, NULL).utilization - 5.0 / 50) < 0.015);
	EXPECT_TRUE(fabs(row(&SCENE->rig, NULL).latency - 50) < 0.01);
}

TEST_F(scene, a_wait_for_the_stages_own_workers_is_its_work)
{
	LOOP(SCENE, 1, 0, 5000, { "read", 2, COMPUTE }, { "encode", 38, WAIT_CONDITION, 2 });
	LOOP(SCENE, 2, 0, 5000, { NULL, 2, WAIT_CONDITION, 1 }, { NULL, 38, COMPUTE });
	EXPECT_VERDICT(SCENE, "encode cpu: encode");
	scene_stage(SCENE, "encode");
	EXPECT_TRUE(row(&SCENE->rig, NULL).utilization > 0.94);
}

TEST_F(scene, stages_that_wait_for_one_thread_share_it)
{
	LOOP(SCENE, 1, 0, 5000, { "left", 40, WAIT_SEMAPHORE, 9 });
	use_stream(&SCENE->rig, "till");
	LOOP(SCENE, 2, 0, 5000, { "right", 40, WAIT_SEMAPHORE, 9 });
	LOOP(SCENE, 9, 0, 5000, { NULL, 20, WAIT_DEVICE });
	EXPECT_VERDICT(SCENE, "left shared: left right");
}

TEST_F(scene, a_lock_that_another_thread_keeps)
{
	LOOP(SCENE, 1, 0, 5000, { "draw", 35, WAIT_LOCK, 9 }, { "draw", 5, COMPUTE });
	EXPECT_VERDICT(SCENE, "draw lock: draw");
}

TEST_F(scene, pythons_global_lock)
{
	LOOP(SCENE, 1, 0, 5000, { "post", 35, WAIT_GIL, 9 }, { "post", 5, COMPUTE });
	EXPECT_VERDICT(SCENE, "post gil: post");
}

TEST_F(scene, an_empty_pool_is_the_fault_of_whoever_keeps_its_buffers)
{
	camera(SCENE, 1, "cam", 0, 5000, 40);
	LINK(SCENE, "cam", "q", "convert", "program");
	LOOP(SCENE, 2, 0, 5000, { "convert", 99, WAIT_POOL, 9 }, { "convert", 1, COMPUTE });
	EXPECT_VERDICT(SCENE, "program pool: convert program");
}

TEST_F(scene, a_source_that_gives_less_than_it_declares_for_a_part_of_the_run)
{
	camera(SCENE, 1, "cam", 0, 3000, 40);
	camera(SCENE, 1, "cam", 3000, 7000, 100);
	EXPECT_VERDICT(SCENE, "cam source: cam");
	EXPECT_TIMES(SCENE, 3000, 7000);
}

TEST_F(scene, a_slow_stream_holds_up_those_that_take_turns_with_it)
{
	camera(SCENE, 1, "a", 0, 5000, 40);
	for (int time = 0; time < 5000; time += 80)
		scene_frame(SCENE, 1, "qa", EVENT_DROP, time, time, 0);
	LINK(SCENE, "a", "qa", "turns");
	LINK(SCENE, "b", "turns");
	LOOP(SCENE, 2, 0, 5000, { "qa", 0.1, COMPUTE }, { "turns", 79.9, WAIT_CONDITION, 3 });
	use_stream(&SCENE->rig, "till");
	LOOP(SCENE, 3, 0, 5000, { "b", 79, WAIT_CLOCK }, { "turns", 1, COMPUTE });
	EXPECT_VERDICT(SCENE, "b holds_up: turns b");
	EXPECT_STREQ("till", SCENE->rig.summary.findings->stream);
}

TEST_F(scene, a_stage_that_only_keeps_up_because_late_frames_are_skipped)
{
	camera(SCENE, 1, "cam", 0, 5000, 40);
	LINK(SCENE, "cam", "q", "dec", "slow");
	use_stage(&SCENE->rig, "dec", STAGE_SHEDS);
	LOOP(SCENE, 2, 0, 5000, { "q", 19, WAIT_CONDITION, 1 }, { "dec", 1, COMPUTE },
	     { "slow", 60, COMPUTE });
	for (int time = 0; time < 5000; time += 80)
		scene_frame(SCENE, 2, "dec", EVENT_DROP, time, -time - 1, CAUSE_LATE);
	EXPECT_VERDICT(SCENE, "slow cpu: slow");
}

TEST_F(scene, working_off_a_backlog_for_a_moment_is_none)
{
	LOOP(SCENE, 1, 0, 2700, { "detect", 30, COMPUTE });
	LOOP(SCENE, 1, 2700, 16000, { NULL, 10, WAIT_SLEEP }, { "detect", 30, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_hiccup_is_none)
{
	LOOP(SCENE, 1, 0, 3000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENE, 1, 3000, 4000, { "detect", 50, COMPUTE });
	LOOP(SCENE, 1, 4000, 8000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, five_bad_seconds_in_twenty_minutes_keep_their_times)
{
	LOOP(SCENE, 1, 0, 300000, { NULL, 90, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENE, 1, 300000, 305000, { "detect", 125, WAIT_DEVICE });
	LOOP(SCENE, 1, 305000, 1200000, { NULL, 90, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	EXPECT_VERDICT(SCENE, "detect blocked: detect");
	EXPECT_TIMES(SCENE, 300000, 305000);
}

TEST_F(scene, a_thread_that_always_computes_needs_no_waits_to_show_it)
{
	SCENE->unwatched = true;
	LOOP(SCENE, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 30, COMPUTE });
	EXPECT_VERDICT(SCENE, "detect cpu: detect");
}

TEST_F(scene, without_waits_a_busy_stage_that_does_not_compute_has_no_known_cause)
{
	SCENE->unwatched = true;
	LOOP(SCENE, 1, 0, 5000, { "decode", 10, COMPUTE }, { "detect", 30, WAIT_DEVICE });
	EXPECT_VERDICT(SCENE, "detect unknown: detect");
}

TEST_F(scene, a_stages_time_divides_as_it_was_spent)
{
	struct division divisions[1] = { 0 };
	const double *parts = divisions->parts;
	struct graph graph;
	double covered;

	LOOP(SCENE, 1, 0, 8000, { "detect", 10, COMPUTE }, { "detect", 5, QUEUE_FOR_CPU },
	     { "detect", 20, WAIT_DEVICE }, { "detect", 15, WAIT_LOCK, 9 },
	     { NULL, 50, WAIT_SLEEP });
	scene_play(SCENE);
	ASSERT_EQ(0, graph_build(&graph, SCENE->rig.profile));
	ASSERT_EQ(0, divisions_find(SCENE->rig.profile, &graph,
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
