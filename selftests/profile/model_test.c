// SPDX-License-Identifier: MIT
/* Random traces, against a slow and literal reading of the rules that keeps every frame. */
#include "profile/harness.h"
#include "store/seeded.h"

#define STREAMS 3
#define EVENTS 3000
#define ALL STREAMS

static const char *const stream_names[] = { "door", "yard", "till", NULL };

enum state {
	OPEN,
	MISSING,
	COMPLETED,
	DROPPED
};

struct model_frame {
	int64_t key, begin, end;
	uint32_t stream;
	enum state state;
	int overtaken;
	bool timed, late;
};

static struct model_frame frames[EVENTS];
static size_t frame_count;

static struct model_frame *model_find(const struct event *event, enum state state)
{
	for (size_t i = 0; i < frame_count; i++)
		if (frames[i].stream == event->stream && frames[i].key == event->key &&
		    frames[i].state == state)
			return &frames[i];
	return NULL;
}

static struct model_frame *model_add(const struct event *event, bool timed)
{
	frames[frame_count] = (struct model_frame){ event->key, event->time - event->arg, 0,
						    event->stream, .timed = timed };
	return &frames[frame_count++];
}

static void model_miss(struct model_frame *frame, int64_t time)
{
	frame->state = MISSING;
	frame->end = time;
}

static void model_take(const struct event *event)
{
	struct model_frame *frame = NULL;

	if (event->kind == EVENT_BEGIN) {
		model_add(event, true);
		return;
	}
	if (event->kind == EVENT_CLOSE) {
		for (size_t i = 0; i < frame_count; i++)
			if (frames[i].stream == event->stream && frames[i].state == OPEN)
				model_miss(&frames[i], event->time);
		return;
	}
	if (event->kind != EVENT_SPAN)
		frame = model_find(event, OPEN) ?: model_find(event, MISSING);
	frame = frame ?: model_add(event, event->kind == EVENT_SPAN);
	frame->late = frame->state == MISSING;
	frame->state = event->kind == EVENT_DROP ? DROPPED : COMPLETED;
	frame->end = event->time;
	for (size_t i = 0; frame->state == COMPLETED && frame->timed && i < frame_count; i++)
		if (frames[i].stream == event->stream && frames[i].state == OPEN &&
		    frames[i].begin < frame->begin && ++frames[i].overtaken > 16)
			model_miss(&frames[i], event->time);
}

