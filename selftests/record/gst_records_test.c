// SPDX-License-Identifier: MIT
/*
 * The GStreamer interpreter reads what a traced program wrote, so any records at all must be safe.
 */
#include <stdio.h>

#include "analysis/analysis.h"
#include "base/util.h"
#include "kselftest_harness.h"
#include "interpret/gst/interpreter.h"
#include "store/seeded.h"
#include "record/gst_kinds.h"

struct check {
	struct names names;
	struct profile *profile;
	size_t events, invalid, drops;
	struct event last;
};

static int check_write(void *context, const struct event *events, size_t count)
{
	struct check *check = context;

	for (const struct event *event = events; event < events + count; event++) {
		bool has_token = event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE;

		check->invalid += event->kind >= EVENT_KIND_COUNT ||
				  llabs(event->time) > EVENT_TIME_LIMIT ||
				  (!has_token && (event->arg < 0 || event->arg > EVENT_TIME_LIMIT));
		check->drops += event->kind == EVENT_DROP;
		check->last = *event;
		if (event->kind != EVENT_GAP)
			check->invalid += event->stage >= check->names.stage_count ||
					  (event_has_stream(event) &&
					   event->stream >= check->names.stream_count);
	}
	check->events += count;
	return check->invalid ? 0 : profile_write(check->profile, events, count);
}

static uint64_t describe_element(struct gst_interpreter *interpreter, struct event record)
{
	uint64_t element = random_below(ARRAY_SIZE(gst_kinds) + 1);
	union gst_description description = { .element = gst_kinds[(element ?: 1) - 1] };
	struct gst_element_info *info = &description.element;

	info->element = element;
	info->parent = random_below(random_below(10) ? 3 : ARRAY_SIZE(gst_kinds));
	info->traits ^= random_below(30) ? 0 : random_below(1 << 14);
	info->pts_shift = (int64_t)((uint64_t)random_below(3) << 62);
	info->pipe = random_below(2);
	snprintf(info->name, sizeof(info->name), "%s%d", info->factory, !random_below(50));
	if (!random_below(50))
		memset(info->factory, 'x',
		       sizeof(*info) - offsetof(struct gst_element_info, factory));
	record.kind = GST_RECORD_ELEMENT;
	send_description(interpreter, &description, record);
	return element;
}

static void describe_link(struct gst_interpreter *interpreter, struct event record)
{
	union gst_description description = { .link.traits = random_below(8) };

	for (struct gst_end_info *end = &description.link.from; end <= &description.link.to;
	     end++) {
		end->element = describe_element(interpreter, record);
		end->ghost = !random_below(10);
		snprintf(end->pad, sizeof(end->pad), "pad_%d", (int)random_below(2));
		if (!random_below(50))
			memset(end->pad, 'x', sizeof(end->pad));
	}
	send_description(interpreter, &description, record);
}

/* Mostly the next packet of one of a few senders. */
static void random_head(struct event *record)
{
	static uint16_t number;
	uint8_t head[GST_RECORD_HEAD_SIZE] = { random_below(20) ? 0x80 : 0, 96 | random_below(2)
											    << 7 };

	number += random_below(4) ? 1 : random_below(random_below(20) ? 8 : 65536) - 4;
	head[2] = number >> 8;
	head[3] = number;
	head[7] = number / 3;
	head[11] = random_below(10) ? 0 : random_below(40);
	memcpy(&record->key, head, 8);
	record->arg = (uint32_t)head[11] << 24;
}

