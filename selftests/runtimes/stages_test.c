// SPDX-License-Identifier: MIT
/* Made-up calls, which go the recorder's way into a profile. Times are in milliseconds. */
#include "../profile/harness.h"
#include "analysis/finding.h"
#include "interpret/runtime/interpreter.h"
#include "profile/state.h"
#include "record/event_chain.h"
#include "uapi/runtime_record.h"

#define FRAMES 10
#define CAMERA 1
#define YARD 2
#define QUEUE 7

/* Times are kept to the microsecond. */
#define EXPECT_MS(expected, seen) EXPECT_TRUE(fabs((expected) - (seen)) < 0.01)

FIXTURE(calls)
{
	struct harness harness;
	struct event_chain chain;
	double now;
	uint32_t thread;
	uint8_t flags; /* of the next record */
};

typedef FIXTURE_DATA(calls) scenario;

static int profile_take(void *profile, const struct event *events, size_t count)
{
	return profile_write(profile, events, count);
}

FIXTURE_SETUP(calls)
{
	*self = (scenario){ .now = 1000, .thread = 1 };
	harness_open(&self->harness, WINDOW_ALL);
	ASSERT_EQ(0, event_chain_open(&self->chain, &self->harness.names, false, false,
				      (struct event_sink){ profile_take, self->harness.profile }));
}

FIXTURE_TEARDOWN(calls)
{
	event_chain_close(&self->chain);
	harness_close(&self->harness);
}

static void feed(scenario *self, struct event event)
{
	event.time = ns(self->now);
	event.thread = self->thread;
	if (self->chain.merged.write(self->chain.merged.context, &event, 1))
		abort();
	self->now += 1e-6;
}

static void record(scenario *self, uint8_t kind, uint8_t detail, int64_t key, uint32_t arg,
		   uint32_t stage)
{
	feed(self, (struct event){ .key = key,
				   .arg = 1LL << 32 | arg,
				   .stage = stage,
				   .kind = kind,
				   .flags = detail | self->flags });
	self->flags = 0;
}

static void pass(scenario *self, double ms)
{
	self->now += ms;
	runtime_interpreter_advance(self->chain.runtimes, ns(self->now));
}

static void enter(scenario *self, enum runtime_role role, const char *module, int64_t key)
{
	record(self, RUNTIME_RECORD_ENTER, role, key, 0,
	       module ? use_process(&self->harness, module, "toy", 0) : 0);
}

static void leave(scenario *self, enum runtime_role role, int64_t key)
{
	record(self, RUNTIME_RECORD_LEAVE, role, key, OUTCOME_DONE, 0);
}

static void call(scenario *self, enum runtime_role role, const char *module, int64_t key, double ms)
{
	enter(self, role, module, key);
	pass(self, ms);
	leave(self, role, key);
}

static void capture(scenario *self, int64_t source)
{
	call(self, ROLE_CAPTURE, "capture", source, 2);
}

static void evidence(scenario *self, enum runtime_evidence what, int64_t token)
{
	record(self, RUNTIME_RECORD_EVIDENCE, what, token, 0,
	       runtime_evidence_has_stage(what) ? use_stage(&self->harness, "program", 0) : 0);
}

static void finish(scenario *self)
{
	record(self, RUNTIME_RECORD_RELEASE, 0, CAMERA, 0, 0);
	if (event_chain_finish(&self->chain, ns(self->now)))
		abort();
}

static struct figures figures(scenario *self, const char *module, const char *process,
			      const char *stream)
{
	use_process(&self->harness, module, process, 0);
	return row(&self->harness, stream);
}

static const struct path_summary *only_path(scenario *self)
{
	pipeline(&self->harness);
	if (self->harness.summary.path_count != 1)
		abort();
	return self->harness.summary.paths;
}

TEST_F(calls, the_program_has_the_time_that_is_in_no_other_stage)
{
	for (int i = 0; i < FRAMES; i++) {
		capture(self, CAMERA);
		pass(self, 1);
		call(self, ROLE_INFER, "infer", 3, 20);
		pass(self, 3);
		call(self, ROLE_WRITE, "write", 4, 5);
		pass(self, 2);
	}
	finish(self);
	EXPECT_MS(2, figures(self, "capture", "toy", NULL).latency);
	EXPECT_MS(6, figures(self, "program", "PROCESS", NULL).latency);
	EXPECT_MS(20, figures(self, "infer", "toy", "camera0").latency);
	EXPECT_EQ(FRAMES, only_path(self)->figures.timed);
	EXPECT_MS(2 + 1 + 20 + 3 + 5, only_path(self)->figures.latency);
}

