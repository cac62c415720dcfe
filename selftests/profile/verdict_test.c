// SPDX-License-Identifier: MIT
/*
 * The verdict on simulated pipelines of library stages, which have only begins and ends to go by.
 */
#include "profile/harness.h"
#include "store/seeded.h"

#define FRAMES 400
#define MAX_STEPS 4
#define MAX_WORKERS 64

struct step {
	const char *module;
	double ms;
	int workers; /* zero: the thread of the step before */
	int queue; /* places in front of it, or zero for no limit */
	bool async; /* ends on another thread */
	bool blocks_inside; /* its end waits for room in the next queue */
};

struct scenario {
	double period; /* of a live source, or zero for a file */
	int burst; /* frames that arrive together */
	struct step steps[MAX_STEPS];
};

enum style {
	BEGIN_AND_END,
	WITH_QUEUES,
	SPANS_OF_ONE_THREAD,
	STYLES
};

static struct event events[FRAMES * MAX_STEPS * 4];
static size_t event_count;

static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return a->time != b->time ? (a->time > b->time) - (a->time < b->time) : b->kind - a->kind;
}

static void add(struct harness *harness, enum style style, int key, double from, double to,
		int thread, int ender)
{
	struct event event = {
		.time = ns(from), .key = key, .stage = harness->stage, .thread = thread
	};

	if (style == SPANS_OF_ONE_THREAD) {
		events[event_count++] = (struct event){ .time = ns(to),
							.key = key,
							.arg = ns(to) - ns(from),
							.stage = harness->stage,
							.stream = 0,
							.thread = 1,
							.kind = EVENT_SPAN };
		return;
	}
	events[event_count++] = event;
	event.time = ns(to);
	event.kind = EVENT_END;
	event.thread = ender;
	events[event_count++] = event;
}

static void simulate(struct harness *harness, const struct scenario *scenario, enum style style)
{
	static double free_at[MAX_STEPS][MAX_WORKERS], began[MAX_STEPS][FRAMES];

	memset(free_at, 0, sizeof(free_at));
	event_count = 0;
	for (int key = 0; key < FRAMES; key++) {
		int arrival = key - key % MAX(scenario->burst, 1), group = 0, worker = 0;
		double now = 1 + scenario->period * arrival;

		for (int i = 0; i < MAX_STEPS && scenario->steps[i].module; i++) {
			const struct step *step = &scenario->steps[i], *next = step + 1;
			double ready = now, done;
			int thread;

			if (step->workers) {
				group = i;
				worker = key % step->workers;
			}
			thread = 1 + group * MAX_WORKERS + worker;
			began[i][key] = MAX(now, free_at[group][worker]) + 0.01;
			now = done = began[i][key] + step->ms * (0.97 + random_below(60) / 1000.0);
			if (i + 1 < MAX_STEPS && next->queue && key >= next->queue)
				now = MAX(now, began[i + 1][key - next->queue]);
			free_at[group][worker] = now;

			if (style == WITH_QUEUES && i && step->workers) {
				use_process(harness, step->module, NAMES_QUEUE_PROCESS, 0);
				add(harness, style, key, ready + 0.002, began[i][key] - 0.002, 900,
				    thread);
			}
			use_stage(harness, step->module, 0);
			add(harness, style, key, began[i][key], step->blocks_inside ? now : done,
			    step->async ? 998 : thread, step->async ? 999 : thread);
		}
	}
	qsort(events, event_count, sizeof(*events), by_time);
	for (size_t i = 0; i < event_count; i++)
		put_event(harness, events[i]);
}

static void expect_verdict(struct __test_metadata *_metadata, const char *module,
			   struct scenario scenario)
{
	for (enum style style = 0; style < STYLES; style++) {
		const struct pipeline_summary *shop;
		struct harness harness;

		harness_open(&harness, WINDOW_ALL);
		simulate(&harness, &scenario, style);
		shop = pipeline(&harness);
		EXPECT_STREQ(module, shop->bottleneck ?: "")
		{
			TH_LOG("in style %d: %s", style, shop->reason ?: "");
		}
		harness_close(&harness);
	}
}

#define VERDICT(name, module, ...)                                                   \
	TEST(name)                                                                   \
	{                                                                            \
		expect_verdict(_metadata, module, (struct scenario){ __VA_ARGS__ }); \
	}

VERDICT(the_larger_of_two_on_one_thread, "b", .steps = { { "a", 1, 1 }, { "b", 10 } })

VERDICT(the_stage_behind_a_queue_with_no_limit, "b", .steps = { { "a", 1, 1 }, { "b", 10, 1 } })

VERDICT(not_the_stage_that_is_blocked_behind_it, "b",
	.steps = { { "a", 1, 1, .blocks_inside = true }, { "b", 10, 1, 4 }, { "c", 2, 1, 4 } })

