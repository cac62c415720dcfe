// SPDX-License-Identifier: MIT
/* Predictions, against what a made-up program does when the change is really made. */
#include "analysis/what_if/what_if.h"

#include <errno.h>

#include "analysis/finding.h"
#include "line.h"

#define CAMERA               \
	{                    \
		"capture", 1 \
	}
#define WITHIN(part, truth, value) (fabs((value) - (truth)) <= (part) * (truth))

FIXTURE(what_if)
{
	struct harness harness;
	struct what_if_request request;
	struct error error;
	uint32_t millicores;
	const struct prediction *said;
};

FIXTURE_SETUP(what_if)
{
	memset(self, 0, sizeof(*self));
	harness_open(&self->harness, WINDOW_ALL);
	self->millicores = 64000;
}

FIXTURE_TEARDOWN(what_if)
{
	harness_close(&self->harness);
}

/* @changes are separated by spaces, and take the place of any earlier ones. */
static int ask(FIXTURE_DATA(what_if) * self, const char *changes)
{
	struct what_if_input input = { self->harness.profile, &self->request };
	char text[256], *rest = text;
	int err = 0;

	snprintf(text, sizeof(text), "%s", changes);
	self->request.count = 0;
	while (rest && !err)
		err = what_if_request_add(&self->request, strsep(&rest, " "), &self->error);
	profile_set_cores(self->harness.profile, self->millicores);
	pipeline(&self->harness);
	err = err ?: what_if_answer(&input, &self->harness.summary, &self->error);
	self->said = self->harness.summary.what_if;
	return err;
}

static void record(FIXTURE_DATA(what_if) * self, const struct line *line)
{
	harness_close(&self->harness);
	harness_open(&self->harness, WINDOW_ALL);
	if (line->cores)
		self->millicores = 1000 * line->cores;
	line_run(line, &self->harness);
}

static struct line_truth rerun(const struct line *line)
{
	struct line_truth truth;
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	truth = line_run(line, &harness);
	harness_close(&harness);
	return truth;
}

/* @line is the program once @changes have been made. */
#define EXPECT_RATE(changes, line, next)                                    \
	struct line_truth truth = rerun(line);                              \
	ASSERT_EQ(0, ask(self, changes));                                   \
	ASSERT_STREQ("", self->said->refusal);                              \
	EXPECT_TRUE(WITHIN(0.04, truth.fps, self->said->predicted.fps))     \
	TH_LOG("%g fps, and not %g", truth.fps, self->said->predicted.fps); \
	EXPECT_STREQ(next, self->said->bottleneck ?: "none")

#define EXPECT_ALL(changes, line, next)                                                       \
	do {                                                                                  \
		EXPECT_RATE(changes, line, next);                                             \
		EXPECT_TRUE(WITHIN(0.1, truth.latency, self->said->predicted.latency))        \
		TH_LOG("%g ms, and not %g", truth.latency, self->said->predicted.latency);    \
		EXPECT_TRUE(fabs(truth.dropped_share - self->said->predicted.dropped_share) < \
			    0.03)                                                             \
		TH_LOG("%g dropped, and not %g", truth.dropped_share,                         \
		       self->said->predicted.dropped_share);                                  \
	} while (0)

TEST_F(what_if, stages_on_one_thread_add_up)
{
	struct line line = { { CAMERA, { "detect", 30 }, { "track", 12 } } };

	record(self, &line);
	line.stages[1].ms = 10;
	EXPECT_ALL("detect=3x", &line, "track");
	EXPECT_TRUE(WITHIN(0.01, 1000.0 / 23, self->said->predicted.fps));
}

TEST_F(what_if, the_next_slowest_thread_sets_the_rate)
{
	struct line line = { { CAMERA, { "detect", 40, 1, 4 }, { "track", 25, 1, 4 } } };

	record(self, &line);
	line.stages[1].ms = 8;
	EXPECT_ALL("detect=8ms", &line, "track");
}

TEST_F(what_if, changes_add_up)
{
	struct line line = { { CAMERA, { "detect", 40, 1, 4 }, { "track", 25, 1, 4 } } };

	record(self, &line);
	line.stages[1].ms = 10;
	line.stages[2].ms = 5;
	EXPECT_ALL("detect=2x track=5ms shop/det*=2x", &line, "detect");
}

TEST_F(what_if, a_camera_gives_no_more_than_its_pace)
{
	struct line line = { { CAMERA, { "detect", 60, 1, 8, .drops = true } }, .period = 25 };

	record(self, &line);
	line.stages[1].ms = 15;
	EXPECT_ALL("detect=4x", &line, "none");
	EXPECT_STREQ("the pace of its sources", self->said->limit);
}

