// SPDX-License-Identifier: MIT
/* Which stage, stream and frame each made-up sample goes to. Times are in milliseconds. */
#include "analysis/finding.h"
#include "lineage/sample_placer.h"
#include "profile/harness.h"

#define STAGE_THREAD 1
#define WORKER_THREAD 2
#define PROCESS 1

FIXTURE(placer)
{
	struct harness harness;
	struct sample_placer *placer;
	uint32_t root;
};

typedef FIXTURE_DATA(placer) fixture;

FIXTURE_SETUP(placer)
{
	harness_open(&self->harness, WINDOW_ALL);
	use_stage(&self->harness, "detect", 0);
	self->root = stacks_push(&self->harness.names.stacks, STACK_EMPTY,
				 (struct function_name){ "loop", "/lib/libqueue.so" });
	self->placer = sample_placer_new(
		&self->harness.names, (struct event_sink){ profile_write, self->harness.profile });
}

FIXTURE_TEARDOWN(placer)
{
	sample_placer_free(self->placer);
	harness_close(&self->harness);
}

static void send(fixture *self, double time, struct event event)
{
	event.time = ns(time);
	event.thread = event.thread ?: STAGE_THREAD;
	event.stage = event_has_stage(&event) ? self->harness.stage : 0;
	event.stream = event_has_stream(&event) ? self->harness.stream : 0;
	if (sample_placer_write(self->placer, &event, 1))
		abort();
}

static void mark(fixture *self, enum event_kind kind, int64_t key, double time)
{
	send(self, time, (struct event){ .key = key, .kind = kind });
}

/* Of 1 ms, in the function @name of @file. The stage's thread comes there from @self->root. */
static void sample(fixture *self, double time, uint32_t thread, uint8_t flags, const char *name,
		   const char *file)
{
	uint32_t caller = thread == STAGE_THREAD ? self->root : STACK_EMPTY;

	send(self, time,
	     (struct event){ .key = PROCESS,
			     .stack = stacks_push(&self->harness.names.stacks, caller,
						  (struct function_name){ name, file }),
			     .weight = ns(1),
			     .thread = thread,
			     .reason = flags & EVENT_OFF_CPU ? WAIT_CONDITION : 0,
			     .kind = EVENT_SAMPLE,
			     .flags = flags | (thread == STAGE_THREAD ? 0 : EVENT_WORKER) });
}

static void notice(fixture *self, double time, uint8_t reason)
{
	send(self, time,
	     (struct event){ .key = WORKER_THREAD,
			     .reason = reason,
			     .kind = EVENT_SAMPLE,
			     .flags = EVENT_PLACED });
}

static const struct process_summary *finish(fixture *self)
{
	if (sample_placer_finish(self->placer))
		abort();
	return pipeline(&self->harness)->modules[0].processes;
}

static double ms_of(const struct stack_summary *stacks)
{
	return stacks ? call_time_sum(stacks->all.total) / NS_PER_MS : 0;
}

TEST_F(placer, a_span_takes_the_samples_of_its_thread_and_idle_waits_are_left_out)
{
	sample(self, 1, STAGE_THREAD, EVENT_OFF_CPU, "idle", "app");
	sample(self, 2, STAGE_THREAD, 0, "before", "app");
	sample(self, 11, STAGE_THREAD, 0, "inside", "app");
	sample(self, 12, STAGE_THREAD, EVENT_OFF_CPU, "device", "app");
	sample(self, 13, WORKER_THREAD, 0, "unrelated", "app");
	send(self, 20, (struct event){ .length = ns(10), .kind = EVENT_SPAN });

	EXPECT_NEAR(2, ms_of(finish(self)->streams[0].stacks));
	EXPECT_NEAR(ns(2), self->harness.summary.outside_stages->all.total.running);
	EXPECT_NEAR(0, self->harness.summary.outside_stages->all.total.waiting);
}

TEST_F(placer, while_a_frame_is_stuck_the_waits_of_the_programs_other_threads_are_kept)
{
	const struct call_tree *outside;

	sample(self, 10, WORKER_THREAD, EVENT_OFF_CPU, "earlier", "app");
	mark(self, EVENT_BEGIN, 1, 100);
	for (int time = 200; time < 5000; time += 100) {
		sample(self, time, STAGE_THREAD, EVENT_PLACED | EVENT_OFF_CPU, "push", "app");
		sample(self, time, WORKER_THREAD, EVENT_OFF_CPU, "upload", "app");
		sample(self, time, WORKER_THREAD + 1, EVENT_OFF_CPU, "idle", "libpool.so");
	}
	finish(self);
	outside = &self->harness.summary.outside_stages->all;

	ASSERT_EQ(1, outside->function_count);
	EXPECT_STREQ("upload", outside->functions->function.name);
	EXPECT_NEAR(ns(48), outside->total.waiting);
}

TEST_F(placer, the_streams_of_a_batch_share_its_samples)
{
	const struct process_summary *row;

	for (int batch = 0; batch < 1000; batch++) {
		use_stream(&self->harness, "door");
		mark(self, EVENT_BEGIN, batch, batch * 10);
		use_stream(&self->harness, "yard");
		mark(self, EVENT_BEGIN, batch, batch * 10);
		sample(self, batch * 10 + 1, STAGE_THREAD, EVENT_PLACED, "infer", "app");
		use_stream(&self->harness, "door");
		mark(self, EVENT_END, batch, batch * 10 + 5);
		use_stream(&self->harness, "yard");
		mark(self, EVENT_END, batch, batch * 10 + 5);
	}
	row = finish(self);
	EXPECT_NEAR(1000, ms_of(row->streams[0].stacks) + ms_of(row->streams[1].stacks));
	EXPECT_TRUE(fabs(ms_of(row->streams[0].stacks) - 500) < 60);
}

