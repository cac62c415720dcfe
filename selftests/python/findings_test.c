// SPDX-License-Identifier: MIT
/* The usual faults of a Python loop, from threads whose every wait is known. */
#include "../analysis/scenario.h"

#define TEXT(scenario) ((scenario)->harness.summary.findings->text)
#define ADVICE(scenario) ((scenario)->harness.summary.findings->advice)

/* Each has the model for 12 ms, and then waits for the three others. */
static void threads_take_turns(struct scenario *scenario, const char *const streams[4])
{
	for (uint32_t i = 0; i < 4; i++) {
		use_stream(&scenario->harness, streams[i]);
		LOOP(scenario, i + 1, 12 * i, 5000, { "loop", 36, WAIT_SEMAPHORE, (i + 3) % 4 + 1 },
		     { "infer", 12, WAIT_DEVICE });
	}
}

TEST_F(scenario, cameras_that_take_turns_at_one_model_share_it)
{
	threads_take_turns(SCENARIO, (const char *const[]){ "door", "yard", "gate", "hall" });
	EXPECT_VERDICT(SCENARIO, "infer shared: infer");
	EXPECT_NE(NULL, strstr(TEXT(SCENARIO), "4 streams take turns"));
}

TEST_F(scenario, the_threads_of_one_camera_share_nothing)
{
	threads_take_turns(SCENARIO, (const char *const[]){ "door", "door", "door", "door" });
	ASSERT_EQ(1, scenario_play(SCENARIO));
	EXPECT_STREQ("blocked", SCENARIO->harness.summary.findings->cause);
}

TEST_F(scenario, threads_that_fight_for_the_gil_are_told_so)
{
	for (uint32_t i = 0; i < 3; i++) {
		use_stream(&SCENARIO->harness, (const char *const[]){ "door", "yard", "gate" }[i]);
		LOOP(SCENARIO, i + 1, 15 * i, 5000, { "loop", 30, WAIT_GIL, (i + 2) % 3 + 1 },
		     { "loop", 15, COMPUTE });
	}
	EXPECT_VERDICT(SCENARIO, "loop gil: loop");
}

/* Eight threads, each of which gets a quarter of a core. */
static void runtime_crowds(struct scenario *scenario, uint32_t cores)
{
	profile_set_cores(scenario->harness.profile, 1000 * cores);
	LOOP(scenario, 1, 0, 5000, { "infer", 10, COMPUTE }, { "infer", 30, QUEUE_FOR_CPU });
	for (uint32_t worker = 2; worker <= 8; worker++)
		LOOP(scenario, worker, 0, 5000, { NULL, 10, COMPUTE }, { NULL, 30, QUEUE_FOR_CPU });
}

TEST_F(scenario, eight_threads_oversubscribe_two_cores)
{
	runtime_crowds(SCENARIO, 2);
	EXPECT_VERDICT(SCENARIO, "infer cpu_wait: infer");
	EXPECT_NE(NULL, strstr(TEXT(SCENARIO), "it has 2, and on average 8.0 threads"));
	EXPECT_NE(NULL, strstr(ADVICE(SCENARIO), "intra_op_num_threads"));
}

TEST_F(scenario, on_eight_cores_it_is_other_work_that_holds_them_up)
{
	runtime_crowds(SCENARIO, 8);
	EXPECT_VERDICT(SCENARIO, "infer cpu_wait: infer");
	EXPECT_EQ(NULL, strstr(TEXT(SCENARIO), "oversubscribes"));
}

/* A camera of 25 frames a second, and one collection. */
static void collector_pauses(struct scenario *scenario, double ms)
{
	uint32_t stage = use_process(&scenario->harness, "gc", NAMES_COLLECTOR_PROCESS, 0);

	LOOP(scenario, 1, 0, 5000, { NULL, 35, WAIT_DEVICE }, { "infer", 5, COMPUTE });
	scenario_add(scenario, 2000 + ms,
		     (struct event){ .length = ns(ms), .stage = stage, .kind = EVENT_SPAN });
	scenario_play(scenario);
}

TEST_F(scenario, a_collection_that_makes_frames_late_is_named)
{
	collector_pauses(SCENARIO, 200);
	EXPECT_NE(NULL, strstr(TEXT(SCENARIO), "garbage collector stopped shop once, for 200 ms"));
	EXPECT_NE(NULL, strstr(ADVICE(SCENARIO), "gc.freeze()"));
}

TEST_F(scenario, a_collection_that_fits_between_two_frames_is_not)
{
	collector_pauses(SCENARIO, 20);
	EXPECT_EQ(FINDING_HEALTHY, SCENARIO->harness.summary.findings->kind);
	EXPECT_EQ(NULL, strstr(TEXT(SCENARIO), "collector"));
}

TEST_F(scenario, a_collection_that_no_sample_falls_into_is_still_the_cause_of_its_stall)
{
	struct event pause = { .stage = use_process(&SCENARIO->harness, "gc",
						    NAMES_COLLECTOR_PROCESS, 0),
			       .thread = 1 };

	SCENARIO->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scenario_fact(SCENARIO, "cam", 0, FACT_LIVE, 25000);
	LINK(SCENARIO, "cam", "view");
	LOOP(SCENARIO, 1, 0, 2000, { "cam", 39, WAIT_DEVICE }, { "view", 1, COMPUTE });
	scenario_add(SCENARIO, 2010, pause);
	pause.kind = EVENT_END;
	scenario_add(SCENARIO, 2480, pause);
	LOOP(SCENARIO, 1, 2500, 5000, { "cam", 39, WAIT_DEVICE }, { "view", 1, COMPUTE });
	ASSERT_EQ(1, scenario_play(SCENARIO));
	EXPECT_EQ(FINDING_STALL, SCENARIO->harness.summary.findings->kind);
	EXPECT_STREQ("gc", SCENARIO->harness.summary.findings->place.module);
}

TEST_HARNESS_MAIN
