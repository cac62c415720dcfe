// SPDX-License-Identifier: MIT
/* The GStreamer interpreter reads what a traced program wrote, so any records at all must be safe.
 */
#include <stdio.h>

#include "base/util.h"
#include "kselftest_harness.h"
#include "analysis/analysis.h"
#include "interpret/gst/interpreter.h"
#include "store/seeded.h"
#include "uapi/gst_record.h"

static const char *const factories[] = { "queue",     "multiqueue", "rtpjitterbuffer", "valve",
					 "videorate", "vp8dec",	    "x264enc",	       "rtpvp8pay",
					 "h264parse", "qtdemux",    "mp4mux",	       "compositor",
					 "tee",	      "filesrc",    "appsink" };

struct check {
	struct names names;
	struct profile *profile;
	size_t events, invalid;
};

static int check_write(void *context, const struct event *events, size_t count)
{
	struct check *check = context;

	for (const struct event *event = events; event < events + count; event++) {
		check->invalid += event->kind >= EVENT_KIND_COUNT || event->arg < 0 ||
				  event->arg > EVENT_TIME_LIMIT ||
				  llabs(event->time) > EVENT_TIME_LIMIT;
		if (event->kind != EVENT_GAP)
			check->invalid += event->stage >= check->names.stage_count ||
					  event->stream >= check->names.stream_count;
	}
	check->events += count;
	return check->invalid ? 0 : profile_write(check->profile, events, count);
}

static void random_end(struct gst_end_info *end)
{
	uint64_t element = random_below(ARRAY_SIZE(factories) + 3);

	end->element = element;
	end->pipeline = random_below(2);
	end->traits = random_below(8) ? 0 : random_below(8);
	end->traits |= !element;
	if (element == ARRAY_SIZE(factories) - 1)
		end->traits |= GST_END_SINK;
	end->pts_shift = (int64_t)((uint64_t)random_below(3) << 62);
	end->sink_pads = random_below(10) ? 1 + element % 2 : 0;
	snprintf(end->pad, sizeof(end->pad), "pad_%d", (int)random_below(2));
	snprintf(end->factory, sizeof(end->factory), "%s",
		 factories[element % ARRAY_SIZE(factories)]);
	snprintf(end->name, sizeof(end->name), "e%d", (int)(element + !random_below(50)));
	if (!random_below(50))
		memset(end->pad, 'x', sizeof(*end) - offsetof(struct gst_end_info, pad));
}

static void send_chunks(struct gst_interpreter *interpreter, const union gst_link_chunks *link,
			struct event record)
{
	for (size_t i = 0; i < ARRAY_SIZE(link->chunks); i++)
		gst_interpreter_write(interpreter,
				      &(struct event){ .time = record.time,
						       .key = link->chunks[i].key,
						       .arg = link->chunks[i].arg,
						       .stage = i,
						       .stream = link->chunks[i].id,
						       .thread = record.thread,
						       .kind = GST_RECORD_CHUNK },
				      1);
}

static void describe(struct gst_interpreter *interpreter, struct event record)
{
	union gst_link_chunks link = { 0 };

	random_end(&link.info.from);
	random_end(&link.info.to);
	send_chunks(interpreter, &link, record);
}

static struct event random_record(int64_t time)
{
	static const uint8_t usual[] = { GST_RECORD_PUSH,   GST_RECORD_PUSH,   GST_RECORD_RETURN,
					 GST_RECORD_RETURN, GST_RECORD_RETURN, GST_RECORD_ITEM,
					 GST_RECORD_PULL };
	static const int64_t odd_keys[] = { GST_RECORD_NO_PTS, GST_RECORD_NO_PTS, INT64_MIN,
					    INT64_MAX };
	struct event record = { .time = time - (random_below(50) ? 0 : random_below(time)),
				.key = random_below(5) ? random_below(16) :
							 odd_keys[random_below(4)],
				.arg = random_below(6),
				.stage = random_below(100),
				.stream = random_below(12),
				.thread = random_below(3),
				.kind = usual[random_below(ARRAY_SIZE(usual))],
				.flags = random_below(300) ? 0 : random_below(4) };

	if (!random_below(8))
		record.kind =
			GST_RECORD_CHUNK + random_below(GST_RECORD_EXIT - GST_RECORD_CHUNK + 1);
	if (record.kind == GST_RECORD_RETURN)
		record.stream = random_below(8) ? 0 : -random_below(6);
	else if (record.kind >= GST_RECORD_LATE)
		record.stream = 0;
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
		for (int i = 0; i < 20000; i++) {
			struct event record = random_record(time += random_below(NS_PER_MS));

			if (record.kind == GST_RECORD_LINK)
				describe(interpreter, record);
			ASSERT_EQ(0, gst_interpreter_write(interpreter, &record, 1));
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

/* Each frame takes 8 ms to make, and then its thread loses 2 ms inside the push to an empty queue.
 */
TEST(a_thread_that_loses_its_cpu_to_the_one_that_it_wakes_is_still_saturated)
{
	const struct gst_end_info ends[] = {
		{ 1, 9, GST_END_GENERATES, 0, .factory = "videotestsrc", .name = "cam" },
		{ 2, 9, 0, 1, .factory = "queue", .name = "queue" },
		{ 3, 9, GST_END_SINK, 1, .factory = "fakesink", .name = "out" },
	};
	struct check check = { 0 };
	struct gst_interpreter *interpreter =
		gst_interpreter_new(&check.names, (struct event_sink){ check_write, &check });
	struct summary summary;

	check.profile = profile_new(&check.names, WINDOW_ALL);
	for (uint32_t thread = 1; thread <= 2; thread++) {
		union gst_link_chunks link = { .info = { .from = ends[thread - 1],
							 .to = ends[thread] } };

		send_chunks(interpreter, &link, (struct event){ .thread = thread });
		send(interpreter, GST_RECORD_LINK, thread, 0, 0);
	}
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
	gst_interpreter_free(interpreter);
	profile_free(check.profile);
	names_release(&check.names);
}

TEST_HARNESS_MAIN
