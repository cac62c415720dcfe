// SPDX-License-Identifier: MIT
/* Made-up frames with known times, and the paths and edges that must come of them. */
#include "profile/harness.h"
#include "store/seeded.h"

#define FRAMES 50
#define PERIOD 100

FIXTURE(paths)
{
	struct harness harness;
	struct event events[1 << 15];
	size_t count;
};

FIXTURE_SETUP(paths)
{
	harness_open(&self->harness, WINDOW_ALL);
	self->count = 0;
}

FIXTURE_TEARDOWN(paths)
{
	harness_close(&self->harness);
}

typedef FIXTURE_DATA(paths) fixture;

static uint32_t stage_in(fixture *self, const char *pipeline, const char *module, uint32_t flags)
{
	return names_stage(&self->harness.names, pipeline, module, "PROCESS", flags, DOMAIN_MEMORY);
}

static uint32_t stage(fixture *self, const char *module)
{
	return stage_in(self, "shop", module, 0);
}

static uint32_t element(fixture *self, const char *pipeline, const char *module, uint32_t after)
{
	uint32_t id = stage_in(self, pipeline, module, STAGE_TRACKED);

	if (after != UINT32_MAX)
		names_edge(&self->harness.names, after, id);
	return id;
}

/* Events are put in the order of their times before the profile sees them. */
static struct event *add(fixture *self, enum event_kind kind, uint32_t where, const char *stream,
			 int64_t key, double time)
{
	size_t i = self->count++;

	for (; i && self->events[i - 1].time > ns(time); i--)
		self->events[i] = self->events[i - 1];
	self->events[i] = (struct event){ .time = ns(time),
					  .key = key,
					  .stage = where,
					  .stream = names_stream(&self->harness.names, stream),
					  .thread = self->harness.thread ?: 100 + where,
					  .opening = self->harness.opening,
					  .kind = kind };
	return &self->events[i];
}

static void visit(fixture *self, uint32_t where, const char *stream, int64_t key, double from,
		  double to)
{
	add(self, EVENT_BEGIN, where, stream, key, from);
	add(self, EVENT_END, where, stream, key, to);
}

static void derive(fixture *self, const char *stream, int64_t key, const char *child_stream,
		   int64_t child_key, double time)
{
	static uint8_t token;

	add(self, EVENT_PARENT, 0, stream, key, time)->token = ++token;
	add(self, EVENT_CHILD, 0, child_stream, child_key, time)->token = token;
}

static void pass(fixture *self, enum event_kind kind, uint32_t where, const char *stream,
		 int64_t key, double time, int64_t token, uint8_t flags)
{
	struct event *event = add(self, kind, where, stream, key, time);

	event->token = token;
	event->flags = flags;
}

static const struct summary *summary(fixture *self)
{
	if (profile_write(self->harness.profile, self->events, self->count))
		abort();
	self->count = 0;
	pipeline(&self->harness);
	return &self->harness.summary;
}

/* "STREAM FROM>TO" for each path. */
static const char *paths(fixture *self)
{
	const struct summary *all = summary(self);
	static char text[1024];
	size_t length = 0;

	*text = 0;
	for (size_t i = 0; i < all->path_count; i++)
		length += sprintf(text + length, "%s%s %s>%s", i ? ", " : "", all->paths[i].stream,
				  all->paths[i].from.module, all->paths[i].to.module);
	return text;
}

/* "MODULE MS" for each part of a path, with "-" for the time between stages. */
static const char *parts(fixture *self, size_t index)
{
	const struct summary *all = summary(self);
	static char text[1024];
	size_t length = 0;

	*text = 0;
	for (size_t i = 0; index < all->path_count && i < all->paths[index].part_count; i++)
		length += sprintf(text + length, "%s%s %g", i ? ", " : "",
				  all->paths[index].parts[i].label.module ?: "-",
				  all->paths[index].parts[i].latency);
	return text;
}

/* "FROM>TO" for each inferred edge, and "FROM=TO" for each declared one. */
static const char *edges(fixture *self)
{
	const struct summary *all = summary(self);
	static char text[1024];
	size_t length = 0;

	*text = 0;
	for (size_t i = 0; i < all->edge_count; i++)
		length +=
			sprintf(text + length, "%s%s%c%s", i ? " " : "", all->edges[i].from.module,
				all->edges[i].declared ? '=' : '>', all->edges[i].to.module);
	return text;
}

