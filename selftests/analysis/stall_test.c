// SPDX-License-Identifier: MIT
/* Stalls, and where their chains of waits end. */
#include "scenario.h"

#define STEP(...) ((struct step){ __VA_ARGS__ })

/* cam on thread 1, and behind a queue dec and view on thread 2. */
static void camera_runs(struct scenario *scenario, double from, double to)
{
	scenario->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scenario_fact(scenario, "cam", from, FACT_LIVE, 0);
	LINK(scenario, "cam", "q", "dec", "view");
	LOOP(scenario, 1, from, to, { "cam", 40, WAIT_CLOCK });
	LOOP(scenario, 2, from, to, { "q", 30, WAIT_CONDITION, 1 }, { "dec", 9, COMPUTE },
	     { "view", 1, COMPUTE });
}

static void camera_rests(struct scenario *scenario, double from, double to)
{
	scenario_stay(scenario, 1, from, to, false, STEP("cam", 0, WAIT_SOCKET));
	scenario_stay(scenario, 2, from, to, false, STEP("q", 0, WAIT_CONDITION));
}

TEST_F(scenario, an_element_that_never_returns_and_not_the_source_that_it_blocks)
{
	camera_runs(SCENARIO, 0, 2000);
	scenario_stay(SCENARIO, 2, 2000, 5000, true, STEP("dec", 0, WAIT_DEVICE));
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("q", 0, WAIT_CONDITION));
	EXPECT_VERDICT(SCENARIO, "dec hung: view dec");
	EXPECT_TIMES(SCENARIO, 2000, 5000);
}

TEST_F(scenario, a_stage_that_spins)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "decode", 5, COMPUTE },
	     { "detect", 5, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("decode", 0, COMPUTE));
	EXPECT_VERDICT(SCENARIO, "decode hung: detect decode");
}

TEST_F(scenario, a_stage_that_hardly_gets_a_cpu_has_not_hung)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "decode", 5, COMPUTE },
	     { "detect", 5, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 4000, true, STEP("decode", 5, QUEUE_FOR_CPU));
	EXPECT_VERDICT(SCENARIO, "decode cpu_wait: detect decode");
	EXPECT_EQ(FINDING_BOTTLENECK, SCENARIO->harness.summary.findings->kind);
}

TEST_F(scenario, a_slow_stage_that_then_loses_its_cpu_has_not_hung)
{
	LOOP(SCENARIO, 1, 0, 8000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENARIO, 1, 8000, 9000, { "detect", 100, COMPUTE }, { "detect", 900, QUEUE_FOR_CPU });
	scenario_stay(SCENARIO, 1, 9000, 11000, true, STEP("detect", 20, QUEUE_FOR_CPU));
	EXPECT_VERDICT(SCENARIO, "detect cpu_wait: detect");
}

TEST_F(scenario, a_stage_whose_worker_hardly_gets_a_cpu_has_not_hung)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "encode", 10, WAIT_CONDITION, 9 });
	LOOP(SCENARIO, 1, 2000, 3500, { "encode", 1500, WAIT_CONDITION, 9 });
	scenario_stay(SCENARIO, 9, 2000, 3500, false, STEP(NULL, 5, QUEUE_FOR_CPU));
	LOOP(SCENARIO, 1, 3500, 9000, { NULL, 30, WAIT_SLEEP },
	     { "encode", 10, WAIT_CONDITION, 9 });
	EXPECT_VERDICT(SCENARIO, "encode cpu_wait: encode");
}

TEST_F(scenario, a_stage_that_spins_on_a_busy_machine_has_hung)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "decode", 5, COMPUTE },
	     { "detect", 5, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("decode", 50, QUEUE_FOR_CPU));
	EXPECT_VERDICT(SCENARIO, "decode hung: detect decode");
}

TEST_F(scenario, a_stage_that_now_takes_over_ten_periods_for_every_frame_is_slow)
{
	LOOP(SCENARIO, 1, 0, 20000, { NULL, 30, WAIT_SLEEP }, { "detect", 10, COMPUTE });
	LOOP(SCENARIO, 1, 20000, 25000, { "detect", 700, WAIT_DEVICE });
	EXPECT_VERDICT(SCENARIO, "detect blocked: detect");
}