VERDICT(not_a_later_stage_that_is_nearly_as_busy, "a",
	.steps = { { "a", 10, 1 }, { "b", 9.3, 1, 4 } })

VERDICT(the_largest_of_three_on_one_thread, "b", .steps = { { "a", 5, 1 }, { "b", 7 }, { "c", 5 } })

VERDICT(the_serial_stage_behind_eight_workers, "b", .steps = { { "a", 40, 8 }, { "b", 12, 1, 4 } })

VERDICT(the_serial_stage_behind_eight_workers_that_run_ahead, "b",
	.steps = { { "a", 70, 8 }, { "b", 12, 1 } })

VERDICT(the_workers_when_it_is_they_that_fall_behind, "b",
	.steps = { { "a", 1, 1 }, { "b", 40, 4, 8 }, { "c", 3, 1, 4 } })

VERDICT(the_saturated_stage_behind_an_asynchronous_one, "c", .period = 8,
	.steps = { { "a", 0.5, 1 }, { "b", 100, MAX_WORKERS, .async = true }, { "c", 10, 1 } })

VERDICT(none_when_an_asynchronous_stage_keeps_up, "", .period = 2,
	.steps = { { "a", 0.5, 1 }, { "b", 100, MAX_WORKERS, .async = true }, { "c", 0.2, 1 } })

VERDICT(none_when_a_live_source_sets_the_pace, "", .period = 33.3,
	.steps = { { "a", 1, 1 }, { "b", 5, 1 } })

VERDICT(none_when_busy_stages_overlap_but_keep_up, "", .period = 33.3,
	.steps = { { "a", 15, 1 }, { "b", 29, 1 }, { "c", 15, 1 } })

VERDICT(none_when_cameras_arrive_together_and_then_wait, "", .period = 2.08, .burst = 16,
	.steps = { { "a", 0.05, 1 }, { "b", 1.85, 1 } })

VERDICT(a_source_that_is_itself_slow, "a", .steps = { { "a", 30, 1 }, { "b", 2, 1, 4 } })

TEST(none_when_a_double_buffered_stage_keeps_up)
{
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	harness.thread = 1;
	use_stage(&harness, "npu", 0);
	begin(&harness, 0, 0);
	for (int key = 1; key < 50; key++) {
		begin(&harness, key, 33 * key);
		end(&harness, key - 1, 33 * key + 0.01);
	}
	EXPECT_EQ(NULL, pipeline(&harness)->bottleneck);
	harness_close(&harness);
}

TEST(a_stage_with_untraced_work_whose_queue_spills_even_after_a_warm_up)
{
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	harness.thread = 1;
	for (int key = 0; key < 100; key++) {
		double time = 12 * key + (key ? 500 : 0);

		use_process(&harness, "detect", NAMES_QUEUE_PROCESS, 0);
		put(&harness, EVENT_DROP, -1, time, 0);
		frame(&harness, key, time, time + 1);
		use_stage(&harness, "detect", 0);
		frame(&harness, key, time + 1, time + 11);
	}
	ASSERT_STREQ("detect", pipeline(&harness)->bottleneck ?: "");
	EXPECT_NE(NULL, strstr(pipeline(&harness)->reason, "drops 50%"));
	harness_close(&harness);
}

TEST(the_stage_that_another_calls_and_not_its_caller)
{
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	harness.thread = 1;
	for (int key = 0; key < 50; key++) {
		use_stage(&harness, "outer", 0);
		begin(&harness, key, 11 * key);
		use_stage(&harness, "inner", 0);
		frame(&harness, key, 11 * key + 0.5, 11 * key + 10.5);
		use_stage(&harness, "outer", 0);
		end(&harness, key, 11 * key + 10.99);
	}
	EXPECT_STREQ("inner", pipeline(&harness)->bottleneck ?: "");
	harness_close(&harness);
}

TEST(one_saturated_camera_is_named_and_loading_is_not)
{
	struct harness harness;

	harness_open(&harness, WINDOW_ALL);
	use_stage(&harness, "load", STAGE_LOAD);
	for (int key = 0; key < 10; key++)
		frame(&harness, key, 1000 * key - 10000, 1000 * key - 9000);
	use_stage(&harness, "decode", 0);
	for (int key = 0; key < 50; key++) {
		use_stream(&harness, "yard");
		harness.thread = 1;
		begin(&harness, key, 40 * key);
		use_stream(&harness, "door");
		harness.thread = 2;
		frame(&harness, key, 40 * key + 1, 40 * key + 9);
		use_stream(&harness, "yard");
		harness.thread = 1;
		end(&harness, key, 40 * key + 39.9);
	}
	ASSERT_STREQ("decode", pipeline(&harness)->bottleneck ?: "");
	EXPECT_NE(NULL, strstr(pipeline(&harness)->reason, "on stream yard"));
	harness_close(&harness);
}

TEST_HARNESS_MAIN
