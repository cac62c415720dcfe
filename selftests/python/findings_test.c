// SPDX-License-Identifier: MIT
/* The usual faults of a Python loop, from threads whose every wait is known. */
#include "../analysis/scene.h"

#define TEXT(scene) ((scene)->rig.summary.findings->text)
#define ADVICE(scene) ((scene)->rig.summary.findings->advice)

/* Each has the model for 12 ms, and then waits for the three others. */
static void threads_take_turns(struct scene *scene, const char *const streams[4])
{
	for (uint32_t i = 0; i < 4; i++) {
		use_stream(&scene->rig, streams[i]);
		LOOP(scene, i + 1, 12 * i, 5000, { "loop", 36, WAIT_SEMAPHORE, (i + 3) % 4 + 1 },
		     { "infer", 12, WAIT_DEVICE });
	}
}

TEST_F(scene, cameras_that_take_turns_at_one_model_share_it)
{
	threads_take_turns(SCENE, (const char *const[]){ "door", "yard", "gate", "hall" });
	EXPECT_VERDICT(SCENE, "infer shared: infer");
	EXPECT_NE(NULL, strstr(TEXT(SCENE), "4 streams take turns"));
}

TEST_F(scene, the_threads_of_one_camera_share_nothing)
{
	threads_take_turns(SCENE, (const char *const[]){ "door", "door", "door", "door" });
	ASSERT_EQ(1, scene_play(SCENE));
	EXPECT_STREQ("blocked", SCENE->rig.summary.findings->cause);
}

TEST_F(scene, threads_that_fight_for_the_gil_are_told_so)
{
	for (uint32_t i = 0; i < 3; i++) {
		use_stream(&SCENE->rig, (const char *const[]){ "door", "yard", "gate" }[i]);
		LOOP(SCENE, i + 1, 15 * i, 5000, { "loop", 30, WAIT_GIL, (i + 2) % 3 + 1 },
		     { "loop", 15, COMPUTE });
	}
	EXPECT_VERDICT(SCENE, "loop gil: loop");
}

/* Eight threads, each of which gets a quarter of a core. */
static void runtime_crowds(struct scene *scene, uint32_t cores)
{
	profile_set_cores(scene->rig.profile, 1000 * cores);
	LOOP(scene, 1, 0, 5000, { "infer", 10, COMPUTE }, { "infer", 30, QUEUE_FOR_CPU });
	for (uint32_t worker = 2; worker <= 8; worker++)
		LOOP(scene, worker, 0, 5000, { NULL, 10, COMPUTE }, { NULL, 30, QUEUE_FOR_CPU });
}

TEST_F(scene, eight_threads_oversubscribe_two_cores)
{
	runtime_crowds(SCENE, 2);
	EXPECT_VERDICT(SCENE, "infer cpu_wait: infer");
	EXPECT_NE(NULL, strstr(TEXT(SCENE), "it has 2, and on average 8.0 threads"));
	EXPECT_NE(NULL, strstr(ADVICE(SCENE), "intra_op_num_threads"));
}

TEST_F(scene, on_eight_cores_it_is_other_work_that_holds_them_up)
{
	runtime_crowds(SCENE, 8);
	EXPECT_VERDICT(SCENE, "infer cpu_wait: infer");
	EXPECT_EQ(NULL, strstr(TEXT(SCENE), "oversubscribes"));
}

/* A camera of 25 frames a second, and one collection. */
static void collector_pauses(struct scene *scene, double ms)
{
	uint32_t stage = use_process(&scene->rig, "gc", NAMES_COLLECTOR_PROCESS, 0);

	LOOP(scene, 1, 0, 5000, { NULL, 35, WAIT_DEVICE }, { "infer", 5, COMPUTE });
	scene_add(scene, 2000 + ms,
		  (struct event){ .length = ns(ms), .stage = stage, .kind = EVENT_SPAN });
	scene_play(scene);
}

TEST_F(scene, a_collection_that_makes_frames_late_is_named)
{
	collector_pauses(SCENE, 200);
	EXPECT_NE(NULL, strstr(TEXT(SCENE), "garbage collector stopped shop once, for 200 ms"));
	EXPECT_NE(NULL, strstr(ADVICE(SCENE), "gc.freeze()"));
}

TEST_F(scene, a_collection_that_fits_between_two_frames_is_not)
{
	collector_pauses(SCENE, 20);
	EXPECT_EQ(FINDING_HEALTHY, SCENE->rig.summary.findings->kind);
	EXPECT_EQ(NULL, strstr(TEXT(SCENE), "collector"));
}

TEST_F(scene, a_collection_that_no_sample_falls_into_is_still_the_cause_of_its_stall)
{
	struct event pause = { .stage = use_process(&SCENE->rig, "gc", NAMES_COLLECTOR_PROCESS, 0),
			       .thread = 1 };

	SCENE->flags = STAGE_OWN_TIME | STAGE_TRACKED;
	scene_fact(SCENE, "cam", 0, FACT_LIVE, 25000);
	LINK(SCENE, "cam", "view");
	LOOP(SCENE, 1, 0, 2000, { "cam", 39, WAIT_DEVICE }, { "view", 1, COMPUTE });
	scene_add(SCENE, 2010, pause);
	pause.kind = EVENT_END;
	scene_add(SCENE, 2480, pause);
	LOOP(SCENE, 1, 2500, 5000, { "cam", 39, WAIT_DEVICE }, { "view", 1, COMPUTE });
	ASSERT_EQ(1, scene_play(SCENE));
	EXPECT_EQ(FINDING_STALL, SCENE->rig.summary.findings->kind);
	EXPECT_STREQ("gc", SCENE->rig.summary.findings->place.module);
}

TEST_HARNESS_MAIN