TEST_F(scenario, a_source_that_stops_and_comes_back)
{
	camera_runs(SCENARIO, 0, 2000);
	camera_rests(SCENARIO, 2000, 3000);
	camera_runs(SCENARIO, 3000, 6000);
	EXPECT_VERDICT(SCENARIO, "cam starved: view dec q cam");
	EXPECT_TIMES(SCENARIO, 2000, 3000);
}

/* It has frames from 100 ms on. The program opens another camera, and asks for them at 5 s. */
TEST_F(scenario, a_source_that_keeps_its_frames_until_the_first_read_is_not_starved)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scenario_fact(SCENARIO, NULL, 0, FACT_STARTED, 0);
	scenario_frame(SCENARIO, 1, "cam", EVENT_BEGIN, 100, -1, 0);
	scenario_fact(SCENARIO, "cam", 1000, FACT_PROBING, ns(1000));
	scenario_frame(SCENARIO, 1, "cam", EVENT_END, 5000, -1, 1);
	camera_runs(SCENARIO, 5000, 8000);
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_source_that_stops_after_its_probing_is_starved)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scenario_fact(SCENARIO, "cam", 1000, FACT_PROBING, ns(1000));
	camera_runs(SCENARIO, 1000, 2000);
	camera_rests(SCENARIO, 2000, 3000);
	camera_runs(SCENARIO, 3000, 6000);
	EXPECT_VERDICT(SCENARIO, "cam starved: view dec q cam");
}

TEST_F(scenario, a_gap_of_under_ten_periods_is_none)
{
	camera_runs(SCENARIO, 0, 2000);
	camera_runs(SCENARIO, 2320, 6000);
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_trace_that_never_tells_of_pauses_has_no_starved_source)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	SCENARIO->unwatched = true;
	LINK(SCENARIO, "cam", "view");
	LOOP(SCENARIO, 1, 0, 2000, { "cam", 39, WAIT_CLOCK }, { "view", 1, COMPUTE });
	LOOP(SCENARIO, 1, 4000, 6000, { "cam", 39, WAIT_CLOCK }, { "view", 1, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_pause_is_none)
{
	scenario_fact(SCENARIO, NULL, 0, FACT_STARTED, 0);
	camera_runs(SCENARIO, 0, 2000);
	scenario_fact(SCENARIO, NULL, 2010, FACT_PAUSED, 0);
	camera_rests(SCENARIO, 2000, 6000);
	scenario_fact(SCENARIO, NULL, 6000, FACT_STARTED, 0);
	camera_runs(SCENARIO, 6000, 8000);
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, the_end_of_the_stream_is_none)
{
	camera_runs(SCENARIO, 0, 2000);
	scenario_fact(SCENARIO, "view", 2010, FACT_DRAINED, 0);
	camera_rests(SCENARIO, 2000, 6000);
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_stream_that_a_demuxer_gives_to_nothing_owes_no_frames)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "file", "demux", "view");
	scenario_fact(SCENARIO, NULL, 0, FACT_STARTED, 0);
	scenario_fact(SCENARIO, "demux", 0, FACT_DEAD_END, 0);
	LOOP(SCENARIO, 1, 0, 6000, { "file", 1, COMPUTE }, { "demux", 1, COMPUTE },
	     { "view", 38, WAIT_CLOCK });
	use_stream(&SCENARIO->harness, "sound");
	LOOP(SCENARIO, 2, 0, 2000, { "file", 19, WAIT_CLOCK }, { "demux", 1, COMPUTE });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_time_whose_events_were_lost_is_none)
{
	camera_runs(SCENARIO, 0, 2000);
	scenario_add(SCENARIO, 2010,
		     (struct event){ .until = ns(START + 5000),
				     .lost = 9,
				     .domain = DOMAIN_MEMORY,
				     .kind = EVENT_GAP });
	camera_runs(SCENARIO, 5000, 8000);
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_branch_that_hangs_stops_the_other_through_the_tee)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "cam", "tee", "view");
	LINK(SCENARIO, "tee", "q", "disk");
	LOOP(SCENARIO, 1, 0, 2000, { "cam", 38, WAIT_CLOCK }, { "tee", 1, COMPUTE },
	     { "view", 1, COMPUTE });
	LOOP(SCENARIO, 2, 0, 2000, { "q", 39, WAIT_CONDITION, 1 }, { "disk", 1, WAIT_FILE });
	scenario_stay(SCENARIO, 2, 2000, 5000, true, STEP("disk", 0, WAIT_FILE));
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("q", 0, WAIT_CONDITION));
	EXPECT_VERDICT(SCENARIO, "disk hung: view tee cam q disk");
}