TEST_F(what_if, a_camera_that_was_held_up_shows_its_pace_while_the_queue_fills)
{
	struct line line = { { CAMERA, { "detect", 60, 1, 8 } }, .period = 25 };

	record(self, &line);
	line.stages[1].ms = 15;
	EXPECT_ALL("detect=4x", &line, "none");
}

TEST_F(what_if, a_full_queue_goes_on_dropping_what_is_too_much)
{
	struct line line = { { CAMERA, { "detect", 100, 1, 6, .drops = true } }, .period = 25 };

	record(self, &line);
	line.stages[1].ms = 50;
	EXPECT_ALL("detect=2x", &line, "detect");
}

TEST_F(what_if, a_queue_that_is_no_stage_is_found_to_make_its_writer_wait)
{
	struct line line = {
		{ CAMERA, { "decode", 10 }, { "detect", 40, 1, 3, .unmarked = true } }
	};

	record(self, &line);
	line.stages[2].ms = 20;
	EXPECT_ALL("detect=2x", &line, "detect");
}

TEST_F(what_if, a_queue_that_is_no_stage_is_found_to_drop)
{
	struct line line = { { CAMERA, { "detect", 75, 1, 3, .drops = true, .unmarked = true } },
			     .period = 20 };

	record(self, &line);
	line.stages[1].ms = 37.5;
	EXPECT_ALL("detect=2x", &line, "detect");
}

TEST_F(what_if, frames_that_are_dropped_on_purpose_stay_dropped)
{
	struct line line = { { CAMERA, { "gate", 2, .keeps_one_in = 3 }, { "detect", 45, 1, 4 } } };

	record(self, &line);
	line.stages[2].ms = 15;
	EXPECT_ALL("detect=3x", &line, "detect");
}

TEST_F(what_if, workers_that_sleep_need_no_cores)
{
	struct line line = { { CAMERA, { "detect", 40, 1, 4 }, { "track", 6, 1, 4 } }, .cores = 1 };

	record(self, &line);
	line.stages[1].workers = 4;
	EXPECT_ALL("detect=4workers", &line, "detect");
}

TEST_F(what_if, workers_that_compute_share_the_cores)
{
	struct line line = { { CAMERA, { "detect", 40, 1, 4, .computes = true } }, .cores = 2 };

	record(self, &line);
	line.stages[1].workers = 6;
	EXPECT_ALL("detect=6workers", &line, "detect");
	EXPECT_STREQ("detect, for want of more than 2 cores", self->said->limit);
}

TEST_F(what_if, a_stage_gains_the_core_that_another_no_longer_needs)
{
	struct line line = { { CAMERA,
			       { "decode", 10, 1, 4, .computes = true },
			       { "detect", 30, 1, 4, .computes = true } },
			     .cores = 1 };

	record(self, &line);
	line.stages[1].ms = 2;
	EXPECT_ALL("decode=5x", &line, "detect");
}

TEST_F(what_if, stages_that_share_the_gil_gain_from_speed_and_not_from_workers)
{
	struct line line = { { CAMERA,
			       { "decode", 20, 1, 4, .computes = true },
			       { "detect", 40, 1, 4, .computes = true } },
			     .has_gil = true };

	record(self, &line);
	line.stages[2].ms = 30;
	ASSERT_EQ(0, ask(self, "detect=30ms"));
	EXPECT_TRUE(WITHIN(0.06, rerun(&line).fps, self->said->predicted.fps));
	ASSERT_EQ(0, ask(self, "detect=3workers"));
	EXPECT_TRUE(WITHIN(0.06, 1000.0 / (20 + 40), self->said->predicted.fps));
}

TEST_F(what_if, workers_for_a_stage_in_the_middle_of_a_thread_take_it_off_that)
{
	struct line line = { { CAMERA, { "decode", 12 }, { "detect", 30 } } };

	record(self, &line);
	line.stages[2] = (struct line_stage){ "detect", 30, 4, 4 };
	EXPECT_ALL("detect=4workers", &line, "decode");
}

TEST_F(what_if, workers_at_one_lock_gain_nothing)
{
	struct line line = { { CAMERA, { "detect", 20, 2, 4, .locks = true } } };

	record(self, &line);
	line.stages[1].workers = 5;
	EXPECT_ALL("detect=5workers", &line, "detect");
	EXPECT_TRUE(WITHIN(0.01, 50, self->said->predicted.fps));
}

