// SPDX-License-Identifier: MIT
/* The reader library, through its public header alone. */
#include <errno.h>
#include <math.h>
#include <stagetrace.h>
#include <stagetrace_reader.h>
#include <time.h>

#include "kselftest_harness.h"

#define MS 1000000LL

/* Frames from 50 to 200 ms and from 100 to 300 ms, as CNStream writes them. */
static const char json[] =
	"[{\"name\":\"P\",\"ph\":\"b\",\"ts\":50000,\"pid\":\"m\",\"cat\":\"s_1_m_P\",\"id\":1},"
	"{\"name\":\"P\",\"ph\":\"e\",\"ts\":300000,\"pid\":\"m\",\"cat\":\"s_1_m_P\",\"id\":2},"
	"{\"name\":\"P\",\"ph\":\"b\",\"ts\":100000,\"pid\":\"m\",\"cat\":\"s_1_m_P\",\"id\":2},"
	"{\"name\":\"P\",\"ph\":\"e\",\"ts\":200000,\"pid\":\"m\",\"cat\":\"s_1_m_P\",\"id\":1}]";

static const struct stagetrace_process_profile *
first_process(const struct stagetrace_profile *profile)
{
	return &profile->pipeline_profiles[0].module_profiles[0].process_profiles[0];
}

FIXTURE(reader)
{
	struct stagetrace_trace *trace;
	struct stagetrace_profile *profile;
};

FIXTURE_SETUP(reader)
{
	self->trace = stagetrace_trace_new();
	ASSERT_EQ(0, stagetrace_trace_add_string(self->trace, json, strlen(json)));
}

FIXTURE_TEARDOWN(reader)
{
	stagetrace_profile_free(self->profile);
	stagetrace_trace_free(self->trace);
}

TEST_F(reader, a_profile_has_every_level_and_outlives_its_trace)
{
	const struct stagetrace_process_profile *process;

	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	stagetrace_trace_reset(self->trace);
	process = first_process(self->profile);
	EXPECT_TRUE(self->profile->duration == 250 && self->profile->events == 4);
	EXPECT_STREQ("m", self->profile->pipeline_profiles[0].module_profiles[0].module_name);
	EXPECT_TRUE(process->figures.latency == 175 && process->figures.capacity_fps == 8);
	ASSERT_EQ(1, process->stream_count);
	EXPECT_STREQ("s_1", process->stream_profiles[0].stream_name);
	EXPECT_EQ(2, process->stream_profiles[0].figures.completed);
}

TEST_F(reader, losses_factories_and_unseen_drops_have_accessors)
{
	static const char export[] =
		"[{\"ph\":\"M\",\"cat\":\"stg.track\",\"name\":\"stagetrace_stage\",\"tid\":21000,\"args\":"
		"{\"flags\":16384,\"pipeline\":\"p\",\"module\":\"m\",\"process\":\"P\",\"factory\":\"udpsrc\"}},"
		"{\"ph\":\"i\",\"cat\":\"stg.mark\",\"name\":\"packets lost\",\"tid\":21000,\"ts\":1,\"args\":"
		"{\"stream\":\"door\",\"kind\":17,\"key\":\"12\",\"arg\":\"4\"}}]";
	const struct stagetrace_process_profile *process;
	const struct stagetrace_loss *loss;

	stagetrace_trace_reset(self->trace);
	ASSERT_EQ(0, stagetrace_trace_add_string(self->trace, export, strlen(export)));
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	process = first_process(self->profile);
	loss = stagetrace_profile_loss(self->profile, &process->stream_profiles->figures, 0);
	ASSERT_NE(NULL, loss);
	EXPECT_STREQ("network", loss->cause);
	EXPECT_TRUE(loss->packets == 12 && isnan(loss->frames));
	EXPECT_EQ(NULL, stagetrace_profile_loss(self->profile, &process->figures, 1));
	EXPECT_TRUE(isnan(stagetrace_profile_figure(self->profile, &process->figures, "dropped")));
	EXPECT_EQ(STAGETRACE_UNKNOWN_COUNT, process->figures.dropped);
	EXPECT_EQ(STAGETRACE_UNKNOWN_COUNT, process->stream_profiles->figures.counter);
	EXPECT_STREQ("udpsrc", stagetrace_profile_property(self->profile, process, "factory"));
	EXPECT_EQ(NULL, stagetrace_profile_property(self->profile, process, "bin"));
}