static const struct figures *figures(fixture *self, size_t index)
{
	return &summary(self)->paths[index].figures;
}

#define for_each_period(k, t) for (int(k) = 0, (t) = 0; (k) < FRAMES; (k)++, (t) += PERIOD)

TEST_F(paths, the_parts_are_means_over_the_frames_that_arrive)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");

	for_each_period(k, t) {
		/*
		 * The slow frames are dropped, so they are in the row of decode but not its part.
		 */
		int length = k % 5 ? 4 : 40;

		visit(self, decode, "door", k, t, t + length);
		add(self, EVENT_BEGIN, detect, "door", k, t + length + 1);
		add(self, k % 5 ? EVENT_END : EVENT_DROP, detect, "door", k, t + length + 21);
	}
	ASSERT_STREQ("door decode>detect", paths(self));
	EXPECT_STREQ("decode 4, - 1, detect 20", parts(self, 0));
	EXPECT_NEAR(25, figures(self, 0)->latency);
	EXPECT_EQ(40, figures(self, 0)->timed);
	EXPECT_EQ(10, figures(self, 0)->dropped);
	EXPECT_EQ(50, figures(self, 0)->counter);
}

TEST_F(paths, a_short_branch_beside_a_long_one_has_a_path_of_its_own)
{
	uint32_t src = stage(self, "src"), detect = stage(self, "detect");
	uint32_t preview = stage(self, "preview");

	for_each_period(k, t) {
		visit(self, src, "door", k, t, t + 1);
		visit(self, detect, "door", k, t + 1.25, t + 11);
		visit(self, preview, "door", k, t + 1.5, t + 9);
	}
	EXPECT_STREQ("door src>detect, door src>preview", paths(self));
	EXPECT_STREQ("src>detect src>preview", edges(self));
	EXPECT_STREQ("src 1, - 0.5, preview 7.5", parts(self, 1));
}

TEST_F(paths, a_declared_edge_overrules_the_order_of_the_visits)
{
	uint32_t src = stage(self, "src"), detect = stage(self, "detect");
	uint32_t preview = stage(self, "preview");

	names_edge(&self->harness.names, src, detect);
	for_each_period(k, t) {
		visit(self, src, "door", k, t, t + 1);
		visit(self, preview, "door", k, t + 1, t + 3);
		visit(self, detect, "door", k, t + 30, t + 40);
	}
	EXPECT_STREQ("door src>detect, door src>preview", paths(self));
	EXPECT_STREQ("src=detect src>preview", edges(self));
	EXPECT_STREQ("src 1, - 29, detect 10", parts(self, 0));
}

TEST_F(paths, where_branches_meet_each_frame_counts_the_one_that_it_waited_for)
{
	uint32_t tee = element(self, "shop", "tee", UINT32_MAX);
	uint32_t left = element(self, "shop", "left", tee),
		 right = element(self, "shop", "right", tee);
	uint32_t join = element(self, "shop", "join", left);

	names_edge(&self->harness.names, right, join);
	for_each_period(k, t) {
		visit(self, tee, "door", k, t, t + 1);
		visit(self, left, "door", k, t + 1, t + (k % 2 ? 21 : 5));
		visit(self, right, "door", k, t + 1, t + 11);
		visit(self, join, "door", k, t + (k % 2 ? 21 : 11), t + (k % 2 ? 23 : 13));
	}
	ASSERT_STREQ("door tee>join", paths(self));
	EXPECT_STREQ("tee 1, right 5, left 10, join 2", parts(self, 0));
	EXPECT_NEAR(18, figures(self, 0)->latency);
}