TEST_F(what_if, a_stage_gains_the_lock_that_another_no_longer_needs)
{
	struct line line = { { CAMERA,
			       { "detect", 30, 1, 4, .locks = true },
			       { "track", 20, 1, 4, .locks = true } } };

	record(self, &line);
	line.stages[1].ms = 10;
	EXPECT_RATE("detect=3x", &line, "track");
}

TEST_F(what_if, a_pool_keeps_the_stages_from_working_side_by_side)
{
	struct line line = { { { "capture", 10 }, { "detect", 40, 1, 8 }, { "track", 20, 1, 8 } },
			     .buffers = 1 };

	record(self, &line);
	line.stages[1].ms = 10;
	EXPECT_RATE("detect=4x", &line, "track");
	EXPECT_TRUE(strstr(self->said->limit, "capture waits for one of its 1 buffers"));
}

TEST_F(what_if, a_batch_takes_its_time_once)
{
	struct line line = { { { "capture", 4 }, { "detect", 60, 1, 8, .batch = 4 } } };

	record(self, &line);
	line.stages[1].ms = 30;
	EXPECT_ALL("detect=30ms", &line, "detect");
	line.stages[1].ms = 10;
	EXPECT_ALL("detect=10ms", &line, "capture");
}

TEST_F(what_if, a_slower_stage_becomes_the_bottleneck)
{
	struct line line = { { CAMERA, { "detect", 10, 1, 200 }, { "track", 5, 1, 200 } },
			     .period = 25,
			     .seconds = 6.005 };

	record(self, &line);
	line.stages[2].ms = 50;
	EXPECT_RATE("track=0.1x", &line, "track");
	/*
	 * They would be quite different if its queue were short, and nothing shows that it is not.
	 */
	EXPECT_TRUE(isnan(self->said->predicted.latency));
	EXPECT_TRUE(isnan(self->said->predicted.dropped_share));
	EXPECT_TRUE(strstr(self->said->remarks,
			   "would wait at track, where the recording had at most 1"));
}

TEST_F(what_if, a_queue_that_never_filled_is_taken_to_be_like_one_that_did)
{
	struct line line = { { CAMERA,
			       { "detect", 100, 1, 12, .drops = true },
			       { "track", 50, 1, 12, .drops = true } },
			     .period = 25 };

	record(self, &line);
	line.stages[1].ms = 10;
	EXPECT_ALL("detect=10x", &line, "track");
	EXPECT_TRUE(strstr(self->said->remarks, "it takes 12 frames, and then drops frames"));
}

/* Each wait for the camera ends just as the next frame goes through the empty queue. */
TEST_F(what_if, a_wait_for_the_camera_is_not_taken_for_a_wait_for_room)
{
	struct line line = { { { "capture", 0.25 }, { "detect", 5, 1, 200 } }, .period = 25 };

	record(self, &line);
	line.stages[1].ms = 15;
	EXPECT_ALL("detect=15ms", &line, "none");
}

/* No frame that came after the first drop gets through before the recording ends. */
TEST_F(what_if, a_long_queue_is_found_to_drop)
{
	struct line line = { { CAMERA, { "detect", 200, 1, 40, .drops = true } }, .period = 20 };

	record(self, &line);
	line.stages[1].ms = 100;
	EXPECT_ALL("detect=2x", &line, "detect");
}

static int between(unsigned int *seed, int low, int high)
{
	return low + rand_r(seed) % (high - low + 1);
}

TEST_F(what_if, random_lines_have_the_rate_that_was_predicted)
{
	static const char *const names[] = { "capture", "decode", "detect", "track", "write" };

	for (unsigned int round = 1, seed = 1; round <= 40; round++) {
		struct line line = { { CAMERA }, .jitter = 0.3, .seconds = 4 };
		int count = between(&seed, 2, 4), capacity = between(&seed, 8, 16),
		    factor = between(&seed, 2, 5);
		struct line_stage *slow = &line.stages[between(&seed, 1, count)];
		char change[32];
		double fps;

		line.period = between(&seed, 0, 1) ? between(&seed, 10, 20) : 0;
		for (int i = 1; i <= count; i++)
			line.stages[i] = (struct line_stage){ names[i], between(&seed, 2, 8),
							      between(&seed, i == 1, 2), capacity,
							      .drops = line.period > 0 &&
								       between(&seed, 0, 1) };
		slow->ms = between(&seed, 40, 80);
		record(self, &line);
		slow->ms /= factor;
		fps = rerun(&line).fps;
		snprintf(change, sizeof(change), "%s=%dx", slow->name, factor);
		ASSERT_EQ(0, ask(self, change));
		EXPECT_TRUE(WITHIN(0.1, fps, self->said->predicted.fps))
		TH_LOG("round %u: %g fps, and not %g. %s", round, fps, self->said->predicted.fps,
		       self->said->refusal);
	}
}