TEST_F(scenario, a_full_sink_leads_to_the_thread_that_has_stopped_taking_its_frames)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "cam", "tee", "view");
	LINK(SCENARIO, "tee", "sink", "program");
	LOOP(SCENARIO, 1, 0, 2000, { "cam", 37, WAIT_CLOCK }, { "tee", 1, COMPUTE },
	     { "view", 1, COMPUTE }, { "sink", 1, COMPUTE });
	LOOP(SCENARIO, 2, 0, 2000, { NULL, 39, WAIT_CONDITION, 1 }, { "program", 1, COMPUTE });
	scenario_stay(SCENARIO, 2, 2000, 5000, true, STEP("program", 0, WAIT_SOCKET));
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("sink", 0, WAIT_CONDITION));
	ASSERT_EQ(1, scenario_play(SCENARIO));
	EXPECT_STREQ("program", SCENARIO->harness.summary.findings->place.module);
}

TEST_F(scenario, a_muxer_only_waits_for_the_input_that_is_silent)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "cam", "mux", "file");
	LINK(SCENARIO, "mic", "mux");
	scenario_fact(SCENARIO, NULL, 0, FACT_STARTED, 0);
	LOOP(SCENARIO, 1, 0, 2000, { "cam", 40, WAIT_CLOCK });
	LOOP(SCENARIO, 3, 0, 2000, { "mux", 39, WAIT_CONDITION, 1 }, { "file", 1, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("mux", 0, WAIT_CONDITION));
	scenario_stay(SCENARIO, 3, 2000, 5000, false, STEP("mux", 0, WAIT_CONDITION));
	use_stream(&SCENARIO->harness, "sound");
	LOOP(SCENARIO, 2, 0, 2000, { "mic", 20, WAIT_DEVICE });
	scenario_stay(SCENARIO, 2, 2000, 5000, false, STEP("mic", 0, WAIT_DEVICE));
	EXPECT_VERDICT(SCENARIO, "mic starved: file mux mic");
}

TEST_F(scenario, two_threads_that_each_hold_the_others_lock)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 2));
	use_stream(&SCENARIO->harness, "till");
	LOOP(SCENARIO, 2, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "save", 10, COMPUTE });
	scenario_stay(SCENARIO, 2, 2000, 5000, true, STEP("save", 0, WAIT_LOCK, 1));
	ASSERT_EQ(1, scenario_play(SCENARIO));
	EXPECT_STREQ("deadlock", SCENARIO->harness.summary.findings->cause);
	EXPECT_EQ(2, SCENARIO->harness.summary.findings->chain_length);
}

TEST_F(scenario, a_circle_of_locks_may_pass_through_a_thread_that_has_no_stage)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 9));
	scenario_stay(SCENARIO, 9, 0, 2000, false, STEP(NULL, 0, WAIT_POLL));
	scenario_stay(SCENARIO, 9, 2000, 5000, false, STEP(NULL, 0, WAIT_LOCK, 1));
	EXPECT_VERDICT(SCENARIO, "draw deadlock: draw");
}

/* Two threads are stuck at different locks that record no holder. */
static void threads_suspect_each_other(struct scenario *scenario)
{
	scenario->wait_flags = EVENT_SUSPECTED;
	LOOP(scenario, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scenario_stay(scenario, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 2));
	use_stream(&scenario->harness, "till");
	LOOP(scenario, 2, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "save", 10, COMPUTE });
	scenario_stay(scenario, 2, 2000, 5000, true, STEP("save", 0, WAIT_LOCK, 1));
	scenario->wait_flags = 0;
}

TEST_F(scenario, locks_without_holders_are_a_deadlock_if_nothing_else_has_hung)
{
	threads_suspect_each_other(SCENARIO);
	ASSERT_EQ(1, scenario_play(SCENARIO));
	EXPECT_STREQ("deadlock", SCENARIO->harness.summary.findings->cause);
	EXPECT_TRUE(
		strstr(SCENARIO->harness.summary.findings->text, "do not record their holders"));
}

TEST_F(scenario, locks_without_holders_lead_to_a_stage_that_has_hung)
{
	threads_suspect_each_other(SCENARIO);
	use_stream(&SCENARIO->harness, "yard");
	scenario_stay(SCENARIO, 3, 2000, 5000, true, STEP("upload", 0, WAIT_DEVICE));
	ASSERT_EQ(1, scenario_play(SCENARIO));
	EXPECT_STREQ("hung", SCENARIO->harness.summary.findings->cause);
	EXPECT_STREQ("upload", SCENARIO->harness.summary.findings->place.module);
}

