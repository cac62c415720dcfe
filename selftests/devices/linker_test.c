// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "base/util.h"
#include "lineage/linker.h"

enum {
	DETECT,
	CROP,
	QUEUE,
	OVERALL,
	NPU,
	SLOTS,
	NPU_POST,
	IOCTL
};
enum {
	DOOR,
	YARD,
	QUEUE0,
	QUEUE1
};

struct outcome {
	struct event events[64];
	size_t count;
};

static int keep(void *context, const struct event *events, size_t count)
{
	struct outcome *outcome = context;

	for (size_t i = 0; i < count; i++)
		outcome->events[outcome->count++ % ARRAY_SIZE(outcome->events)] = events[i];
	return 0;
}

FIXTURE(linker)
{
	struct names names;
	struct outcome outcome;
	struct linker *linker;
	int64_t time;
};

FIXTURE_SETUP(linker)
{
	struct names *names = &self->names;

	names_stage(names, "shop", "detect", "PROCESS", 0, DOMAIN_MEMORY);
	names_stage(names, "shop", "crop", "PROCESS", 0, DOMAIN_MEMORY);
	names_stage(names, "shop", "encode", "INPUT_QUEUE", 0, DOMAIN_MEMORY);
	names_stage(names, "shop", NULL, "OVERALL", 0, DOMAIN_MEMORY);
	names_stage(names, "npu0", "core", "PROCESS", 0, DOMAIN_MODULE);
	names_stage(names, "isp0", "core", "PROCESS", STAGE_REUSED_KEYS, DOMAIN_MODULE);
	names_stage(names, "npu0", "post", "PROCESS", 0, DOMAIN_BPF);
	names_stage(names, "probes", "ioctl", "PROCESS", 0, DOMAIN_BPF);
	names_stream(names, "door");
	names_stream(names, "yard");
	names_stream(names, "npu0/queue0");
	names_stream(names, "npu0/queue1");
	self->linker = linker_new(names, (struct event_sink){ keep, &self->outcome });
	ASSERT_NE(NULL, self->linker);
}

FIXTURE_TEARDOWN(linker)
{
	linker_free(self->linker);
	names_release(&self->names);
}

typedef FIXTURE_DATA(linker) fixture;

/* Gives the last event that came out. */
static struct event put(fixture *self, struct event event)
{
	event.time = ++self->time;
	self->outcome = (struct outcome){ 0 };
	if (linker_write(self->linker, &event, 1))
		abort();
	return self->outcome.events[MAX(self->outcome.count, 1) - 1];
}

static struct event frame(fixture *self, uint8_t kind, uint32_t thread, uint32_t stage,
			  uint32_t stream, int64_t key)
{
	return put(self, (struct event){ .kind = kind,
					 .thread = thread,
					 .stage = stage,
					 .stream = stream,
					 .key = key });
}

/* Gives the keys of the frames that the job is linked to, as decimal digits, newest first. */
static int submit(fixture *self, uint32_t thread, int64_t job)
{
	int keys = 0;

	frame(self, EVENT_LINK_TO, thread, NPU, QUEUE0, job);
	for (size_t i = 0; i < self->outcome.count; i++)
		if (self->outcome.events[i].kind == EVENT_LINK_FROM)
			keys = 10 * keys + (int)self->outcome.events[i].key;
	return keys;
}

static uint32_t stream_of(fixture *self, int64_t job)
{
	return frame(self, EVENT_END, 0, NPU, QUEUE0, job).stream;
}

TEST_F(linker, a_job_belongs_to_its_own_threads_frame_and_takes_its_stream)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	frame(self, EVENT_BEGIN, 20, DETECT, YARD, 2);
	EXPECT_EQ(1, submit(self, 10, 100));
	EXPECT_EQ(2, submit(self, 20, 101));
	frame(self, EVENT_END, 10, DETECT, DOOR, 1);
	EXPECT_EQ(DOOR, stream_of(self, 100));
	EXPECT_EQ(YARD, stream_of(self, 101));
	EXPECT_EQ(QUEUE0, stream_of(self, 102));
}

TEST_F(linker, a_job_from_a_thread_with_no_open_frame_is_not_linked)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	frame(self, EVENT_END, 20, DETECT, DOOR, 1);
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 2);
	frame(self, EVENT_DROP, 10, DETECT, DOOR, 2);
	frame(self, EVENT_BEGIN, 10, QUEUE, DOOR, 3);
	frame(self, EVENT_BEGIN, 10, OVERALL, DOOR, 4);
	EXPECT_EQ(0, submit(self, 10, 100));
	EXPECT_EQ(0, self->outcome.count);
	EXPECT_EQ(QUEUE0, stream_of(self, 100));
}

