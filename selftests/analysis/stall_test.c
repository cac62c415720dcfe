// SPDX-License-Identifier: MIT
/* Stalls, and where their chains of waits end. */
#include "scene.h"

#define STEP(...) ((struct step){ __VA_ARGS__ })

/* cam on thread 1, and behind a queue dec and view on thread 2. */
static void camera_runs(struct scene *scene, double from, double to)
{
	scene->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scene_fact(scene, "cam", from, FACT_LIVE, 0);
	LINK(scene, "cam", "q", "dec", "view");
	LOOP(scene, 1, from, to, { "cam", 40, WAIT_CLOCK });
	LOOP(scene, 2, from, to, { "q", 30, WAIT_CONDITION, 1 }, { "dec", 9, COMPUTE },
	     { "view", 1, COMPUTE });
}

static void camera_rests(struct scene *scene, double from, double to)
{
	scene_stay(scene, 1, from, to, false, STEP("cam", 0, WAIT_SOCKET));
	scene_stay(scene, 2, from, to, false, STEP("q", 0, WAIT_CONDITION));
}

TEST_F(scene, an_element_that_never_returns_and_not_the_source_that_it_blocks)
{
	camera_runs(SCENE, 0, 2000);
	scene_stay(SCENE, 2, 2000, 5000, true, STEP("dec", 0, WAIT_DEVICE));
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("q", 0, WAIT_CONDITION));
	EXPECT_VERDICT(SCENE, "dec hung: view dec");
	EXPECT_TIMES(SCENE, 2000, 5000);
}

TEST_F(scene, a_stage_that_spins)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "decode", 5, COMPUTE },
	     { "detect", 5, COMPUTE });
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("decode", 0, COMPUTE));
	EXPECT_VERDICT(SCENE, "decode hung: detect decode");
}

TEST_F(scene, a_stage_that_hardly_gets_a_cpu_has_not_hung)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "decode", 5, COMPUTE },
	     { "detect", 5, COMPUTE });
	scene_stay(SCENE, 1, 2000, 4000, true, STEP("decode", 5, QUEUE_FOR_CPU));
	EXPECT_VERDICT(SCENE, "decode cpu_wait: detect decode");
	EXPECT_EQ(FINDING_BOTTLENECK, SCENE->rig.summary.findings->kind);
}

TEST_F(scene, a_slow_stage_that_then_loses_its_cpu_has_not_hung)
{
	LOOP(SCENE, 1, 0, 8000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENE, 1, 8000, 9000, { "detect", 100, COMPUTE }, { "detect", 900, QUEUE_FOR_CPU });
	scene_stay(SCENE, 1, 9000, 11000, true, STEP("detect", 20, QUEUE_FOR_CPU));
	EXPECT_VERDICT(SCENE, "detect cpu_wait: detect");
}

TEST_F(scene, a_stage_whose_worker_hardly_gets_a_cpu_has_not_hung)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "encode", 10, WAIT_CONDITION, 9 });
	LOOP(SCENE, 1, 2000, 3500, { "encode", 1500, WAIT_CONDITION, 9 });
	scene_stay(SCENE, 9, 2000, 3500, false, STEP(NULL, 5, QUEUE_FOR_CPU));
	LOOP(SCENE, 1, 3500, 9000, { NULL, 30, WAIT_SLEEP }, { "encode", 10, WAIT_CONDITION, 9 });
	EXPECT_VERDICT(SCENE, "encode cpu_wait: encode");
}

TEST_F(scene, a_stage_that_spins_on_a_busy_machine_has_hung)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "decode", 5, COMPUTE },
	     { "detect", 5, COMPUTE });
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("decode", 50, QUEUE_FOR_CPU));
	EXPECT_VERDICT(SCENE, "decode hung: detect decode");
}

TEST_F(scene, a_stage_that_now_takes_over_ten_periods_for_every_frame_is_slow)
{
	LOOP(SCENE, 1, 0, 20000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENE, 1, 20000, 25000, { "detect", 700, WAIT_DEVICE });
	EXPECT_VERDICT(SCENE, "detect blocked: detect");
}