TEST_F(paths, a_stage_that_a_frame_enters_by_two_inputs_ends_neither_branch)
{
	uint32_t tee = element(self, "shop", "tee", UINT32_MAX);
	uint32_t net = element(self, "shop", "net", tee), join = element(self, "shop", "join", net);
	uint32_t out = element(self, "shop", "out", join);

	names_edge(&self->harness.names, tee, join);
	for_each_period(k, t) {
		visit(self, tee, "door", k, t, t + 1);
		visit(self, join, "door", k, t + 1, t + 23);
		visit(self, net, "door", k, t + 1, t + 21);
		visit(self, join, "door", k, t + 21, t + 23);
		visit(self, out, "door", k, t + 23, t + 24);
	}
	ASSERT_STREQ("door tee>out", paths(self));
	EXPECT_STREQ("tee 1, net 20, join 2, out 1", parts(self, 0));
}

TEST_F(paths, a_stage_that_marks_its_end_after_handing_on_is_still_in_the_chain)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");
	uint32_t encode = stage(self, "encode");

	for_each_period(k, t) {
		visit(self, decode, "door", k, t, t + 2);
		visit(self, detect, "door", k, t + 2, t + 12.5);
		visit(self, encode, "door", k, t + 12, t + 17);
	}
	EXPECT_STREQ("decode>detect detect>encode", edges(self));
	ASSERT_STREQ("door decode>encode", paths(self));
	EXPECT_STREQ("decode 2, detect 10, encode 5", parts(self, 0));
}

TEST_F(paths, a_stage_in_another_process_is_taken_out_of_its_caller_and_gets_the_verdict)
{
	uint32_t decode = stage(self, "decode"), track = stage(self, "track");
	uint32_t detector = stage(self, "detector");

	for_each_period(k, t) {
		self->harness.opening = 0;
		visit(self, decode, "door", k, t, t + 1);
		visit(self, track, "door", k, t + 1, t + 101);
		self->harness.opening = 1;
		visit(self, detector, "door", k, t + 3, t + 93);
	}
	ASSERT_STREQ("door decode>track", paths(self));
	EXPECT_STREQ("decode 1, track 10, detector 90", parts(self, 0));
	EXPECT_STREQ("detector", summary(self)->pipelines->bottleneck ?: "");
}

TEST_F(paths, spans_that_nest_on_a_thread_count_each_moment_once)
{
	uint32_t outer = stage(self, "outer"), first = stage(self, "first");
	uint32_t second = stage(self, "second"), after = stage(self, "after");

	self->harness.thread = 7;
	for_each_period(k, t) {
		add(self, EVENT_SPAN, first, "door", k, t + 3)->length = ns(2);
		add(self, EVENT_SPAN, second, "door", k, t + 8)->length = ns(4);
		add(self, EVENT_SPAN, outer, "door", k, t + 20)->length = ns(20);
		add(self, EVENT_SPAN, after, "door", k, t + 25)->length = ns(5);
	}
	ASSERT_STREQ("door outer>after", paths(self));
	EXPECT_STREQ("outer 14, first 2, second 4, after 5", parts(self, 0));
}

TEST_F(paths, a_key_that_comes_again_is_a_new_frame)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");

	for_each_period(k, t) {
		visit(self, decode, "door", k % 3, t, t + 2);
		visit(self, detect, "door", k % 3, t + 2, t + 12);
	}
	EXPECT_STREQ("decode>detect", edges(self));
	ASSERT_STREQ("door decode>detect", paths(self));
	EXPECT_EQ(FRAMES, figures(self, 0)->timed);
	EXPECT_NEAR(12, figures(self, 0)->maximum_latency);
}

TEST_F(paths, two_frames_under_way_with_one_key_cost_only_their_timing)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");

	for_each_period(k, t) {
		visit(self, decode, "door", k == 21 ? 20 : k, t, t + 2);
		visit(self, detect, "door", k == 21 ? 20 : k, t + 150, t + 160);
	}
	ASSERT_STREQ("door decode>detect", paths(self));
	EXPECT_NEAR(160, figures(self, 0)->minimum_latency);
	EXPECT_EQ(FRAMES - 2, figures(self, 0)->timed);
}