static struct event random_record(int64_t time)
{
	static const uint8_t usual[] = { GST_RECORD_PUSH,   GST_RECORD_PUSH,   GST_RECORD_RETURN,
					 GST_RECORD_RETURN, GST_RECORD_RETURN, GST_RECORD_ITEM,
					 GST_RECORD_PULL,   GST_RECORD_HEAD,   GST_RECORD_MEMORY,
					 GST_RECORD_PUT,    GST_RECORD_GET };
	static const int64_t odd_keys[] = { GST_RECORD_NO_PTS, GST_RECORD_NO_PTS, INT64_MIN,
					    INT64_MAX };
	struct event record = { .time = time - (random_below(50) ? 0 : random_below(time)),
				.key = random_below(5) ? random_below(ARRAY_SIZE(gst_kinds)) :
							 odd_keys[random_below(4)],
				.arg = random_below(6),
				.stage = random_below(random_below(2) ? 4 : 100),
				.stream = random_below(12),
				.thread = random_below(3),
				.kind = usual[random_below(ARRAY_SIZE(usual))],
				.flags = random_below(64) & (random_below(300) ? ~3 : ~0) };

	if (!random_below(8))
		record.kind =
			GST_RECORD_CHUNK + random_below(GST_RECORD_PROBED + 1 - GST_RECORD_CHUNK);
	if (record.kind == GST_RECORD_RETURN)
		record.stream = random_below(8) ? 0 : -random_below(6);
	else if (record.kind >= GST_RECORD_LATE || record.kind == GST_RECORD_MEMORY)
		record.stream = 0;
	else if (record.kind == GST_RECORD_HEAD)
		random_head(&record);
	if (record.kind != GST_RECORD_LINK && !random_below(30))
		record.kind = GST_RECORD_LINK;
	return record;
}

TEST(random_records_give_only_valid_events)
{
	for (int round = 0; round < 20; round++) {
		struct check check = { 0 };
		struct gst_interpreter *interpreter = gst_interpreter_new(
			&check.names, (struct event_sink){ check_write, &check });
		struct summary summary;
		int64_t time = NS_PER_S;

		check.profile = profile_new(&check.names, WINDOW_ALL);
		for (int i = 0; i < 30000; i++) {
			struct event record = random_record(time += random_below(NS_PER_MS));

			if (record.kind == GST_RECORD_LINK)
				describe_link(interpreter, record);
			else
				ASSERT_EQ(0, gst_interpreter_write(interpreter, &record, 1));
			ASSERT_EQ(0, gst_interpreter_advance(interpreter, time));
		}
		EXPECT_EQ(0, gst_interpreter_finish(interpreter, time));
		EXPECT_EQ(0, check.invalid);
		EXPECT_GT(check.events, 5000);
		EXPECT_EQ(0, analysis_summarize(check.profile, &summary));
		summary_release(&summary);
		gst_interpreter_free(interpreter);
		profile_free(check.profile);
		names_release(&check.names);
	}
}

static void send(struct gst_interpreter *interpreter, uint8_t kind, uint32_t thread, int64_t us,
		 int64_t frame)
{
	gst_interpreter_write(interpreter,
			      &(struct event){ .time = us * NS_PER_US,
					       .key = frame,
					       .arg = frame + 1,
					       .thread = thread,
					       .kind = kind },
			      1);
}

/* Thread 1 pushes from "cam" into "queue", and thread 2 from there into "out". */
static struct gst_interpreter *pipeline_open(struct check *check)
{
	const struct gst_element_info elements[] = {
		{ .element = 9, .name = "pipeline" },
		{ 1, 9, .traits = GST_TRAIT_NO_UNLOCK, .class = "Source/Video", .name = "cam" },
		{ 2, 9, .traits = GST_TRAIT_TAKES_ANY | GST_TRAIT_TASK, .sink_pads = 1,
		  .class = "Generic", .name = "queue" },
		{ 3, 9, .traits = GST_TRAIT_SINK, .sink_pads = 1, .class = "Sink", .name = "out" },
	};
	struct gst_interpreter *interpreter =
		gst_interpreter_new(&check->names, (struct event_sink){ check_write, check });