TEST_F(scene, a_source_that_stops_and_comes_back)
{
	camera_runs(SCENE, 0, 2000);
	camera_rests(SCENE, 2000, 3000);
	camera_runs(SCENE, 3000, 6000);
	EXPECT_VERDICT(SCENE, "cam starved: view dec q cam");
	EXPECT_TIMES(SCENE, 2000, 3000);
}

/* It has frames from 100 ms on. The program opens another camera, and asks for them at 5 s. */
TEST_F(scene, a_source_that_keeps_its_frames_until_the_first_read_is_not_starved)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scene_fact(SCENE, NULL, 0, FACT_STARTED, 0);
	scene_frame(SCENE, 1, "cam", EVENT_BEGIN, 100, -1, 0);
	scene_fact(SCENE, "cam", 1000, FACT_PROBING, ns(1000));
	scene_frame(SCENE, 1, "cam", EVENT_END, 5000, -1, 1);
	camera_runs(SCENE, 5000, 8000);
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_source_that_stops_after_its_probing_is_starved)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scene_fact(SCENE, "cam", 1000, FACT_PROBING, ns(1000));
	camera_runs(SCENE, 1000, 2000);
	camera_rests(SCENE, 2000, 3000);
	camera_runs(SCENE, 3000, 6000);
	EXPECT_VERDICT(SCENE, "cam starved: view dec q cam");
}

TEST_F(scene, a_gap_of_under_ten_periods_is_none)
{
	camera_runs(SCENE, 0, 2000);
	camera_runs(SCENE, 2320, 6000);
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_trace_that_never_tells_of_pauses_has_no_starved_source)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	SCENE->unwatched = true;
	LINK(SCENE, "cam", "view");
	LOOP(SCENE, 1, 0, 2000, { "cam", 39, WAIT_CLOCK }, { "view", 1, COMPUTE });
	LOOP(SCENE, 1, 4000, 6000, { "cam", 39, WAIT_CLOCK }, { "view", 1, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_pause_is_none)
{
	scene_fact(SCENE, NULL, 0, FACT_STARTED, 0);
	camera_runs(SCENE, 0, 2000);
	scene_fact(SCENE, NULL, 2010, FACT_PAUSED, 0);
	camera_rests(SCENE, 2000, 6000);
	scene_fact(SCENE, NULL, 6000, FACT_STARTED, 0);
	camera_runs(SCENE, 6000, 8000);
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, the_end_of_the_stream_is_none)
{
	camera_runs(SCENE, 0, 2000);
	scene_fact(SCENE, "view", 2010, FACT_DRAINED, 0);
	camera_rests(SCENE, 2000, 6000);
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_stream_that_a_demuxer_gives_to_nothing_owes_no_frames)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "file", "demux", "view");
	scene_fact(SCENE, NULL, 0, FACT_STARTED, 0);
	scene_fact(SCENE, "demux", 0, FACT_DEAD_END, 0);
	LOOP(SCENE, 1, 0, 6000, { "file", 1, COMPUTE }, { "demux", 1, COMPUTE },
	     { "view", 38, WAIT_CLOCK });
	use_stream(&SCENE->rig, "sound");
	LOOP(SCENE, 2, 0, 2000, { "file", 19, WAIT_CLOCK }, { "demux", 1, COMPUTE });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_time_whose_events_were_lost_is_none)
{
	camera_runs(SCENE, 0, 2000);
	scene_add(SCENE, 2010,
		  (struct event){ .until = ns(START + 5000),
				  .lost = 9,
				  .domain = DOMAIN_MEMORY,
				  .kind = EVENT_GAP });
	camera_runs(SCENE, 5000, 8000);
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_branch_that_hangs_stops_the_other_through_the_tee)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "cam", "tee", "view");
	LINK(SCENE, "tee", "q", "disk");
	LOOP(SCENE, 1, 0, 2000, { "cam", 38, WAIT_CLOCK }, { "tee", 1, COMPUTE },
	     { "view", 1, COMPUTE });
	LOOP(SCENE, 2, 0, 2000, { "q", 39, WAIT_CONDITION, 1 }, { "disk", 1, WAIT_FILE });
	scene_stay(SCENE, 2, 2000, 5000, true, STEP("disk", 0, WAIT_FILE));
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("q", 0, WAIT_CONDITION));
	EXPECT_VERDICT(SCENE, "disk hung: view tee cam q disk");
}