TEST_F(calls, a_binding_and_the_library_under_it_count_once)
{
	enter(self, ROLE_INFER, "infer", 3);
	pass(self, 1);
	call(self, ROLE_SUBMIT, "infer 2", QUEUE, 1);
	call(self, ROLE_WAIT, NULL, QUEUE, 8);
	leave(self, ROLE_INFER, 3);
	finish(self);
	EXPECT_MS(10, figures(self, "infer", "toy", NULL).latency);
	EXPECT_EQ(0, figures(self, "infer 2", "toy", NULL).counter);
}

TEST_F(calls, a_request_is_timed_to_the_end_of_a_wait_that_blocked)
{
	for (int i = 0; i < FRAMES; i++) {
		capture(self, CAMERA);
		call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
		pass(self, 4);
		call(self, ROLE_WAIT, NULL, QUEUE, 10);
	}
	finish(self);
	EXPECT_EQ(FRAMES, figures(self, "infer", "toy", NULL).timed);
	EXPECT_MS(15, figures(self, "infer", "toy", NULL).latency);
	EXPECT_MS(4, figures(self, "program", "PROCESS", NULL).latency);
}

TEST_F(calls, a_wait_that_finds_the_work_done_does_not_time_it)
{
	call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
	pass(self, 40);
	call(self, ROLE_WAIT, NULL, QUEUE, 0.01);
	finish(self);
	EXPECT_EQ(1, figures(self, "infer", "toy", NULL).completed);
	EXPECT_EQ(0, figures(self, "infer", "toy", NULL).timed);
}

TEST_F(calls, one_wait_for_several_requests_times_only_the_last)
{
	for (int i = 0; i < 3; i++)
		call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
	call(self, ROLE_WAIT, NULL, QUEUE, 29);
	finish(self);
	EXPECT_EQ(3, figures(self, "infer", "toy", NULL).completed);
	EXPECT_EQ(1, figures(self, "infer", "toy", NULL).timed);
	EXPECT_MS(30, figures(self, "infer", "toy", NULL).latency);
}

TEST_F(calls, requests_that_nobody_waits_for_are_submissions_until_someone_does)
{
	for (int i = 0; i < FRAMES; i++) {
		call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
		pass(self, 200);
	}
	for (int i = 0; i < 3; i++) {
		call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
		call(self, ROLE_WAIT, NULL, QUEUE, 9);
	}
	finish(self);
	EXPECT_EQ(FRAMES + 1, figures(self, "infer", "toy (submission)", NULL).completed);
	EXPECT_MS(1, figures(self, "infer", "toy (submission)", NULL).latency);
	EXPECT_EQ(2, figures(self, "infer", "toy", NULL).completed);
}

TEST_F(calls, a_wait_that_a_requests_callback_ends_is_not_the_programs_time)
{
	capture(self, CAMERA);
	call(self, ROLE_START, "infer", QUEUE, 1);
	pass(self, 3 + 20);
	self->thread = 2;
	record(self, RUNTIME_RECORD_COMPLETE, 0, QUEUE, OUTCOME_DONE, 0);
	self->thread = 1;
	feed(self,
	     (struct event){
		     .length = ns(20), .waker = 2, .reason = WAIT_CONDITION, .kind = EVENT_WAIT });
	finish(self);
	EXPECT_MS(24, figures(self, "infer", "toy", NULL).latency);
	EXPECT_MS(3, figures(self, "program", "PROCESS", NULL).latency);
}

/* Each round submits one camera's frame, and then writes the other's from the round before. */
TEST_F(calls, a_wait_puts_the_thread_on_its_requests_frame_for_the_stages_that_follow)
{
	capture(self, CAMERA);
	call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
	capture(self, YARD);
	call(self, ROLE_WAIT, NULL, QUEUE, 5);
	call(self, ROLE_WRITE, "write", 4, 1);
	call(self, ROLE_SUBMIT, "infer", QUEUE, 1);
	call(self, ROLE_WAIT, NULL, QUEUE, 5);
	finish(self);
	EXPECT_EQ(1, figures(self, "write", "toy", "camera0").completed);
	EXPECT_EQ(1, figures(self, "infer", "toy", "camera1").completed);
}