TEST_F(what_if, a_bottleneck_says_what_fixing_it_can_gain)
{
	const struct finding *finding;

	record(self, &(struct line){ { CAMERA, { "detect", 40, 1, 4 }, { "track", 25, 1, 4 } } });
	ASSERT_EQ(0, ask(self, "detect=1x"));
	finding = self->harness.summary.findings;
	EXPECT_TRUE(WITHIN(0.01, 1000.0 / 25, finding->gain.fps));
	EXPECT_STREQ("track", finding->gain.bottleneck);
	EXPECT_TRUE(
		strstr(finding->text,
		       "from 25.0 to at most 40.0 frames a second, and then the limit is track."));
}

/* The outer stage takes 10 ms of its own, and waits 30 for the inner. */
TEST_F(what_if, a_stage_that_calls_another_gains_what_that_does)
{
	struct harness *harness = &self->harness;

	harness->thread = 1;
	for (int key = 0; key < 50; key++) {
		use_stage(harness, "outer", 0);
		begin(harness, key, 40 * key);
		use_stage(harness, "inner", 0);
		frame(harness, key, 40 * key + 5, 40 * key + 35);
		use_stage(harness, "outer", 0);
		end(harness, key, 40 * key + 39.99);
	}
	ASSERT_EQ(0, ask(self, "inner=6x"));
	EXPECT_TRUE(WITHIN(0.01, 1000.0 / 15, self->said->predicted.fps));
	EXPECT_STREQ("outer", self->said->bottleneck ?: "none");
	ASSERT_EQ(0, ask(self, "inner=2workers"));
	EXPECT_TRUE(strstr(self->said->refusal, "inner runs inside another stage"));
}

/* One thread: a source of 20 ms, a stage of 10 that gives a frame out five frames later, and a
 * sink. */
TEST_F(what_if, a_stage_that_looks_ahead_keeps_its_frames_for_as_many_others)
{
	struct harness *harness = &self->harness;

	harness->thread = 1;
	for (int key = 0; key < 205; key++) {
		use_stage(harness, "file", STAGE_OWN_TIME | STAGE_TRACKED);
		begin(harness, key, 30 * key);
		put(harness, EVENT_END, key, 30 * key + 20, 20);
		use_stage(harness, "encode", STAGE_OWN_TIME | STAGE_TRACKED);
		begin(harness, key, 30 * key + 20);
		if (key < 5)
			continue;
		put(harness, EVENT_END, key - 5, 30 * key + 29.98, 9.98);
		use_stage(harness, "write", STAGE_OWN_TIME | STAGE_TRACKED);
		frame(harness, key - 5, 30 * key + 29.98, 30 * key + 29.99);
	}
	ASSERT_EQ(0, ask(self, "file=5ms"));
	EXPECT_TRUE(WITHIN(0.03, 1000.0 / 15, self->said->predicted.fps));
	EXPECT_TRUE(WITHIN(0.03, 6 * 15, self->said->predicted.latency));
	EXPECT_TRUE(strstr(self->said->remarks, "keeps each frame until 5 more have come"));
}

/* One thread reads a file that declares @rate for 1 ms, works for 4 and sleeps for 35. */
static void record_sleeping_loop(struct harness *harness, int64_t rate)
{
	struct line line = { { CAMERA } };
	struct line_run *run = calloc(1, sizeof(*run));

	if (!run)
		abort();
	*run = (struct line_run){ &line, harness,
				  wait_summer_new(
					  &harness->names,
					  (struct event_sink){ profile_write, harness->profile }) };
	line.stages[1].name = "detect";
	for (int key = 0; key < 100; key++) {
		struct line_thread *thread = run->threads;

		run->now = ns(1000 + 40 * key);
		line_enter(run, thread, IDLE, key ? WAIT_SLEEP : WAIT_UNKNOWN, 0);
		for (thread->at = 0; thread->at < 2; thread->at++) {
			line_mark(run, thread, EVENT_BEGIN, "PROCESS", key);
			if (!thread->at)
				line_emit(run, thread,
					  (struct event){ .fact = FACT_NOT_LIVE,
							  .value = rate,
							  .stage = use_process(harness, "capture",
									       "PROCESS", 0),
							  .stream = harness->stream,
							  .kind = EVENT_FACT });
			run->now += ns(thread->at ? 4 : 1);
			line_mark(run, thread, EVENT_END, "PROCESS", key);
		}
		line_enter(run, thread, IDLE, WAIT_UNKNOWN, 0);
		if (key % 10 == 9)
			line_emit(run, thread,
				  (struct event){ .cpu = ns(50),
						  .period_ms = 400,
						  .kind = EVENT_USAGE,
						  .flags = EVENT_WATCHED });
	}
	if (wait_summer_finish(run->summer))
		abort();
	wait_summer_free(run->summer);
	free(run);
}