TEST_F(scene, a_full_sink_leads_to_the_thread_that_has_stopped_taking_its_frames)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "cam", "tee", "view");
	LINK(SCENE, "tee", "sink", "program");
	LOOP(SCENE, 1, 0, 2000, { "cam", 37, WAIT_CLOCK }, { "tee", 1, COMPUTE },
	     { "view", 1, COMPUTE }, { "sink", 1, COMPUTE });
	LOOP(SCENE, 2, 0, 2000, { NULL, 39, WAIT_CONDITION, 1 }, { "program", 1, COMPUTE });
	scene_stay(SCENE, 2, 2000, 5000, true, STEP("program", 0, WAIT_SOCKET));
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("sink", 0, WAIT_CONDITION));
	ASSERT_EQ(1, scene_play(SCENE));
	EXPECT_STREQ("program", SCENE->rig.summary.findings->place.module);
}

TEST_F(scene, a_muxer_only_waits_for_the_input_that_is_silent)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "cam", "mux", "file");
	LINK(SCENE, "mic", "mux");
	scene_fact(SCENE, NULL, 0, FACT_STARTED, 0);
	LOOP(SCENE, 1, 0, 2000, { "cam", 40, WAIT_CLOCK });
	LOOP(SCENE, 3, 0, 2000, { "mux", 39, WAIT_CONDITION, 1 }, { "file", 1, COMPUTE });
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("mux", 0, WAIT_CONDITION));
	scene_stay(SCENE, 3, 2000, 5000, false, STEP("mux", 0, WAIT_CONDITION));
	use_stream(&SCENE->rig, "sound");
	LOOP(SCENE, 2, 0, 2000, { "mic", 20, WAIT_DEVICE });
	scene_stay(SCENE, 2, 2000, 5000, false, STEP("mic", 0, WAIT_DEVICE));
	EXPECT_VERDICT(SCENE, "mic starved: file mux mic");
}

TEST_F(scene, two_threads_that_each_hold_the_others_lock)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 2));
	use_stream(&SCENE->rig, "till");
	LOOP(SCENE, 2, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "save", 10, COMPUTE });
	scene_stay(SCENE, 2, 2000, 5000, true, STEP("save", 0, WAIT_LOCK, 1));
	ASSERT_EQ(1, scene_play(SCENE));
	EXPECT_STREQ("deadlock", SCENE->rig.summary.findings->cause);
	EXPECT_EQ(2, SCENE->rig.summary.findings->chain_length);
}

TEST_F(scene, a_circle_of_locks_may_pass_through_a_thread_that_has_no_stage)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 9));
	scene_stay(SCENE, 9, 0, 2000, false, STEP(NULL, 0, WAIT_POLL));
	scene_stay(SCENE, 9, 2000, 5000, false, STEP(NULL, 0, WAIT_LOCK, 1));
	EXPECT_VERDICT(SCENE, "draw deadlock: draw");
}

/* Two threads are stuck at different locks that record no holder. */
static void threads_suspect_each_other(struct scene *scene)
{
	scene->wait_flags = EVENT_SUSPECTED;
	LOOP(scene, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scene_stay(scene, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 2));
	use_stream(&scene->rig, "till");
	LOOP(scene, 2, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "save", 10, COMPUTE });
	scene_stay(scene, 2, 2000, 5000, true, STEP("save", 0, WAIT_LOCK, 1));
	scene->wait_flags = 0;
}

TEST_F(scene, locks_without_holders_are_a_deadlock_if_nothing_else_has_hung)
{
	threads_suspect_each_other(SCENE);
	ASSERT_EQ(1, scene_play(SCENE));
	EXPECT_STREQ("deadlock", SCENE->rig.summary.findings->cause);
	EXPECT_TRUE(strstr(SCENE->rig.summary.findings->text, "do not record their holders"));
}