TEST_F(paths, the_overall_stage_says_where_a_circle_of_buffers_starts)
{
	uint32_t fill = stage_in(self, "shop", "fill", STAGE_REUSED_KEYS);
	uint32_t show = stage_in(self, "shop", "show", STAGE_REUSED_KEYS);
	uint32_t overall =
		names_stage(&self->harness.names, "shop", NULL, "OVERALL", 0, DOMAIN_MEMORY);

	/* The recording starts with a buffer that is half way. */
	visit(self, show, "door", 0, -50, -45);
	add(self, EVENT_END, overall, "door", 0, -45);
	for_each_period(k, t) {
		visit(self, fill, "door", k % 2, t, t + 2);
		visit(self, show, "door", k % 2, t + 2, t + 7);
		visit(self, overall, "door", k % 2, t, t + 7);
	}
	ASSERT_STREQ("door fill>show", paths(self));
	EXPECT_NEAR(7, figures(self, 0)->maximum_latency);
}

static void batch_up(fixture *self, int k, double t)
{
	static const char *const cameras[] = { "door", "till" };
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");
	uint32_t track = stage(self, "track");

	for (int i = 0; i < 2; i++) {
		visit(self, decode, cameras[i], k, t + 30 * i, t + 30 * i + 2);
		derive(self, cameras[i], k, "batches", k, t + 33);
		visit(self, track, cameras[i], k, t + 54 + 3 * i, t + 57 + 3 * i);
	}
	visit(self, detect, "batches", k, t + 33, t + 53);
}

TEST_F(paths, the_streams_come_back_after_a_batch)
{
	for_each_period(k, t)
		batch_up(self, k, t);
	ASSERT_STREQ("door decode>track, till decode>track", paths(self));
	EXPECT_STREQ("decode 2, - 31, detect 20, - 1, track 3", parts(self, 0));
	EXPECT_STREQ("decode 2, - 1, detect 20, - 4, track 3", parts(self, 1));
	EXPECT_STREQ("decode>detect detect>track", edges(self));
	EXPECT_EQ(FRAMES, figures(self, 0)->completed);
}

TEST_F(paths, a_batch_with_too_many_frames_to_follow_is_counted)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");

	for (int batch = 0, key = 0; batch < 2; batch++) {
		for (int i = 0; i < 256 + batch; i++, key++) {
			visit(self, decode, "door", key, key, key + 0.1);
			derive(self, "door", key, "batches", batch, key + 0.2);
		}
		visit(self, detect, "batches", batch, key - 0.5, key - 0.4);
	}
	ASSERT_STREQ("door decode>detect", paths(self));
	EXPECT_EQ(2 * 256, figures(self, 0)->completed);
	EXPECT_EQ(1, summary(self)->frames_past_inputs);
}

TEST_F(paths, a_link_back_from_the_batch_changes_nothing)
{
	for_each_period(k, t) {
		batch_up(self, k, t);
		derive(self, "batches", k, "door", k, t + 53.5);
		derive(self, "batches", k, "till", k, t + 53.5);
	}
	ASSERT_STREQ("door decode>track, till decode>track", paths(self));
	EXPECT_STREQ("decode 2, - 31, detect 20, - 1, track 3", parts(self, 0));
	EXPECT_EQ(FRAMES, figures(self, 1)->completed);
	EXPECT_EQ(0, summary(self)->broken_links);
}

TEST_F(paths, a_stage_that_waits_for_its_batch_has_that_time_taken_out)
{
	uint32_t infer = stage(self, "infer"), model = stage(self, "model");

	for_each_period(k, t) {
		visit(self, infer, "door", k, t, t + 30);
		derive(self, "door", k, "batches", k, t + 1);
		visit(self, model, "batches", k, t + 5, t + 25);
		derive(self, "batches", k, "door", k, t + 26);
	}
	ASSERT_STREQ("door infer>infer", paths(self));
	EXPECT_STREQ("infer 10, model 20", parts(self, 0));
}