static int by_value(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t union_length(const int64_t *begins, const int64_t *ends, size_t count)
{
	int64_t length = 0, from = 0;

	for (size_t i = 0; i < count; i++) {
		if (!i || begins[i] > ends[i - 1])
			from = begins[i];
		if (i + 1 == count || begins[i + 1] > ends[i])
			length += ends[i] - from;
	}
	return length;
}

static struct figures model_figures(uint32_t stream, struct window window)
{
	static int64_t latencies[EVENTS], begins[EVENTS], ends[EVENTS], all_ends[EVENTS];
	struct figures figures = { 0 };
	size_t timed = 0;
	double busy;

	for (const struct model_frame *frame = frames; frame < frames + frame_count; frame++) {
		if (stream != ALL && frame->stream != stream)
			continue;
		if (frame->state == OPEN || frame->end > window.to) {
			figures.ongoing += frame->begin <= window.to;
		} else if (frame->end > window.from && frame->state != COMPLETED) {
			figures.dropped++;
		} else if (frame->end > window.from) {
			all_ends[figures.completed++] = frame->end;
			figures.late += frame->late;
			figures.unmatched += !frame->timed;
			begins[timed] = frame->begin;
			ends[timed] = frame->end;
			latencies[timed] = frame->end - frame->begin;
			figures.latency += frame->timed ? latencies[timed++] / 1e6 : 0;
		}
	}
	if (timed < 2)
		abort();
	qsort(latencies, timed, sizeof(int64_t), by_value);
	qsort(begins, timed, sizeof(int64_t), by_value);
	qsort(ends, timed, sizeof(int64_t), by_value);
	qsort(all_ends, figures.completed, sizeof(int64_t), by_value);
	busy = union_length(begins, ends, timed);

	figures.latency /= timed;
	figures.minimum_latency = latencies[0] / 1e6;
	figures.maximum_latency = latencies[timed - 1] / 1e6;
	figures.p50_latency = latencies[(size_t)ceil(timed * 50.0 / 100) - 1] / 1e6;
	figures.p99_latency = latencies[(size_t)ceil(timed * 99.0 / 100) - 1] / 1e6;
	figures.fps =
		(figures.completed - 1) * 1e9 / (all_ends[figures.completed - 1] - all_ends[0]);
	figures.capacity_fps = timed * 1e9 / busy;
	figures.utilization = busy / (all_ends[figures.completed - 1] - begins[0]);
	for (size_t i = 1; i < figures.completed; i++)
		figures.longest_stall =
			MAX(figures.longest_stall, (all_ends[i] - all_ends[i - 1]) / 1e6);
	return figures;
}

/* Mostly frames that end at once, among some that linger, repeat a key, or never end. */
static struct event random_event(int64_t time, int round)
{
	struct event event = { .time = time, .stream = random_below(STREAMS), .kind = EVENT_BEGIN };
	uint64_t dice = random_below(1000), back = round % 2 ? 1 : 40;

	event.key = round % 3 ? (int64_t)random_next() : (int64_t)random_below(50);
	if (dice < 2) {
		event.kind = EVENT_CLOSE;
	} else if (dice < 100 && round % 5 == 0) {
		event.kind = EVENT_SPAN;
		event.arg = 2 * random_below(3 * NS_PER_MS) + 1;
	} else if (dice < 600) {
		event.kind = dice < 20 ? EVENT_DROP : EVENT_END;
		if (!random_below(300))
			back = frame_count;
		if (frame_count > back && random_below(20)) {
			const struct model_frame *frame =
				&frames[frame_count - 1 - random_below(back)];

			event.key = frame->key;
			event.stream = frame->stream;
		}
	}
	return event;
}

TEST(random_traces_agree_with_the_literal_rules)
{
	for (int round = 0; round < 60; round++) {
		struct window window =
			round % 4 ? WINDOW_ALL : (struct window){ ns(700), ns(2000) };
		int64_t time = 0;
		struct harness harness;

		harness_open(&harness, window);
		use_stage(&harness, "detect", 0);
		for (int i = 0; i < STREAMS; i++)
			use_stream(&harness, stream_names[i]);
		frame_count = 0;
		for (int i = 0; i < EVENTS; i++) {
			struct event event =
				random_event(time += 2 + 2 * random_below(NS_PER_MS), round);

			model_take(&event);
			put_event(&harness, event);
		}

		for (uint32_t stream = 0; stream <= ALL; stream++) {
			struct figures want = model_figures(stream, window);
			struct figures got = row(&harness, stream_names[stream]);

			EXPECT_EQ(want.completed, got.completed);
			EXPECT_EQ(want.dropped, got.dropped);
			EXPECT_EQ(want.ongoing, got.ongoing);
			EXPECT_EQ(want.late, got.late);
			EXPECT_EQ(want.unmatched, got.unmatched);
			EXPECT_NEAR(want.latency, got.latency);
			EXPECT_NEAR(want.minimum_latency, got.minimum_latency);
			EXPECT_NEAR(want.maximum_latency, got.maximum_latency);
			EXPECT_NEAR(want.fps, got.fps);
			EXPECT_NEAR(want.capacity_fps, got.capacity_fps);
			EXPECT_NEAR(want.utilization, got.utilization);
			EXPECT_NEAR(want.longest_stall, got.longest_stall);
			EXPECT_TRUE(fabs(got.p50_latency / want.p50_latency - 1) < 0.01);
			EXPECT_TRUE(fabs(got.p99_latency / want.p99_latency - 1) < 0.01);
		}
		harness_close(&harness);
	}
}

TEST_HARNESS_MAIN