TEST_F(placer, a_workers_time_stands_in_for_the_wait_for_it)
{
	const struct call_tree *tree;

	mark(self, EVENT_BEGIN, 1, 100);
	notice(self, 100, WAIT_UNKNOWN);
	for (int i = 1; i < 10; i++) {
		sample(self, 100 + i, STAGE_THREAD, EVENT_PLACED | EVENT_OFF_CPU, "wait", "app");
		sample(self, 100 + i, WORKER_THREAD, 0, "work", "app");
	}
	mark(self, EVENT_END, 1, 110);
	sample(self, 111, WORKER_THREAD, EVENT_OFF_CPU, "idle", "app");
	tree = &finish(self)->stacks->all;

	ASSERT_EQ(1, tree->function_count);
	EXPECT_STREQ("work", tree->functions[0].function.name);
	EXPECT_NEAR(ns(9), tree->total.running);
}

TEST_F(placer, a_thread_that_a_frame_started_counts_only_for_that_frame)
{
	mark(self, EVENT_BEGIN, 1, 0);
	notice(self, 1, WAIT_EXIT);
	sample(self, 2, WORKER_THREAD, 0, "helps", "app");
	mark(self, EVENT_END, 1, 10);
	mark(self, EVENT_BEGIN, 2, 10);
	sample(self, 12, WORKER_THREAD, 0, "goes on", "app");
	mark(self, EVENT_END, 2, 20);

	EXPECT_NEAR(1, ms_of(finish(self)->stacks));
	EXPECT_NEAR(1, ms_of(self->harness.summary.outside_stages));
}

TEST_F(placer, a_library_that_two_busy_stages_call_tells_nothing_of_its_worker)
{
	mark(self, EVENT_BEGIN, 1, 0);
	sample(self, 1, STAGE_THREAD, EVENT_PLACED, "run", "/lib/libmodel.so");
	sample(self, 2, WORKER_THREAD, 0, "known", "/lib/libmodel.so");
	use_stage(&self->harness, "segment", 0);
	mark(self, EVENT_BEGIN, 1, 3);
	sample(self, 4, STAGE_THREAD, EVENT_PLACED, "run", "/lib/libmodel.so");
	sample(self, 5, WORKER_THREAD, 0, "unknown", "/lib/libmodel.so");
	mark(self, EVENT_END, 1, 6);
	use_stage(&self->harness, "detect", 0);
	mark(self, EVENT_END, 1, 7);
	finish(self);

	ASSERT_EQ(1, self->harness.summary.outside_stages->all.function_count);
	EXPECT_STREQ("unknown",
		     self->harness.summary.outside_stages->all.functions[0].function.name);
}

TEST_F(placer, another_thread_of_the_library_that_runs_the_stage_is_no_worker_of_it)
{
	mark(self, EVENT_BEGIN, 1, 0);
	sample(self, 1, STAGE_THREAD, EVENT_PLACED, "run", "/lib/libmodel.so");
	sample(self, 2, WORKER_THREAD, 0, "loop", "/lib/libqueue.so");
	mark(self, EVENT_END, 1, 3);

	EXPECT_NEAR(1, ms_of(finish(self)->stacks));
}

TEST_F(placer, the_idleness_of_its_last_thread_is_no_time_of_a_whole_frame)
{
	use_process(&self->harness, NULL, NAMES_OVERALL_PROCESS, 0);
	sample(self, 1, STAGE_THREAD, EVENT_OFF_CPU, "idle", "app");
	sample(self, 2, STAGE_THREAD, 0, "between", "app");
	send(self, 10, (struct event){ .length = ns(10), .kind = EVENT_SPAN });
	ASSERT_EQ(0, sample_placer_finish(self->placer));

	EXPECT_NEAR(1, ms_of(pipeline(&self->harness)->between_stages));
}

TEST_F(placer, a_bottleneck_names_its_top_functions_and_who_called_the_c_library)
{
	struct stacks *stacks = &self->harness.names.stacks;
	uint32_t copy = stacks_push(
		stacks, stacks_push(stacks, STACK_EMPTY, (struct function_name){ "crop", "app" }),
		(struct function_name){ "memcpy", "/lib/libc.so.6" });

	for (int frame = 0; frame < 500; frame++) {
		mark(self, EVENT_BEGIN, frame, frame * 4);
		for (int i = 0; i < 3; i++)
			sample(self, frame * 4 + i, STAGE_THREAD, EVENT_PLACED, "convolve", "app");
		send(self, frame * 4 + 3,
		     (struct event){ .stack = copy,
				     .weight = ns(1),
				     .kind = EVENT_SAMPLE,
				     .flags = EVENT_PLACED });
		mark(self, EVENT_END, frame, frame * 4 + 4);
	}
	finish(self);

	ASSERT_EQ(FINDING_BOTTLENECK, self->harness.summary.findings[0].kind);
	EXPECT_TRUE(!!strstr(self->harness.summary.findings[0].text,
			     "Top functions: convolve (75%), memcpy in crop (25%)."));
}

TEST_HARNESS_MAIN