TEST_F(scene, locks_without_holders_lead_to_a_stage_that_has_hung)
{
	threads_suspect_each_other(SCENE);
	use_stream(&SCENE->rig, "yard");
	scene_stay(SCENE, 3, 2000, 5000, true, STEP("upload", 0, WAIT_DEVICE));
	ASSERT_EQ(1, scene_play(SCENE));
	EXPECT_STREQ("hung", SCENE->rig.summary.findings->cause);
	EXPECT_STREQ("upload", SCENE->rig.summary.findings->place.module);
}

TEST_F(scene, a_stage_that_takes_frames_and_never_gives_one_is_not_healthy)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "cam", "store");
	scene_fact(SCENE, "cam", 0, FACT_LIVE, 25000);
	LOOP(SCENE, 1, 0, 4000, { "cam", 40, WAIT_CLOCK });
	for (int time = 40; time < 4000; time += 40)
		scene_frame(SCENE, 1, "store", EVENT_BEGIN, time, time, 0);
	EXPECT_EQ(0, scene_play(SCENE));
	EXPECT_EQ(FINDING_UNKNOWN, SCENE->rig.summary.findings->kind);
	EXPECT_TRUE(strstr(SCENE->rig.summary.findings->text, "has 99 inside"));
}

TEST_F(scene, a_lock_leads_to_the_stage_in_which_its_holder_hangs)
{
	LOOP(SCENE, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scene_stay(SCENE, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 2));
	use_stream(&SCENE->rig, "till");
	scene_stay(SCENE, 2, 2000, 5000, true, STEP("save", 0, WAIT_FILE));
	EXPECT_VERDICT(SCENE, "save hung: draw save");
}

TEST_F(scene, a_sink_that_waits_for_preroll_leads_to_the_stage_that_passes_nothing_on)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "cam", "q", "view");
	LINK(SCENE, "cam", "gate");
	LOOP(SCENE, 1, 0, 4000, { "cam", 40, WAIT_CLOCK });
	LOOP(SCENE, 2, 0, 40, { "q", 40, WAIT_CONDITION, 1 });
	scene_stay(SCENE, 2, 40, 4000, true, STEP("view", 0, WAIT_PREROLL));
	for (int time = 40; time < 4000; time += 40)
		scene_frame(SCENE, 1, "gate", EVENT_DROP, time, time, CAUSE_PROGRAM);
	EXPECT_VERDICT(SCENE, "gate preroll: view gate");
}

TEST_F(scene, a_thread_that_keeps_losing_a_busy_lock_has_not_hung)
{
	LOOP(SCENE, 1, 0, 5000, { "draw", 10, COMPUTE }, { NULL, 30, WAIT_SLEEP });
	use_stream(&SCENE->rig, "till");
	LOOP(SCENE, 2, 0, 2000, { "draw", 10, COMPUTE }, { NULL, 30, WAIT_SLEEP });
	LOOP(SCENE, 2, 2000, 2600, { "draw", 600, WAIT_LOCK, 1 });
	LOOP(SCENE, 2, 2600, 5000, { "draw", 10, COMPUTE }, { NULL, 30, WAIT_SLEEP });
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, a_stage_that_discards_all_it_gets_is_none)
{
	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENE, "cam", "gate");
	LOOP(SCENE, 1, 0, 4000, { "cam", 40, WAIT_CLOCK });
	for (int time = 40; time < 4000; time += 40)
		scene_frame(SCENE, 1, "gate", EVENT_DROP, time, time, CAUSE_PROGRAM);
	EXPECT_EQ(0, scene_play(SCENE));
}

TEST_F(scene, without_waits_a_call_that_lasts_throughout_has_hung)
{
	for (int key = 0; key < 100; key++) {
		double time = key * 40 + (key > 50 ? 2000 : 0);

		scene_frame(SCENE, 1, "decode", EVENT_BEGIN, time, key, 0);
		time += key == 50 ? 2000 : 0;
		scene_frame(SCENE, 1, "decode", EVENT_END, time + 5, key, 0);
		scene_frame(SCENE, 1, "detect", EVENT_BEGIN, time + 5, key, 0);
		scene_frame(SCENE, 1, "detect", EVENT_END, time + 10, key, 0);
	}
	EXPECT_VERDICT(SCENE, "decode hung: detect decode");
}

TEST_HARNESS_MAIN