/* The model is given the first camera's picture. Nothing shows what the writer is given. */
TEST_F(calls, what_a_loop_does_after_reading_two_cameras_is_not_put_down_to_the_second)
{
	for (int i = 0; i < FRAMES; i++) {
		capture(self, CAMERA);
		evidence(self, FRAME_IS_IN, 4 * i + 1);
		pass(self, 0.1);
		capture(self, YARD);
		evidence(self, FRAME_IS_IN, 4 * i + 3);
		call(self, ROLE_WRITE, "write", 4, 1);
		pass(self, 20);
		evidence(self, FRAME_READ_FROM, 4 * i + 1);
		call(self, ROLE_INFER, "infer", 3, 5);
		evidence(self, FRAME_READ_FROM, 4 * i + 3);
		call(self, ROLE_INFER, "infer", 3, 7);
	}
	record(self, RUNTIME_RECORD_RELEASE, 0, YARD, 0, 0);
	finish(self);
	EXPECT_EQ(2 * FRAMES, figures(self, "program", "PROCESS", NULL).completed);
	EXPECT_EQ(0, figures(self, "program", "PROCESS", NULL).timed);
	EXPECT_TRUE(fabs(figures(self, "program", "PROCESS", NULL).utilization - 20.1 / 37.1) <
		    0.02);
	EXPECT_EQ(FRAMES, figures(self, "write", "toy", "calls").completed);
	EXPECT_MS(5, figures(self, "infer", "toy", "camera0").latency);
	EXPECT_MS(7, figures(self, "infer", "toy", "camera1").latency);
}

TEST_F(calls, what_such_a_loop_queues_is_not_put_down_to_the_second_either)
{
	capture(self, CAMERA);
	capture(self, YARD);
	pass(self, 5);
	evidence(self, FRAME_SENT, 1);
	self->thread = 2;
	evidence(self, FRAME_RECEIVED, 1);
	call(self, ROLE_INFER, "infer", 3, 5);
	finish(self);
	EXPECT_EQ(1, figures(self, "infer", "toy", "calls").completed);
}

/* The library under the binding reports the picture's address from inside both calls. */
TEST_F(calls, a_picture_that_is_retrieved_is_not_that_of_the_camera_that_was_grabbed_last)
{
	const int64_t address = 0x1000, token = 1;

	capture(self, CAMERA);
	capture(self, YARD);
	enter(self, ROLE_RETRIEVE, "capture", CAMERA);
	evidence(self, FRAME_IS_IN, address);
	leave(self, ROLE_RETRIEVE, CAMERA);
	evidence(self, FRAME_IS_IN, token);
	evidence(self, FRAME_READ_FROM, token);
	evidence(self, FRAME_READ_FROM, address);
	call(self, ROLE_INFER, "infer", 3, 5);
	finish(self);
	EXPECT_EQ(1, figures(self, "infer", "toy", "camera0").completed);
}

TEST_F(calls, the_frames_of_two_cameras_that_are_read_together_keep_their_paths)
{
	for (int i = 0; i < FRAMES; i++) {
		capture(self, CAMERA);
		evidence(self, FRAME_IS_IN, 2 * i + 1);
		capture(self, YARD);
		pass(self, i % 2 ? 20 : 200);
		evidence(self, FRAME_READ_FROM, 2 * i + 1);
		call(self, ROLE_WRITE, "write", 4, 1);
	}
	finish(self);
	pipeline(&self->harness);
	ASSERT_STREQ("camera0", self->harness.summary.paths->stream);
	EXPECT_EQ(FRAMES, self->harness.summary.paths->figures.timed);
	EXPECT_MS(2 + 2 + 110 + 1, self->harness.summary.paths->figures.latency);
}

/* In two rounds of three it skips both frames. */
TEST_F(calls, a_loop_that_finishes_each_cameras_frame_before_it_reads_the_next_is_timed)
{
	for (int i = 0; i < 3 * FRAMES; i++) {
		for (int source = CAMERA; source <= YARD; source++) {
			capture(self, source);
			pass(self, i % 3 == 2 ? 3 * source : 0);
			if (i % 3 == 2 && source == YARD)
				call(self, ROLE_INFER, "infer", 3, 5);
		}
	}
	record(self, RUNTIME_RECORD_RELEASE, 0, YARD, 0, 0);
	finish(self);
	EXPECT_EQ(6 * FRAMES, figures(self, "program", "PROCESS", NULL).timed);
	EXPECT_MS(1, figures(self, "program", "PROCESS", "camera0").latency);
	EXPECT_MS(2, figures(self, "program", "PROCESS", "camera1").latency);
	EXPECT_EQ(FRAMES, figures(self, "infer", "toy", "camera1").completed);
}

TEST_F(calls, a_frame_passes_to_another_thread_by_its_memory_and_never_by_timing)
{
	capture(self, CAMERA);
	evidence(self, FRAME_IS_IN, 0x100);
	self->thread = 2;
	call(self, ROLE_INFER, "infer", 3, 1);
	evidence(self, FRAME_READ_FROM, 0x100);
	call(self, ROLE_INFER, "infer", 3, 7);
	call(self, ROLE_INFER, "infer", 3, 1);
	finish(self);
	EXPECT_EQ(1, figures(self, "infer", "toy", "camera0").completed);
	EXPECT_MS(7, figures(self, "infer", "toy", "camera0").latency);
	EXPECT_EQ(2, figures(self, "infer", "toy", "calls").completed);
}