TEST_F(reader, a_filtered_profile_has_one_finding_which_covers_it)
{
	struct stagetrace_selection selection = STAGETRACE_SELECT_ALL;
	const struct stagetrace_finding *finding;

	selection.module = "m";
	selection.from = 100 * MS;
	ASSERT_EQ(0, stagetrace_trace_select(self->trace, &selection));
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	stagetrace_trace_reset(self->trace);
	finding = stagetrace_profile_finding(self->profile, 0);
	ASSERT_NE(NULL, finding);
	EXPECT_STREQ("unknown", finding->kind);
	EXPECT_TRUE(finding->from == 100 && finding->to == 250 && !finding->module_name);
	EXPECT_NE(NULL, strstr(finding->text, "filter"));
	EXPECT_EQ(NULL, stagetrace_profile_finding(self->profile, 1));
}

TEST_F(reader, figures_beyond_the_struct_and_gauges_are_found)
{
	static const char own[] =
		"[{\"ph\":\"X\",\"cat\":\"stg.frame\",\"tid\":21000,\"ts\":0,\"dur\":1,\"args\":"
		"{\"begin_flags\":4,\"begin_arg\":100,\"flags\":4,\"arg\":350}},"
		"{\"ph\":\"C\",\"cat\":\"stg.gauge\",\"tid\":22000,\"ts\":0,\"args\":{\"value\":9}},"
		"{\"ph\":\"M\",\"cat\":\"stg.track\",\"name\":\"stagetrace_stage\",\"tid\":22000,\"args\":"
		"{\"flags\":128,\"pipeline\":\"trace\",\"module\":\"load\",\"process\":\"%\"}}]";
	const struct stagetrace_process_profile *process;
	const struct stagetrace_gauge *gauge;

	stagetrace_trace_reset(self->trace);
	ASSERT_EQ(0, stagetrace_trace_add_string(self->trace, own, strlen(own)));
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	process = first_process(self->profile);
	EXPECT_TRUE(stagetrace_profile_figure(self->profile, &process->figures, "cycles") == 250);
	EXPECT_TRUE(stagetrace_profile_figure(self->profile, &process->stream_profiles->figures,
					      "completed") == 1);
	EXPECT_TRUE(isnan(stagetrace_profile_figure(self->profile, &process->figures, "colour")));
	gauge = stagetrace_profile_gauge(self->profile, 0);
	ASSERT_NE(NULL, gauge);
	EXPECT_TRUE(!strcmp(gauge->gauge_name, "load") && gauge->last == 9);
	EXPECT_EQ(NULL, stagetrace_profile_gauge(self->profile, 1));
}

TEST_F(reader, a_window_keeps_a_frames_whole_latency)
{
	struct stagetrace_selection selection = STAGETRACE_SELECT_ALL;

	selection.last = 50 * MS;
	ASSERT_EQ(0, stagetrace_trace_select(self->trace, &selection));
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	EXPECT_TRUE(first_process(self->profile)->figures.latency == 200);
	EXPECT_TRUE(isnan(first_process(self->profile)->figures.fps));
	selection.from = 0;
	EXPECT_EQ(-EINVAL, stagetrace_trace_select(self->trace, &selection));
}

