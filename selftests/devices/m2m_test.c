// SPDX-License-Identifier: MIT
/* Codecs that no guest has, played in the order of events that the kernel gives. */
#include <linux/videodev2.h>

#include "kselftest_harness.h"

#include "interpret/v4l2.h"

#define MS NS_PER_MS
#define BUFFERS 4

/* Its queues lie as in struct v4l2_m2m_ctx, and its buffers after them. */
struct client {
	uint32_t process;
	uint64_t results, inputs;
};

static const struct client first = { 10, 0x10000, 0x10300 }, second = { 10, 0x10800, 0x10b00 };

static struct names names;
static struct event_queue event_queue = { .names = &names };
static struct v4l2 v4l2;

FIXTURE(m2m){};

FIXTURE_SETUP(m2m)
{
	v4l2_init(&v4l2, &event_queue);
}

FIXTURE_TEARDOWN(m2m)
{
	v4l2_release(&v4l2);
	event_queue_release(&event_queue);
	names_release(&names);
}

static void step(const struct client *client, enum v4l2_step which, int64_t ms, bool input,
		 int number)
{
	uint64_t queue = input ? client->inputs : client->results;

	v4l2_step(&v4l2, which, ms * MS, client->process, queue, queue << 8 | number % BUFFERS);
}

static struct v4l2_call call(const struct client *client, int64_t ms, bool input, int number,
			     int64_t timestamp, uint32_t flags)
{
	return (struct v4l2_call){
		.minor = 200,
		.type = input ? V4L2_BUF_TYPE_VIDEO_OUTPUT_MPLANE :
				V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE,
		.flags = flags | V4L2_BUF_FLAG_TIMESTAMP_COPY,
		.sequence = number,
		.index = number % BUFFERS,
		.timestamp = timestamp,
		.time = ms * MS,
		.process = client->process,
		.thread = client->process,
		.thread_name = "player",
	};
}

static void give(const struct client *client, int64_t ms, bool input, int number, int64_t timestamp)
{
	struct v4l2_call given = call(client, ms, input, number, timestamp, 0);

	step(client, V4L2_QUEUED, ms, input, number);
	step(client, V4L2_GIVEN, ms, input, number);
	v4l2_give(&v4l2, &given);
}

/* The driver is done with the buffer, and the program takes it at once. */
static void finish(const struct client *client, int64_t ms, bool input, int number,
		   int64_t timestamp, uint32_t flags)
{
	struct v4l2_call taken = call(client, ms, input, number, timestamp, flags);

	step(client, V4L2_DONE, ms, input, number);
	step(client, V4L2_TAKEN, ms, input, number);
	v4l2_deliver(&v4l2, &taken);
	if (!input)
		give(client, ms, false, number, 0);
}

static void start(const struct client *client, int64_t ms)
{
	for (int i = 0; i < BUFFERS; i++)
		give(client, ms, false, i, 0);
}

static void finish_job(const struct client *client, int64_t ms, int number, int64_t timestamp)
{
	finish(client, ms, true, number, timestamp, 0);
	finish(client, ms, false, number, timestamp, 0);
}

/* What became of a stream's jobs, in order: "LATENCY/WORK" in ms, or a word. */
static const char *jobs_of(const char *stream)
{
	static const char *const words[EVENT_KIND_COUNT] = {
		[EVENT_DROP] = "dropped", [EVENT_STOP] = "stopped", [EVENT_ABANDON] = "unknown"
	};
	static char text[1024];
	int64_t begins[256] = {};
	size_t used = 0;

	*text = '\0';
	for (const struct event *event = event_queue.events;
	     event < event_queue.events + event_queue.count; event++) {
		if (strcmp(names.stages[event->stage].module, "driver") != 0 ||
		    strcmp(names.streams[event->stream], stream) != 0)
			continue;
		if (event->kind == EVENT_BEGIN)
			begins[event->key] = event->time;
		else if (event->kind == EVENT_END && !(event->flags & EVENT_UNTIMED))
			used += sprintf(text + used, " %d/%d",
					(int)((event->time - begins[event->key]) / MS),
					(int)(event->work / MS));
		else if (event->kind == EVENT_END || words[event->kind])
			used += sprintf(text + used, " %s", words[event->kind] ?: "untimed");
	}
	return text + !!used;
}

TEST_F(m2m, two_clients_with_equal_timestamps_keep_their_own_jobs_and_share_the_busy_time)
{
	start(&first, 1);
	start(&second, 1);
	give(&first, 100, true, 0, 0);
	give(&first, 100, true, 1, 1);
	give(&second, 105, true, 0, 0);
	finish_job(&first, 140, 0, 0);
	finish_job(&second, 170, 0, 0);
	finish_job(&first, 210, 1, 1);
	EXPECT_STREQ("40/40 110/40", jobs_of("player[10]"));
	EXPECT_STREQ("65/30", jobs_of("player[10] 2"));
}

TEST_F(m2m, the_empty_buffers_of_a_client_that_leaves_take_no_time_from_anothers_job)
{
	start(&first, 1);
	start(&second, 1);
	give(&second, 100, true, 0, 0);
	give(&first, 105, true, 0, 0);
	finish_job(&second, 140, 0, 0);
	for (int i = 0; i < BUFFERS; i++)
		step(&second, V4L2_DONE, 170, false, i);
	finish_job(&first, 180, 0, 0);
	EXPECT_STREQ("75/40", jobs_of("player[10] 2"));
}