TEST_F(paths, a_frame_is_through_when_its_last_crop_is)
{
	uint32_t detect = stage(self, "detect"), classify = stage(self, "classify");

	for_each_period(k, t) {
		visit(self, detect, "door", k, t, t + 10);
		visit(self, detect, "till", k, t + 50, t + 60);
		for (int crop = 0; crop < 5; crop++) {
			derive(self, "door", k, "crops", 5 * k + crop, t + 9);
			visit(self, classify, "crops", 5 * k + crop, t + 10 + 4 * crop,
			      t + 14 + 4 * crop);
			/* These share their frame's key, and need no link. */
			visit(self, classify, "till", k, t + 60 + 4 * crop, t + 64 + 4 * crop);
		}
	}
	ASSERT_STREQ("door detect>classify, till detect>classify", paths(self));
	for (size_t i = 0; i < 2; i++) {
		EXPECT_EQ(FRAMES, figures(self, i)->completed);
		EXPECT_NEAR(30, figures(self, i)->latency);
	}
	EXPECT_STREQ("detect 10, - 16, classify 4", parts(self, 0));
	EXPECT_STREQ("detect 10, classify 20", parts(self, 1));
}

TEST_F(paths, a_link_means_the_latest_frame_with_its_key_however_many_pipelines_there_are)
{
	uint32_t first = stage_in(self, "first", "preview", 0), detect, classify;

	for (char name[] = "a"; *name < 'k'; ++*name)
		stage_in(self, name, "idle", 0);
	detect = stage(self, "detect");
	classify = stage(self, "classify");
	for_each_period(k, t) {
		visit(self, first, "door", k, t, t + 5);
		visit(self, detect, "door", k, t + 20, t + 30);
		derive(self, "door", k, "crops", k, t + 31);
		visit(self, classify, "crops", k, t + 32, t + 36);
	}
	EXPECT_NE(NULL, strstr(paths(self), "door detect>classify"));
	EXPECT_EQ(NULL, strstr(paths(self), "preview>classify"));
}

TEST_F(paths, a_link_to_a_frame_that_never_existed_costs_only_its_timing)
{
	uint32_t detect = stage(self, "detect"), classify = stage(self, "classify");

	for_each_period(k, t) {
		visit(self, detect, "door", k, t, t + 10);
		derive(self, "door", k == 7 ? 999 : k, "door", 1000 + k, t + 9);
		visit(self, classify, "door", 1000 + k, t + 10, t + 14);
	}
	derive(self, "door", 3, "door", 5555, 309);
	ASSERT_STREQ("door detect>classify", paths(self));
	EXPECT_EQ(FRAMES, figures(self, 0)->completed);
	EXPECT_EQ(FRAMES - 1, figures(self, 0)->timed);
	EXPECT_NEAR(14, figures(self, 0)->latency);
	EXPECT_EQ(2, summary(self)->broken_links);
}

TEST_F(paths, each_input_of_a_mixer_has_a_path_to_its_sink)
{
	static const char *const cameras[] = { "door", "till" };
	uint32_t sources[] = { element(self, "shop", "door", UINT32_MAX),
			       element(self, "shop", "till", UINT32_MAX) };
	uint32_t mix = element(self, "shop", "mix", sources[0]),
		 out = element(self, "shop", "out", mix);

	names_edge(&self->harness.names, sources[1], mix);
	for_each_period(k, t) {
		for (int i = 0; i < 2; i++) {
			visit(self, sources[i], cameras[i], k, t + 20 * i, t + 20 * i + 1);
			visit(self, mix, cameras[i], k, t + 20 * i + 1, t + 25);
			pass(self, EVENT_SEND, mix, cameras[i], k, t + 25, 1, 0);
			pass(self, EVENT_RECEIVE, mix, "mix", k, t + 25, 1, 0);
		}
		visit(self, out, "mix", k, t + 25, t + 27);
	}
	ASSERT_STREQ("door door>out, till till>out", paths(self));
	EXPECT_STREQ("door 1, mix 24, out 2", parts(self, 0));
	EXPECT_STREQ("till 1, mix 4, out 2", parts(self, 1));
}

/* The sender's sink goes on for 3 ms after the packet has come, 1 ms after it was sent. */
static void stream_over_rtp(fixture *self, int received, double skew)
{
	uint32_t cam = element(self, "a", "cam", UINT32_MAX),
		 udpsink = element(self, "a", "udpsink", cam);
	uint32_t udpsrc = stage_in(self, "b", "udpsrc", STAGE_TRACKED | STAGE_UNLINKED);
	uint32_t out = element(self, "b", "out", udpsrc);

	for_each_period(k, t) {
		visit(self, cam, "cam", k, t, t + 20);
		pass(self, EVENT_SEND, udpsink, "cam", k, t + 20, 9000 * k, EVENT_GLOBAL);
		visit(self, udpsink, "cam", k, t + 20, t + 24);
		add(self, EVENT_END, udpsrc, "udpsrc", k, t + 21 + skew)->flags = EVENT_UNTIMED;
		pass(self, EVENT_RECEIVE, udpsrc, "udpsrc", k, t + 21 + skew, 9000 * k + !received,
		     EVENT_GLOBAL);
		visit(self, out, "udpsrc", k, t + 21 + skew, t + 51 + skew);
	}
}