TEST_F(scenario, a_stage_that_takes_frames_and_never_gives_one_is_not_healthy)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "cam", "store");
	scenario_fact(SCENARIO, "cam", 0, FACT_LIVE, 25000);
	LOOP(SCENARIO, 1, 0, 4000, { "cam", 40, WAIT_CLOCK });
	for (int time = 40; time < 4000; time += 40)
		scenario_frame(SCENARIO, 1, "store", EVENT_BEGIN, time, time, 0);
	EXPECT_EQ(0, scenario_play(SCENARIO));
	EXPECT_EQ(FINDING_UNKNOWN, SCENARIO->harness.summary.findings->kind);
	EXPECT_TRUE(strstr(SCENARIO->harness.summary.findings->text, "has 99 inside"));
}

TEST_F(scenario, a_lock_leads_to_the_stage_in_which_its_holder_hangs)
{
	LOOP(SCENARIO, 1, 0, 2000, { NULL, 30, WAIT_SLEEP }, { "draw", 10, COMPUTE });
	scenario_stay(SCENARIO, 1, 2000, 5000, true, STEP("draw", 0, WAIT_LOCK, 2));
	use_stream(&SCENARIO->harness, "till");
	scenario_stay(SCENARIO, 2, 2000, 5000, true, STEP("save", 0, WAIT_FILE));
	EXPECT_VERDICT(SCENARIO, "save hung: draw save");
}

TEST_F(scenario, a_sink_that_waits_for_preroll_leads_to_the_stage_that_passes_nothing_on)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "cam", "q", "view");
	LINK(SCENARIO, "cam", "gate");
	LOOP(SCENARIO, 1, 0, 4000, { "cam", 40, WAIT_CLOCK });
	LOOP(SCENARIO, 2, 0, 40, { "q", 40, WAIT_CONDITION, 1 });
	scenario_stay(SCENARIO, 2, 40, 4000, true, STEP("view", 0, WAIT_PREROLL));
	for (int time = 40; time < 4000; time += 40)
		scenario_frame(SCENARIO, 1, "gate", EVENT_DROP, time, time, CAUSE_PROGRAM);
	EXPECT_VERDICT(SCENARIO, "gate preroll: view gate");
}

TEST_F(scenario, a_thread_that_keeps_losing_a_busy_lock_has_not_hung)
{
	LOOP(SCENARIO, 1, 0, 5000, { "draw", 10, COMPUTE }, { NULL, 30, WAIT_SLEEP });
	use_stream(&SCENARIO->harness, "till");
	LOOP(SCENARIO, 2, 0, 2000, { "draw", 10, COMPUTE }, { NULL, 30, WAIT_SLEEP });
	LOOP(SCENARIO, 2, 2000, 2600, { "draw", 600, WAIT_LOCK, 1 });
	LOOP(SCENARIO, 2, 2600, 5000, { "draw", 10, COMPUTE }, { NULL, 30, WAIT_SLEEP });
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, a_stage_that_discards_all_it_gets_is_none)
{
	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	LINK(SCENARIO, "cam", "gate");
	LOOP(SCENARIO, 1, 0, 4000, { "cam", 40, WAIT_CLOCK });
	for (int time = 40; time < 4000; time += 40)
		scenario_frame(SCENARIO, 1, "gate", EVENT_DROP, time, time, CAUSE_PROGRAM);
	EXPECT_EQ(0, scenario_play(SCENARIO));
}

TEST_F(scenario, without_waits_a_call_that_lasts_throughout_has_hung)
{
	for (int key = 0; key < 100; key++) {
		double time = key * 40 + (key > 50 ? 2000 : 0);

		scenario_frame(SCENARIO, 1, "decode", EVENT_BEGIN, time, key, 0);
		time += key == 50 ? 2000 : 0;
		scenario_frame(SCENARIO, 1, "decode", EVENT_END, time + 5, key, 0);
		scenario_frame(SCENARIO, 1, "detect", EVENT_BEGIN, time + 5, key, 0);
		scenario_frame(SCENARIO, 1, "detect", EVENT_END, time + 10, key, 0);
	}
	EXPECT_VERDICT(SCENARIO, "decode hung: detect decode");
}

TEST_HARNESS_MAIN