TEST_F(reader, a_merge_goes_through_a_file_and_back)
{
	struct stagetrace_trace *other = stagetrace_trace_new();
	char path[] = "/tmp/stagetrace-XXXXXX";

	close(mkstemp(path));
	ASSERT_EQ(0, stagetrace_trace_add_string(other, json, strlen(json)));
	ASSERT_EQ(0, stagetrace_trace_merge(self->trace, other));
	stagetrace_trace_free(other);
	ASSERT_EQ(0, stagetrace_trace_offset(self->trace, 1, 1000 * MS));
	ASSERT_EQ(0, stagetrace_trace_to_file(self->trace, STAGETRACE_CHROME, path));
	stagetrace_trace_reset(self->trace);
	EXPECT_EQ(0, stagetrace_trace_add_file(self->trace, path));
	unlink(path);
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	EXPECT_EQ(2, self->profile->pipeline_count);
	EXPECT_TRUE(self->profile->duration == 1250);
}

TEST_F(reader, a_failure_has_a_message_and_changes_nothing)
{
	FILE *full = fopen("/dev/full", "w");

	EXPECT_EQ(-EBADMSG, stagetrace_trace_add_string(self->trace, "[{]", 3));
	EXPECT_NE(NULL, strstr(stagetrace_trace_error(self->trace), "at byte 2"));
	EXPECT_EQ(-ENOENT, stagetrace_trace_add_file(self->trace, "/no/such/file"));
	EXPECT_EQ(-ENOENT,
		  stagetrace_trace_to_file(self->trace, STAGETRACE_CHROME, "/no/such/file"));
	EXPECT_EQ(-ENOSPC, stagetrace_trace_write(self->trace, STAGETRACE_REPORT_JSON, full));
	fclose(full);
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	EXPECT_EQ(4, self->profile->events);
}

/* Frames of 100 ms, one after another. */
static int add_steady_frames(struct stagetrace_trace *trace)
{
	char text[4096] = "[";

	for (int i = 0; i < 40; i++)
		snprintf(
			text + strlen(text), sizeof(text) - strlen(text),
			"{\"name\":\"P\",\"ph\":\"%c\",\"ts\":%d,\"pid\":\"m\",\"cat\":\"s_1_m_P\",\"id\":%d}%c",
			"be"[i % 2], i / 2 * 100000 + i % 2 * 99990, i / 2, i < 39 ? ',' : ']');
	stagetrace_trace_reset(trace);
	return stagetrace_trace_add_string(trace, text, strlen(text));
}

TEST_F(reader, a_profile_has_the_prediction_that_was_asked_for)
{
	const struct stagetrace_what_if *prediction;

	ASSERT_EQ(0, add_steady_frames(self->trace));
	EXPECT_EQ(-EINVAL, stagetrace_trace_what_if(self->trace, "m=fast"));
	ASSERT_EQ(0, stagetrace_trace_what_if(self->trace, "n=2x"));
	EXPECT_EQ(-ENOENT, stagetrace_trace_profile(self->trace, &self->profile));
	ASSERT_EQ(0, stagetrace_trace_what_if(self->trace, NULL));
	ASSERT_EQ(0, stagetrace_trace_what_if(self->trace, "m=4x"));
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	prediction = stagetrace_profile_what_if(self->profile);
	ASSERT_TRUE(prediction && !prediction->refusal);
	EXPECT_TRUE(fabs(prediction->fps - 40) < 0.1 && fabs(prediction->latency - 25) < 0.1);
	EXPECT_STREQ("m", prediction->bottleneck);
}

TEST_F(reader, a_reset_trace_is_an_empty_array)
{
	char *text;

	stagetrace_trace_reset(self->trace);
	ASSERT_EQ(0, stagetrace_trace_to_string(self->trace, STAGETRACE_CNSTREAM, &text, NULL));
	EXPECT_STREQ("[]\n", text);
	free(text);
}

static void mark_frames(int count)
{
	stagetrace_stage_t stage = stagetrace_stage("shop", "detect", "PROCESS", 0);
	stagetrace_stream_t door = stagetrace_stream_open("door");
	struct timespec now;

	for (int i = 0; i < count; i++) {
		int64_t end;

		clock_gettime(CLOCK_MONOTONIC, &now);
		end = now.tv_sec * 1000 * MS + now.tv_nsec;
		stagetrace_span(stage, door, i, end - 2 * MS, end);
	}
}