TEST_F(paths, a_sink_whose_frames_go_on_in_another_process_is_not_final)
{
	stream_over_rtp(self, true, 0);
	ASSERT_STREQ("cam cam>out", paths(self));
	EXPECT_STREQ("cam 20, udpsink 1, udpsrc 0, out 30", parts(self, 0));
	EXPECT_STREQ("cam=udpsink udpsink>udpsrc udpsrc=out", edges(self));
	EXPECT_FALSE(summary(self)->paths->open_start || summary(self)->paths->open_end);
}

TEST_F(paths, a_receive_finds_its_send_though_its_clock_is_behind)
{
	stream_over_rtp(self, true, -40);
	ASSERT_STREQ("cam cam>out", paths(self));
	EXPECT_NEAR(11, figures(self, 0)->latency);
	EXPECT_STREQ("cam 20, udpsink 0, - -39, udpsrc 0, out 30", parts(self, 0));
}

TEST_F(paths, with_no_evidence_the_path_ends_and_says_so)
{
	stream_over_rtp(self, false, 0);
	ASSERT_STREQ("cam cam>udpsink, udpsrc udpsrc>out", paths(self));
	EXPECT_TRUE(summary(self)->paths[0].open_end && !summary(self)->paths[0].open_start);
	EXPECT_TRUE(summary(self)->paths[1].open_start && !summary(self)->paths[1].open_end);
	EXPECT_EQ(0, summary(self)->broken_links);
}

TEST_F(paths, a_frame_of_many_chunks_is_timed_from_the_first)
{
	uint32_t file = stage_in(self, "shop", "file", STAGE_TRACKED | STAGE_PIECES);
	uint32_t parse = element(self, "shop", "parse", file),
		 out = element(self, "shop", "out", parse);

	for (int chunk = 0; chunk < 400; chunk++) {
		visit(self, file, "file", chunk, chunk, chunk + 0.1);
		pass(self, EVENT_SEND, file, "file", chunk, 500, chunk, 0);
		pass(self, EVENT_RECEIVE, parse, "file:video", 0, 500, chunk, 0);
	}
	visit(self, parse, "file:video", 0, 499, 500);
	visit(self, out, "file:video", 0, 500, 502);
	ASSERT_EQ(1, summary(self)->path_count);
	EXPECT_NEAR(502, figures(self, 0)->latency);
	EXPECT_EQ(0, summary(self)->frames_past_inputs);
}

TEST_F(paths, frames_cut_from_chunks_are_timed_from_the_first_however_long_ago)
{
	uint32_t file = stage_in(self, "shop", "file", STAGE_TRACKED | STAGE_PIECES);
	uint32_t parse = element(self, "shop", "parse", file),
		 out = element(self, "shop", "out", parse);

	for_each_period(k, t) {
		for (int chunk = 2 * k; chunk < 2 * k + 2; chunk++) {
			visit(self, file, "file", chunk, t + 10 * (chunk % 2),
			      t + 10 * (chunk % 2) + 1);
			pass(self, EVENT_SEND, file, "file", chunk, t + 3000, chunk, 0);
			pass(self, EVENT_RECEIVE, parse, "file:video", k, t + 3000, chunk, 0);
		}
		visit(self, parse, "file:video", k, t + 2999, t + 3000);
		visit(self, out, "file:video", k, t + 3000, t + 3005);
	}
	ASSERT_STREQ("file file>out", paths(self));
	EXPECT_EQ(FRAMES, figures(self, 0)->completed);
	EXPECT_NEAR(3005, figures(self, 0)->latency);
}