TEST_F(what_if, a_file_that_is_played_at_its_own_rate_keeps_to_that)
{
	record_sleeping_loop(&self->harness, 25000);
	/* Its sound declares no rate. */
	use_stage(&self->harness, "capture", 0);
	put(&self->harness, EVENT_FACT, FACT_NOT_LIVE, 4990, 0);
	ASSERT_EQ(0, ask(self, "detect=24ms"));
	EXPECT_TRUE(WITHIN(0.02, 25, self->said->predicted.fps));
}

TEST_F(what_if, a_loop_with_a_fixed_sleep_slows_down_with_its_work)
{
	record_sleeping_loop(&self->harness, 60000);
	ASSERT_EQ(0, ask(self, "detect=24ms"));
	EXPECT_TRUE(WITHIN(0.02, 1000.0 / 60, self->said->predicted.fps));
	EXPECT_STREQ("the pace of its sources", self->said->limit);
}

/*
 * A thread for each frame could take them all at once, and something unseen lets in one at a time.
 */
TEST_F(what_if, a_replay_that_does_not_give_the_recording_back_predicts_nothing)
{
	struct harness *harness = &self->harness;

	for (int key = 0; key < 50; key++) {
		harness->thread = 1;
		use_stage(harness, "file", 0);
		if (!key)
			put(harness, EVENT_FACT, FACT_NOT_LIVE, 0, 0);
		frame(harness, key, key, key + 0.9);
	}
	for (int key = 0; key < 50; key++) {
		harness->thread = 2 + key;
		use_stage(harness, "detect", 0);
		frame(harness, key, 100 + 100 * key, 140 + 100 * key);
	}
	ASSERT_EQ(0, ask(self, "detect=2x"));
	EXPECT_TRUE(strstr(self->said->refusal, "Replayed with no change"));
	EXPECT_TRUE(isnan(self->said->predicted.fps) && !self->said->bottleneck);
}

TEST_F(what_if, without_the_number_of_cores_only_what_needs_no_more_is_predicted)
{
	record(self, &(struct line){ { CAMERA, { "detect", 40, 1, 4, .computes = true } } });
	self->millicores = 0;
	ASSERT_EQ(0, ask(self, "detect=2x"));
	EXPECT_TRUE(WITHIN(0.01, 50, self->said->predicted.fps));
	ASSERT_EQ(0, ask(self, "detect=4workers"));
	EXPECT_TRUE(strstr(self->said->refusal, "number of cores"));
}

TEST_F(what_if, too_few_frames_predict_nothing)
{
	record(self, &(struct line){ { CAMERA, { "detect", 400 } }, .seconds = 1.5 });
	ASSERT_EQ(0, ask(self, "detect=2x"));
	EXPECT_TRUE(strstr(self->said->refusal, "Fewer than 5 frames"));
}

TEST_F(what_if, frames_before_a_loss_of_events_are_not_replayed)
{
	record(self, &(struct line){ { CAMERA, { "detect", 40 } }, .seconds = 2 });
	gap(&self->harness, DOMAIN_MEMORY, 10, 3000, 3001);
	ASSERT_EQ(0, ask(self, "detect=2x"));
	EXPECT_TRUE(strstr(self->said->refusal, "since events were last lost"));
}

TEST_F(what_if, an_unknown_stage_lists_the_known_ones)
{
	record(self, &(struct line){ { CAMERA, { "detect", 40, 1, 4 } }, .seconds = 1 });
	EXPECT_EQ(-ENOENT, ask(self, "detcet=2x"));
	EXPECT_STREQ("--what-if: the trace has no stage 'detcet'. It has capture, detect",
		     self->error.text);
}

TEST_HARNESS_MAIN