TEST_F(m2m, a_result_whose_input_came_before_the_recording_takes_no_other_clients)
{
	start(&second, 1);
	give(&second, 100, true, 0, 7);
	step(&first, V4L2_DONE, 110, true, 0);
	finish(&first, 110, false, 0, 7, 0);
	finish_job(&second, 150, 0, 7);
	EXPECT_STREQ("50/40", jobs_of("player[10]"));
}

TEST_F(m2m, inputs_that_all_have_one_timestamp_pair_in_order)
{
	start(&first, 1);
	for (int i = 0; i < 3; i++)
		give(&first, 100, true, i, 0);
	for (int i = 0; i < 3; i++)
		finish_job(&first, 110 + 10 * i, i, 0);
	EXPECT_STREQ("10/10 20/10 30/10", jobs_of("player[10]"));
}

/* An input comes every 100 ms and takes 10. Each brings out the picture that is due. */
TEST_F(m2m, a_decoder_that_reorders_holds_frames_without_being_busy)
{
	static const int timestamps[] = { 0, 2, 1, 4, 3 };

	start(&first, 1);
	for (int i = 0; i < 5; i++) {
		give(&first, 100 + 100 * i, true, i, timestamps[i]);
		finish(&first, 110 + 100 * i, true, i, timestamps[i], 0);
		if (i)
			finish(&first, 110 + 100 * i, false, i - 1, i - 1, 0);
	}
	/* The first picture needed two inputs, and nothing says that it was idle between them. */
	EXPECT_STREQ("110/110 10/10 210/10 10/10", jobs_of("player[10]"));
}

TEST_F(m2m, the_wait_for_an_empty_buffer_is_not_busy_time)
{
	give(&first, 100, true, 0, 0);
	start(&first, 160);
	finish_job(&first, 170, 0, 0);
	EXPECT_STREQ("70/10", jobs_of("player[10]"));
}

TEST_F(m2m, slices_of_one_picture_are_one_frame_and_a_bad_result_is_a_drop)
{
	start(&first, 1);
	give(&first, 100, true, 0, 5);
	give(&first, 101, true, 1, 5);
	finish(&first, 110, true, 0, 5, 0);
	finish(&first, 120, true, 1, 5, 0);
	finish(&first, 120, false, 0, 5, 0);
	give(&first, 200, true, 2, 6);
	finish(&first, 210, true, 2, 6, 0);
	finish(&first, 210, false, 1, 6, V4L2_BUF_FLAG_ERROR);
	finish(&first, 220, false, 2, 0, V4L2_BUF_FLAG_LAST);
	EXPECT_STREQ("20/20 dropped", jobs_of("player[10]"));
}

TEST_F(m2m, inputs_that_a_seek_discards_are_stopped_and_not_paired_with_later_results)
{
	start(&first, 1);
	give(&first, 100, true, 0, 0);
	give(&first, 100, true, 1, 1);
	give(&first, 900, true, 0, 0);
	finish_job(&first, 910, 0, 0);
	EXPECT_STREQ("stopped stopped 10/10", jobs_of("player[10]"));
}

TEST_F(m2m, an_input_that_never_gets_a_result_is_unknown_or_with_an_error_dropped)
{
	start(&first, 1);
	for (int i = 0; i < 2; i++) {
		give(&first, 10, true, i, i);
		finish(&first, 11, true, i, i, i ? V4L2_BUF_FLAG_ERROR : 0);
	}
	for (int i = 2; i < 3 + EVENT_MAX_REORDERING; i++) {
		give(&first, 10 * i, true, i, i);
		finish_job(&first, 10 * i + 5, i, i);
	}
	EXPECT_STREQ("5/5 dropped unknown", strstr(jobs_of("player[10]"), "5/5 d"));
}

TEST_F(m2m, a_stateless_decoders_job_begins_when_its_request_is_queued)
{
	start(&first, 1);
	for (int i = 0; i < 3; i++) {
		struct v4l2_call given =
			call(&first, 100 + 100 * i, true, i, i, V4L2_BUF_FLAG_IN_REQUEST);

		v4l2_give(&v4l2, &given);
		step(&first, V4L2_QUEUED, 105 + 100 * i, true, i);
		step(&first, V4L2_GIVEN, 105 + 100 * i, true, i);
		finish_job(&first, 125 + 100 * i, i, i);
	}
	/* Nothing says whose the first buffer is until it comes back. */
	EXPECT_STREQ("20/20 20/20", jobs_of("player[10]"));
}

TEST_F(m2m, a_node_that_copies_timestamps_in_one_direction_is_an_ordinary_queue)
{
	int frames = 0;

	for (int i = 0; i < 100; i++) {
		give(&first, 100 + 10 * i, true, i, i);
		finish(&first, 105 + 10 * i, true, i, i, 0);
	}
	v4l2_reset(&v4l2);
	for (const struct event *event = event_queue.events;
	     event < event_queue.events + event_queue.count; event++) {
		EXPECT_STREQ("video200 output", names.stages[event->stage].pipeline);
		frames += !strcmp(names.stages[event->stage].module, "driver") &&
			  event->length == 5 * MS;
	}
	EXPECT_EQ(100, frames);
}

TEST_HARNESS_MAIN