TEST_F(linker, the_innermost_open_stage_submits)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	frame(self, EVENT_BEGIN, 10, CROP, DOOR, 2);
	EXPECT_EQ(2, submit(self, 10, 100));
	frame(self, EVENT_END, 10, CROP, DOOR, 2);
	EXPECT_EQ(1, submit(self, 10, 101));
	EXPECT_EQ(1, submit(self, 10, 102));
}

TEST_F(linker, frames_still_in_flight_are_no_part_of_the_next_job)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	EXPECT_EQ(1, submit(self, 10, 100));
	frame(self, EVENT_BEGIN, 10, DETECT, YARD, 2);
	EXPECT_EQ(2, submit(self, 10, 101));
}

TEST_F(linker, a_batch_of_several_streams_is_linked_whole_and_stays_on_its_queue)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	frame(self, EVENT_BEGIN, 10, DETECT, YARD, 2);
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 3);
	EXPECT_EQ(321, submit(self, 10, 100));
	EXPECT_EQ(QUEUE0, stream_of(self, 100));
}

TEST_F(linker, nothing_is_linked_across_a_loss)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	put(self,
	    (struct event){ .kind = EVENT_GAP, .stream = DOMAIN_MEMORY, .key = self->time + 3 });
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 2);
	EXPECT_EQ(0, submit(self, 10, 100));
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 3);
	EXPECT_EQ(3, submit(self, 10, 101));
}

TEST_F(linker, equal_job_numbers_from_two_queues_stay_apart_on_one_stream)
{
	struct event job = { .kind = EVENT_LINK_TO, .thread = 10, .stage = NPU, .key = 5 };
	struct event first, second;

	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	submit(self, 10, 5);
	job.stream = QUEUE1;
	job.arg = 1;
	put(self, job);
	first = frame(self, EVENT_BEGIN, 0, NPU, QUEUE0, 5);
	second = frame(self, EVENT_BEGIN, 0, NPU, QUEUE1, 5);
	EXPECT_EQ(first.stream, second.stream);
	EXPECT_NE(first.key, second.key);
}

TEST_F(linker, a_job_whose_number_is_reused_is_linked_but_stays_on_its_queue)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	EXPECT_EQ(QUEUE0, frame(self, EVENT_LINK_TO, 10, SLOTS, QUEUE0, 0).stream);
	EXPECT_EQ(2, self->outcome.count);
}

TEST_F(linker, a_job_whose_stream_the_user_chose_is_linked_but_stays_there)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	put(self, (struct event){ .kind = EVENT_LINK_TO,
				  .flags = EVENT_KEEPS_STREAM,
				  .thread = 10,
				  .stage = NPU,
				  .stream = QUEUE0,
				  .key = 100 });
	EXPECT_EQ(2, self->outcome.count);
	EXPECT_EQ(QUEUE0, stream_of(self, 100));
}

TEST_F(linker, a_job_keeps_its_frames_stream_when_another_thread_starts_its_next_stage)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	submit(self, 10, 100);
	frame(self, EVENT_LINK_TO, 99, NPU_POST, QUEUE0, 100);
	EXPECT_EQ(DOOR, stream_of(self, 100));
	EXPECT_EQ(DOOR, frame(self, EVENT_BEGIN, 0, NPU_POST, QUEUE0, 100).stream);
}

TEST_F(linker, a_job_that_a_probed_kernel_function_submits_reaches_the_callers_stream)
{
	frame(self, EVENT_BEGIN, 10, DETECT, DOOR, 1);
	frame(self, EVENT_LINK_TO, 10, IOCTL, QUEUE1, 7);
	frame(self, EVENT_BEGIN, 10, IOCTL, QUEUE1, 7);
	EXPECT_EQ(7, submit(self, 10, 100));
	EXPECT_EQ(DOOR, stream_of(self, 100));
}

TEST_F(linker, frames_that_never_end_and_endless_jobs_do_not_stop_new_links)
{
	for (int i = 0; i < 150000; i++) {
		frame(self, EVENT_BEGIN, i % 2 ? 10 : 100 + i, DETECT, DOOR, 10 + i);
		submit(self, i % 2 ? 10 : 100 + i, i);
	}
	frame(self, EVENT_BEGIN, 10, DETECT, YARD, 1);
	EXPECT_EQ(1, submit(self, 10, -1));
	EXPECT_EQ(YARD, stream_of(self, -1));
	EXPECT_EQ(DOOR, stream_of(self, 100000));
}

TEST_HARNESS_MAIN