TEST_F(calls, memory_that_held_an_earlier_frame_does_not_make_the_present_one_older)
{
	capture(self, CAMERA);
	evidence(self, FRAME_IS_IN, 0x100);
	call(self, ROLE_WRITE, "write", 4, 1);
	capture(self, CAMERA);
	evidence(self, FRAME_READ_FROM, 0x100);
	call(self, ROLE_WRITE, "write", 4, 1);
	finish(self);
	EXPECT_EQ(2, only_path(self)->figures.timed);
	EXPECT_MS(3, only_path(self)->figures.latency);
}

TEST_F(calls, a_queue_has_the_wait_and_its_worker_the_time_behind_it)
{
	for (int i = 0; i < FRAMES; i++) {
		self->thread = 1;
		capture(self, CAMERA);
		evidence(self, FRAME_SENT, i);
		evidence(self, FRAME_ASKED, 0);
		pass(self, 8);
		self->thread = 2;
		evidence(self, FRAME_RECEIVED, i);
		pass(self, 3);
		call(self, ROLE_WRITE, "write", 4, 1);
		evidence(self, FRAME_ASKED, 0);
	}
	finish(self);
	EXPECT_MS(8, figures(self, "program", NAMES_QUEUE_PROCESS, NULL).latency);
	EXPECT_MS(3, figures(self, "program", "WORKER", NULL).latency);
	EXPECT_MS(2 + 8 + 3 + 1, only_path(self)->figures.latency);
}

/* Ten frames are handed on, 50 ms apart, and the worker takes only the first three. */
static void fall_behind(scenario *self, enum runtime_evidence how)
{
	for (int i = 0; i < FRAMES; i++) {
		capture(self, CAMERA);
		evidence(self, how, i);
		evidence(self, FRAME_ASKED, 0);
		pass(self, 48);
	}
	self->thread = 2;
	for (int i = 0; i < 3; i++) {
		evidence(self, FRAME_RECEIVED, i);
		call(self, ROLE_WRITE, "write", 4, 50);
		evidence(self, FRAME_ASKED, 0);
	}
}

TEST_F(calls, frames_that_are_left_in_a_queue_are_ongoing_there)
{
	struct figures queue;

	fall_behind(self, FRAME_QUEUED);
	evidence(self, FRAME_DISCARDED, 3);
	/* The last one did not get in after all. */
	evidence(self, FRAME_SENT, FRAMES - 1);
	finish(self);
	queue = figures(self, "program", NAMES_QUEUE_PROCESS, NULL);
	EXPECT_EQ(3, queue.completed);
	EXPECT_EQ(1, queue.dropped);
	EXPECT_EQ(FRAMES - 5, queue.ongoing);
	EXPECT_MS(FRAMES * 50 - 2, queue.latency);
	EXPECT_MS(FRAMES * 50 + 50, only_path(self)->figures.latency);
}

TEST_F(calls, frames_of_a_queue_that_is_freed_stay_ongoing_but_are_no_longer_open)
{
	fall_behind(self, FRAME_QUEUED);
	for (int i = 3; i < FRAMES; i++)
		evidence(self, FRAME_STRANDED, i);
	EXPECT_EQ(0, self->harness.profile->lineage.open_count);
	finish(self);
	EXPECT_EQ(FRAMES - 3, figures(self, "program", NAMES_QUEUE_PROCESS, NULL).ongoing);
}

TEST_F(calls, frames_that_went_into_a_pipe_are_not_known_to_wait)
{
	fall_behind(self, FRAME_SENT);
	finish(self);
	EXPECT_EQ(3, figures(self, "program", NAMES_QUEUE_PROCESS, NULL).completed);
	EXPECT_EQ(0, figures(self, "program", NAMES_QUEUE_PROCESS, NULL).ongoing);
}

static void mark(scenario *self, uint8_t kind, const char *module, int64_t key)
{
	feed(self, (struct event){ .key = key,
				   .stage = use_stage(&self->harness, module, 0),
				   .stream = self->harness.stream,
				   .kind = kind });
}