TEST_F(paths, a_frame_that_was_on_its_way_at_the_start_is_counted_but_not_timed)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");
	uint32_t encode = stage(self, "encode");

	for_each_period(k, t) {
		if (k > 1)
			visit(self, decode, "door", k, t, t + 2);
		visit(self, detect, "door", k, t + 2, t + 12);
		visit(self, encode, "door", k, t + 12, t + 15);
	}
	ASSERT_STREQ("door decode>encode", paths(self));
	EXPECT_EQ(FRAMES, figures(self, 0)->completed);
	EXPECT_EQ(FRAMES - 2, figures(self, 0)->timed);
	EXPECT_NEAR(15, figures(self, 0)->minimum_latency);
}

TEST_F(paths, a_frame_that_outlasts_the_history_is_not_mistaken_for_another)
{
	uint32_t decode = stage(self, "decode"), detect = stage(self, "detect");
	int64_t last = HISTORY_WHOLE;

	visit(self, decode, "door", 0, 0, 1);
	for (int64_t k = 1; k <= last; k++) {
		visit(self, decode, "door", k, 10.0 * k, 10.0 * k + 1);
		visit(self, detect, "door", k, 10.0 * k + 1, 10.0 * k + 3);
		ASSERT_EQ(0, profile_write(self->harness.profile, self->events, self->count));
		self->count = 0;
	}
	visit(self, detect, "door", 0, 10.0 * last + 5, 10.0 * last + 6);
	ASSERT_STREQ("door decode>detect", paths(self));
	EXPECT_EQ(last + 1, figures(self, 0)->completed);
	EXPECT_EQ(last, figures(self, 0)->timed);
	EXPECT_NEAR(3, figures(self, 0)->maximum_latency);
}

TEST_F(paths, frames_that_are_stopped_stay_ongoing)
{
	use_stage(&self->harness, "detect", 0);
	begin(&self->harness, 1, 0);
	begin(&self->harness, 2, 1);
	put(&self->harness, EVENT_STOP, 1, 2, 0);
	put_event(&self->harness,
		  (struct event){ .time = ns(3), .stopped = 1, .kind = EVENT_CLOSE });
	EXPECT_EQ(2, row(&self->harness, NULL).ongoing);
	EXPECT_EQ(0, row(&self->harness, NULL).dropped);
}

TEST_F(paths, whatever_the_visits_and_links_the_parts_add_up)
{
	static const char *const streams[] = { "door", "till", "crops" };
	static const char *const modules[] = { "a", "b", "c", "d", "e", "f" };
	size_t timed = 0;

	for (int round = 0; round < 300; round++) {
		const struct summary *all;

		harness_close(&self->harness);
		harness_open(&self->harness, WINDOW_ALL);
		for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
			stage_in(self, i < 4 ? "shop" : "yard", modules[i],
				 random_below(4) ? 0 : STAGE_TRACKED);
		for (int i = random_below(4); i--;)
			names_edge(&self->harness.names, random_below(6), random_below(6));
		for (int i = 0; i < 60; i++) {
			const char *stream = streams[random_below(3)];
			int64_t key = random_below(6), where = random_below(6);
			double time = (double)random_below(3000);

			self->harness.thread = random_below(3);
			self->harness.opening = random_below(2);
			visit(self, where, stream, key, time, time + (double)random_below(400));
			if (!random_below(4))
				derive(self, streams[random_below(3)], random_below(6), stream, key,
				       time);
			if (!random_below(3))
				pass(self, EVENT_SEND + random_below(2), where, stream, key, time,
				     random_below(3), random_below(2) ? EVENT_GLOBAL : 0);
		}
		all = summary(self);
		for (size_t i = 0; i < all->path_count; i++) {
			const struct path_summary *path = &all->paths[i];
			double sum = 0;

			for (size_t j = 0; j < path->part_count; j++) {
				sum += path->parts[j].latency;
				ASSERT_TRUE(path->parts[j].latency >= 0 ||
					    !path->parts[j].label.module);
			}
			ASSERT_TRUE(!path->figures.timed ||
				    fabs(sum - path->figures.latency) < 1e-6);
			timed += path->figures.timed;
		}
	}
	EXPECT_GT(timed, 300);
}

TEST_HARNESS_MAIN