	check->profile = profile_new(&check->names, WINDOW_ALL);
	for (size_t i = 0; i < ARRAY_SIZE(elements); i++)
		send_description(interpreter, &(union gst_description){ .element = elements[i] },
				 (struct event){ .kind = GST_RECORD_ELEMENT });
	for (uint32_t thread = 1; thread <= 2; thread++)
		send_description(interpreter,
				 &(union gst_description){ .link = { .from.element = thread,
								     .to.element = thread + 1 } },
				 (struct event){ .thread = thread, .kind = GST_RECORD_LINK });
	return interpreter;
}

static void pipeline_close(struct gst_interpreter *interpreter, struct check *check)
{
	gst_interpreter_free(interpreter);
	profile_free(check->profile);
	names_release(&check->names);
}

/*
 * Each frame takes 8 ms to make, and then its thread loses 2 ms inside the push to an empty queue.
 */
TEST(a_thread_that_loses_its_cpu_to_the_one_that_it_wakes_is_still_saturated)
{
	struct check check = { 0 };
	struct gst_interpreter *interpreter = pipeline_open(&check);
	struct summary summary;

	for (int64_t frame = 0, start = 1000; frame < 100; frame++, start += 10000) {
		send(interpreter, GST_RECORD_PUSH, 1, start, frame);
		send(interpreter, GST_RECORD_PUSH, 2, start + 100, frame);
		send(interpreter, GST_RECORD_RETURN, 2, start + 1900, 0);
		send(interpreter, GST_RECORD_RETURN, 1, start + 2000, 0);
	}
	ASSERT_EQ(0, gst_interpreter_finish(interpreter, NS_PER_S));
	ASSERT_EQ(0, analysis_summarize(check.profile, &summary));
	EXPECT_STREQ("cam", summary.pipelines->bottleneck ?: "");
	summary_release(&summary);
	pipeline_close(interpreter, &check);
}

TEST(a_wait_that_directly_follows_another_sources_event_is_placed_in_its_element)
{
	const struct event events[] = {
		{ .time = 2 * NS_PER_MS, .domain = DOMAIN_MODULE, .kind = EVENT_GAP },
		{ .time = 3 * NS_PER_MS, .length = NS_PER_MS, .thread = 1, .kind = EVENT_WAIT },
	};
	struct check check = { 0 };
	struct gst_interpreter *interpreter = pipeline_open(&check);

	send(interpreter, GST_RECORD_PUSH, 1, 1000, 0);
	ASSERT_EQ(0, gst_interpreter_write(interpreter, events, ARRAY_SIZE(events)));
	ASSERT_EQ(EVENT_WAIT, check.last.kind);
	ASSERT_EQ(EVENT_PLACED, check.last.flags);
	EXPECT_STREQ("queue", check.names.stages[check.last.stage].module);
	pipeline_close(interpreter, &check);
}

/* Two frames go into the queue, there is a gap, and only the second frame comes out. */
TEST(only_a_gap_in_gstreamers_own_records_leaves_a_leak_in_doubt)
{
	for (uint32_t domain = 0; domain < DOMAIN_COUNT; domain++) {
		const struct event gap = { .time = 3 * NS_PER_MS,
					   .domain = domain,
					   .kind = EVENT_GAP };
		struct check check = { 0 };
		struct gst_interpreter *interpreter = pipeline_open(&check);

		for (int64_t frame = 0; frame < 2; frame++) {
			send(interpreter, GST_RECORD_PUSH, 1, 1000 + 1000 * frame, frame);
			send(interpreter, GST_RECORD_RETURN, 1, 1010 + 1000 * frame, 0);
		}
		ASSERT_EQ(0, gst_interpreter_write(interpreter, &gap, 1));
		send(interpreter, GST_RECORD_PUSH, 2, 4000, 1);
		EXPECT_EQ(domain == DOMAIN_ALL || domain == DOMAIN_MEMORY || domain == DOMAIN_BPF,
			  !check.drops);
		pipeline_close(interpreter, &check);
	}
}

TEST_HARNESS_MAIN
