// SPDX-License-Identifier: MIT
/* Simulated cameras of 25 frames a second, of which "cam2" has a fault. */
#include "profile/harness.h"

#define FRAMES 200
#define PERIOD 40.0
#define MAX_CAMERAS 8

/* Times are milliseconds. */
struct fault {
	int cameras; /* 5 if zero */
	int faulty; /* how many, from cam2 on; 1 if zero */
	double work; /* added to each frame in the decoder */
	double hang; /* added to one frame there */
	double wait; /* added to each frame in the queue */
	int drop_every; /* the decoder drops one frame in so many */
	int keep_every; /* the source sends one frame in so many */
	int silent_from, silent_to; /* the source does not send these frames */
};

static struct event events[MAX_CAMERAS * FRAMES * 6];
static size_t event_count;

static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

/* Gives the time at which the frame goes on. */
static double pass(struct harness *harness, enum event_kind fate, int key, double from,
		   double length)
{
	events[event_count++] = (struct event){ .time = ns(from),
						.key = key,
						.arg = 0,
						.stage = harness->stage,
						.stream = harness->stream };
	events[event_count++] = (struct event){ .time = ns(from + length),
						.key = key,
						.arg = 0,
						.stage = harness->stage,
						.stream = harness->stream,
						.kind = fate };
	return from + length + 0.01;
}

static void play_camera(struct harness *harness, int camera, bool branches,
			const struct fault *fault)
{
	char name[16], source[32] = "source", decoder[32] = "decode", queue[32] = "queue";
	double free_at = 0;

	sprintf(name, "cam%d", camera);
	if (branches) {
		sprintf(source, "%s", name);
		sprintf(decoder, "%s_decode", name);
		sprintf(queue, "queue%d", camera + 7);
	}
	use_stream(harness, name);
	for (int key = 0; key < FRAMES; key++) {
		bool drops = fault->drop_every && key % fault->drop_every == 1;
		double now = key * PERIOD + camera;

		if ((fault->keep_every && key % fault->keep_every) || now < free_at ||
		    (key >= fault->silent_from && key < fault->silent_to))
			continue;
		use_stage(harness, source, 0);
		now = pass(harness, EVENT_END, key, now, 0.1);
		use_stage(harness, decoder, 0);
		free_at = now = pass(harness, drops ? EVENT_DROP : EVENT_END, key, now,
				     2 + fault->work + (key == 50 ? fault->hang : 0));
		use_process(harness, queue, NAMES_QUEUE_PROCESS, 0);
		names_describe_stage(&harness->names, harness->stage, "queue", NULL);
		if (!drops)
			pass(harness, EVENT_END, key, now, 5 + fault->wait);
	}
}

static void describe(char *text, size_t size, bool branches, const struct fault *fault)
{
	FILE *out = fmemopen(text, size, "w");
	const struct pipeline_summary *shop;
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	event_count = 0;
	for (int i = 0; i < (fault->cameras ?: 5); i++)
		play_camera(&harness, i, branches,
			    i >= 2 && i < 2 + (fault->faulty ?: 1) ? fault : &(struct fault){ 0 });
	qsort(events, event_count, sizeof(*events), by_time);
	for (size_t i = 0; i < event_count; i++)
		put_event(&harness, events[i]);
	shop = pipeline(&harness);
	for (size_t i = 0; i < shop->outlier_count; i++)
		fprintf(out, "%s %s %s: %s", shop->outliers[i].stream, shop->outliers[i].symptom,
			shop->outliers[i].module, shop->outliers[i].reason);
	fclose(out);
	harness_close(&harness);
}

/* The cameras share their stages, and then each has a branch of its own. */
#define OUTLIER(name, symptom, shared, own, reason, ...)                             \
	TEST(name)                                                                   \
	{                                                                            \
		char text[1024] = "";                                                \
                                                                                     \
		describe(text, sizeof(text), false, &(struct fault){ __VA_ARGS__ }); \
		EXPECT_STREQ("cam2 " symptom " " shared ": " reason, text);          \
		describe(text, sizeof(text), true, &(struct fault){ __VA_ARGS__ });  \
		EXPECT_STREQ("cam2 " symptom " " own ": " reason, text);             \
	}

#define NO_OUTLIER(name, ...)                                                       \
	TEST(name)                                                                  \
	{                                                                           \
		char text[1024] = "";                                               \
                                                                                    \
		describe(text, sizeof(text), true, &(struct fault){ __VA_ARGS__ }); \
		EXPECT_STREQ("", text);                                             \
	}

OUTLIER(a_large_picture_is_slow_in_its_decoder, "slow", "decode", "cam2_decode",
	"Takes 20.0 ms of work for a frame; 2.00 ms is usual.", .work = 18)

OUTLIER(the_low_rate_behind_a_slow_stage_is_not_a_second_fault, "slow", "decode", "cam2_decode",
	"Takes 100 ms of work for a frame; 2.00 ms is usual.", .work = 98)

OUTLIER(damaged_frames_are_drops_in_the_decoder, "drops", "decode", "cam2_decode",
	"Drops 25% of its frames; 0% is usual.", .drop_every = 4)

OUTLIER(a_stage_that_hangs_is_named_and_not_the_source_that_it_holds_up, "hangs", "decode",
	"cam2_decode", "Takes up to 1.00 s over one frame; 2.00 ms is usual.", .hang = 998)

OUTLIER(a_source_that_stalls_is_named_and_not_the_stages_behind_it, "pauses", "source", "cam2",
	"Delivers nothing for 2.00 s on end; 40.0 ms is usual.", .silent_from = 51,
	.silent_to = 100)

OUTLIER(a_camera_that_dies_after_a_few_frames_is_absent, "absent", "source", "cam2",
	"Delivers for only 320 ms in all; 7.96 s is usual.", .silent_from = 9, .silent_to = FRAMES)

OUTLIER(a_camera_that_dies_is_absent, "absent", "source", "cam2",
	"Delivers for only 4.00 s in all; 7.96 s is usual.", .silent_from = 101,
	.silent_to = FRAMES)

OUTLIER(a_low_rate_is_no_pause, "sparse", "source", "cam2",
	"Delivers 2.50 frames a second; 25.0 is usual.", .keep_every = 10)

TEST(a_backlog_is_a_wait_in_the_queue)
{
	char text[1024] = "";

	describe(text, sizeof(text), true, &(struct fault){ .wait = 495 });
	EXPECT_STREQ("cam2 waits queue9: Frames wait 500 ms here; 5.00 ms is usual.", text);
}

NO_OUTLIER(equal_cameras_do_not_stand_out, .cameras = MAX_CAMERAS)
NO_OUTLIER(twice_the_work_does_not_stand_out, .work = 2)
NO_OUTLIER(two_dropped_frames_do_not_stand_out, .drop_every = 100)
NO_OUTLIER(half_of_the_cameras_do_not_stand_out, .cameras = 4, .faulty = 2, .work = 18)

TEST_HARNESS_MAIN