TEST_F(reader, a_program_gets_its_own_live_profile_and_latest_events)
{
	struct stagetrace_live *live, *second;

	mark_frames(5);
	ASSERT_EQ(0, stagetrace_live_start(&live, 100));
	EXPECT_EQ(-EBUSY, stagetrace_live_start(&second, 0));
	for (int round = 1; round <= 3; round++) {
		mark_frames(1000);
		ASSERT_EQ(0, stagetrace_live_profile(live, &self->profile));
		EXPECT_EQ(1000 * round, first_process(self->profile)->figures.completed);
		EXPECT_TRUE(first_process(self->profile)->figures.latency == 2);
		stagetrace_profile_free(self->profile);
	}
	stagetrace_trace_reset(self->trace);
	ASSERT_EQ(0, stagetrace_trace_add_live(self->trace, live));
	stagetrace_live_stop(live);
	EXPECT_FALSE(stagetrace_enabled());
	ASSERT_EQ(0, stagetrace_trace_profile(self->trace, &self->profile));
	EXPECT_EQ(100, first_process(self->profile)->figures.completed);
}

TEST(a_live_profile_may_start_before_the_first_stage)
{
	struct stagetrace_profile *profile;
	struct stagetrace_live *live;

	ASSERT_EQ(0, stagetrace_live_start(&live, 0));
	mark_frames(10);
	ASSERT_EQ(0, stagetrace_live_profile(live, &profile));
	ASSERT_EQ(20, profile->events);
	stagetrace_profile_free(profile);
	stagetrace_live_stop(live);
}

TEST(a_profile_has_its_paths_with_their_parts)
{
	static const char spans[] =
		"[{\"name\":\"PROCESS\",\"ph\":\"b\",\"ts\":0,\"pid\":\"decode\",\"cat\":\"door_decode_PROCESS\",\"id\":1},"
		"{\"name\":\"PROCESS\",\"ph\":\"e\",\"ts\":2000,\"pid\":\"decode\",\"cat\":\"door_decode_PROCESS\",\"id\":1,"
		"\"args\":{\"stream_name\":\"door\",\"timestamp\":1}},"
		"{\"name\":\"PROCESS\",\"ph\":\"b\",\"ts\":3000,\"pid\":\"detect\",\"cat\":\"door_detect_PROCESS\",\"id\":1},"
		"{\"name\":\"PROCESS\",\"ph\":\"e\",\"ts\":8000,\"pid\":\"detect\",\"cat\":\"door_detect_PROCESS\",\"id\":1,"
		"\"args\":{\"stream_name\":\"door\",\"timestamp\":1}}]";
	struct stagetrace_trace *trace = stagetrace_trace_new();
	struct stagetrace_profile *profile;
	const struct stagetrace_path *path;

	ASSERT_EQ(0, stagetrace_trace_add_string(trace, spans, sizeof(spans) - 1));
	ASSERT_EQ(0, stagetrace_trace_profile(trace, &profile));
	stagetrace_trace_free(trace);
	path = stagetrace_profile_path(profile, 0);
	ASSERT_TRUE(path && !stagetrace_profile_path(profile, 1));
	EXPECT_STREQ("door", path->stream_name);
	EXPECT_STREQ("detect", path->to.module_name);
	EXPECT_TRUE(path->figures.latency == 8 && path->clock_error == 0);
	EXPECT_TRUE(stagetrace_profile_figure(profile, &path->figures, "timed") == 1);
	ASSERT_EQ(3, path->part_count);
	EXPECT_TRUE(!path->parts[1].module_name && path->parts[1].latency == 1);
	stagetrace_profile_free(profile);
}

TEST_HARNESS_MAIN