TEST_F(calls, a_model_that_is_run_inside_a_marked_stage_has_that_stages_stream)
{
	record(self, RUNTIME_RECORD_RELEASE, 0, 0, 0, 0);
	mark(self, EVENT_BEGIN, "detect", 40);
	call(self, ROLE_INFER, "infer", 3, 7);
	mark(self, EVENT_END, "detect", 40);
	call(self, ROLE_INFER, "infer", 3, 1);
	finish(self);
	EXPECT_MS(7, figures(self, "infer", "toy", "door").latency);
	EXPECT_EQ(1, figures(self, "infer", "toy", "calls").completed);
}

TEST_F(calls, a_marked_stage_and_the_model_in_it_are_taken_out_of_the_program_once)
{
	capture(self, CAMERA);
	pass(self, 4);
	mark(self, EVENT_BEGIN, "detect", 40);
	pass(self, 1);
	call(self, ROLE_INFER, "infer", 3, 7);
	mark(self, EVENT_END, "detect", 40);
	finish(self);
	EXPECT_MS(4, figures(self, "program", "PROCESS", NULL).latency);
}

TEST_F(calls, a_range_around_the_capture_counts_once_and_adds_no_path)
{
	for (int i = 0; i < FRAMES; i++) {
		enter(self, ROLE_STAGE, "round", 9);
		capture(self, CAMERA);
		pass(self, 3);
		call(self, ROLE_WRITE, "write", 4, 1);
		leave(self, ROLE_STAGE, 9);
	}
	finish(self);
	EXPECT_EQ(FRAMES, figures(self, "round", "toy", NULL).counter);
	EXPECT_MS(6, figures(self, "round", "toy", NULL).latency);
	EXPECT_MS(3, figures(self, "program", "PROCESS", NULL).latency);
	EXPECT_MS(6, only_path(self)->figures.latency);
}

TEST_F(calls, a_cameras_frame_is_timed_from_its_making_and_those_that_it_skipped_are_drops)
{
	for (int i = 0; i < FRAMES; i++) {
		enter(self, ROLE_CAPTURE, "capture", CAMERA);
		pass(self, 30);
		record(self, RUNTIME_RECORD_ARRIVAL, 0, ns(self->now - 4), UINT32_MAX - 7 + 3 * i,
		       0);
		leave(self, ROLE_CAPTURE, CAMERA);
	}
	finish(self);
	EXPECT_MS(4, figures(self, "capture", "toy", NULL).latency);
	EXPECT_EQ(2 * (FRAMES - 1), figures(self, "capture", "toy", NULL).dropped);
}

/* The module that is blamed when the loop stops in a call, or with no @module between two. */
static const char *stall_after(scenario *self, enum runtime_role role, const char *module)
{
	for (int i = 0; i < 3 * FRAMES; i++) {
		capture(self, CAMERA);
		call(self, ROLE_INFER, "infer", 3, 20);
		call(self, ROLE_WRITE, "write", 4, 1);
	}
	if (role != ROLE_CAPTURE)
		capture(self, CAMERA);
	if (module)
		enter(self, role, module, CAMERA);
	for (int i = 0; i < FRAMES; i++) {
		pass(self, 500);
		feed(self, (struct event){ .length = ns(500),
					   .reason = WAIT_DEVICE,
					   .kind = EVENT_WAIT,
					   .flags = EVENT_UNFINISHED });
	}
	if (event_chain_finish(&self->chain, ns(self->now)))
		abort();
	pipeline(&self->harness);
	for (size_t i = 0; i < self->harness.summary.finding_count; i++)
		if (self->harness.summary.findings[i].kind == FINDING_STALL)
			return self->harness.summary.findings[i].place.module;
	return "no stall";
}

TEST_F(calls, a_model_that_never_returns_is_where_the_pipeline_stalls)
{
	EXPECT_STREQ("infer", stall_after(self, ROLE_INFER, "infer"));
}

TEST_F(calls, a_camera_that_never_answers_is_where_the_pipeline_stalls)
{
	EXPECT_STREQ("capture", stall_after(self, ROLE_CAPTURE, "capture"));
}

TEST_F(calls, a_program_that_never_asks_again_is_where_the_pipeline_stalls)
{
	EXPECT_STREQ("program", stall_after(self, ROLE_NONE, NULL));
}

TEST_F(calls, a_call_whose_return_was_lost_is_unknown_and_hides_no_later_one)
{
	enter(self, ROLE_INFER, "infer", 3);
	pass(self, 50);
	self->flags = RUNTIME_RECORD_AFTER_LOSS;
	call(self, ROLE_INFER, "infer", 3, 7);
	finish(self);
	EXPECT_EQ(1, figures(self, "infer", "toy", NULL).unknown);
	EXPECT_MS(7, figures(self, "infer", "toy", NULL).latency);
}

TEST_HARNESS_MAIN
