// SPDX-License-Identifier: MIT
/* Streams that come and go, through a row limit into a profile, its metrics and its triggers. */
#include "profile/row_limit.h"

#include "analysis/trigger.h"
#include "formats/prometheus.h"
#include "profile/harness.h"

#define STAGES 2

struct bench {
	struct harness harness;
	struct row_limit limit;
	struct meter meter;
	struct rule_list rules;
	struct trigger trigger;
	int64_t now;
};

static void bench_see(void *context, const struct visit *visit)
{
	meter_see(&((struct bench *)context)->meter, visit);
}

static int bench_write(void *context, const struct event *events, size_t count)
{
	struct bench *bench = context;

	meter_write(&bench->meter, bench->harness.profile, events, count);
	trigger_write(&bench->trigger, bench->harness.profile, events, count);
	return profile_write(bench->harness.profile, events, count);
}

FIXTURE(bench)
{
	struct bench bench;
};

FIXTURE_SETUP(bench)
{
	struct bench *bench = &self->bench;
	struct names *names = &bench->harness.names;

	harness_open(&bench->harness, WINDOW_ALL);
	use_stage(&bench->harness, "decode", 0);
	use_stage(&bench->harness, "detect", 0);
	bench->limit = (struct row_limit){ .names = names,
					   .sink = { bench_write, bench },
					   .other = names_stream(names, NAMES_OTHER_STREAMS),
					   .max_rows = 400,
					   .max_closed_rows = 40 };
	bench->meter = (struct meter){ .names = names, .stream_limit = 4 };
	bench->trigger = (struct trigger){ .names = names, .list = &bench->rules };
	profile_observe(bench->harness.profile,
			(struct visit_observer){ .see = bench_see, .context = bench });
}

FIXTURE_TEARDOWN(bench)
{
	row_limit_release(&self->bench.limit);
	meter_release(&self->bench.meter);
	trigger_release(&self->bench.trigger);
	harness_close(&self->bench.harness);
}

#define BENCH (&self->bench)

/* Each event comes a millisecond after the last. */
static void send(struct bench *bench, const char *name, struct event event)
{
	event.time = bench->now += NS_PER_MS;
	event.stream = names_stream(&bench->harness.names, name);
	if (row_limit_write(&bench->limit, &event, 1))
		abort();
}

static void pass(struct bench *bench, const char *name, int64_t key)
{
	for (uint32_t stage = 0; stage < STAGES; stage++) {
		send(bench, name,
		     (struct event){ .kind = EVENT_BEGIN, .stage = stage, .key = key });
		send(bench, name, (struct event){ .kind = EVENT_END, .stage = stage, .key = key });
	}
}

static const char *session(int number)
{
	static char name[32];

	sprintf(name, "session%d", number);
	return name;
}

/* Each connection passes a frame, and leaves a second in "detect" for its close to drop. */
static void reconnect(struct bench *bench, int first, int count)
{
	for (int i = first; i < first + count; i++) {
		pass(bench, session(i), 0);
		send(bench, session(i),
		     (struct event){ .kind = EVENT_BEGIN, .stage = 1, .key = 1 });
		send(bench, session(i), (struct event){ .kind = EVENT_CLOSE });
	}
}

/* The sum of the series whose line holds both texts. */
static double metric(struct bench *bench, const char *name, const char *label)
{
	double sum = 0;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	meter_refresh(&bench->meter, bench->harness.profile);
	if (prometheus_print(out, &(struct user_meter){ &bench->meter, "" }, 1,
			     &(struct tracer_figures){ 0 }) ||
	    fclose(out))
		abort();
	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"))
		if (*line != '#' && strstr(line, name) && strstr(line, label))
			sum += atof(strrchr(line, ' '));
	free(text);
	return sum;
}

static void watch(struct bench *bench, const char *rule)
{
	struct error error;

	if (rule_list_parse(&bench->rules, rule, &error))
		abort();
}

static bool is_breached(struct bench *bench)
{
	bool breached;

	trigger_poll(&bench->trigger, bench->harness.profile, bench->now);
	breached = bench->trigger.breached;
	bench->trigger.breached = false;
	return breached;
}

TEST_F(bench, closed_streams_give_up_their_rows_and_every_frame_is_still_counted)
{
	struct harness *harness = &BENCH->harness;

	pass(BENCH, "door", 0);
	reconnect(BENCH, 0, 1000);
	pass(BENCH, "door", 1);
	pass(BENCH, "yard", 0);
	EXPECT_EQ(1003, row(harness, NULL).completed);
	EXPECT_EQ(1000, row(harness, NULL).dropped);
	EXPECT_NEAR(1, row(harness, NULL).latency);
	EXPECT_EQ(2, row(harness, "door").completed);
	EXPECT_EQ(1, row(harness, "yard").completed);
	EXPECT_EQ(1, row(harness, "session999").dropped);
	EXPECT_GT(row(harness, NAMES_OTHER_STREAMS).completed, 800);
	EXPECT_NEAR(1, row(harness, NAMES_OTHER_STREAMS).p99_latency);
	EXPECT_TRUE(isnan(row(harness, NAMES_OTHER_STREAMS).fps));
}

TEST_F(bench, open_streams_past_the_limit_share_a_row_and_keep_their_frames_apart)
{
	struct harness *harness = &BENCH->harness;

	/* All have the same key, and end in the opposite order. */
	for (int i = 0; i < 1000; i++)
		send(BENCH, session(i), (struct event){ .kind = EVENT_BEGIN, .stage = 1 });
	for (int i = 1000; i--;)
		send(BENCH, session(i), (struct event){ .kind = EVENT_END, .stage = 1 });
	EXPECT_EQ(1000, row(harness, NULL).timed);
	EXPECT_EQ(0, row(harness, NULL).dropped + row(harness, NULL).ongoing);
	EXPECT_NEAR(1, row(harness, NAMES_OTHER_STREAMS).minimum_latency);
	EXPECT_NEAR(1999, row(harness, "session0").latency);
}

TEST_F(bench, a_live_stream_takes_the_label_of_a_closed_one)
{
	reconnect(BENCH, 0, 600);
	pass(BENCH, "yard", 0);
	EXPECT_NEAR(STAGES, metric(BENCH, "frames_completed_total", "\"yard\""));
	EXPECT_NEAR(STAGES * 601, metric(BENCH, "frames_completed_total", ""));
	EXPECT_NEAR(STAGES * 601, metric(BENCH, "latency_seconds_count", ""));
	EXPECT_NEAR(600, metric(BENCH, "frames_dropped_total", ""));
	reconnect(BENCH, 600, 600);
	EXPECT_NEAR(STAGES, metric(BENCH, "frames_completed_total", "\"yard\""));
	EXPECT_NEAR(STAGES * 1201, metric(BENCH, "frames_completed_total", ""));
}

TEST_F(bench, frames_that_a_rate_has_counted_do_not_move_to_the_other_streams)
{
	for (int key = 0; key < 2; key++) {
		for (int i = 0; i < 5; i++)
			pass(BENCH, session(i), key);
		EXPECT_NEAR(STAGES * (key + 1), metric(BENCH, "frames_completed_total", "other"));
	}
	send(BENCH, session(0), (struct event){ .kind = EVENT_CLOSE });
	pass(BENCH, session(4), 2);
	EXPECT_NEAR(0, metric(BENCH, "frames_completed_total", "session0"));
	EXPECT_NEAR(STAGES, metric(BENCH, "frames_completed_total", "session4"));
	EXPECT_NEAR(STAGES * 2, metric(BENCH, "frames_completed_total", "other"));
}

TEST_F(bench, a_stall_fires_after_any_number_of_closed_streams)
{
	watch(BENCH, "detect:stall>1s");
	reconnect(BENCH, 0, 1000);
	pass(BENCH, "yard", 0);
	EXPECT_FALSE(is_breached(BENCH));
	reconnect(BENCH, 1000, 200);
	EXPECT_TRUE(is_breached(BENCH));
	EXPECT_NE(NULL, strstr(BENCH->trigger.reason, "stream yard"));
}

TEST_F(bench, a_stream_that_never_sends_stalls)
{
	watch(BENCH, "decode:stall>1s");
	send(BENCH, "yard", (struct event){ .kind = EVENT_OPEN });
	BENCH->now += NS_PER_S;
	EXPECT_FALSE(is_breached(BENCH));
	BENCH->now++;
	EXPECT_TRUE(is_breached(BENCH));
}

static void send_fact(struct bench *bench, enum fact fact)
{
	bool whole = fact == FACT_PAUSED || fact == FACT_STARTED;

	send(bench, "yard",
	     (struct event){
		     .kind = EVENT_FACT, .fact = fact, .flags = whole ? EVENT_NO_STREAM : 0 });
}

TEST_F(bench, a_pause_is_no_stall_but_silence_after_it_is)
{
	watch(BENCH, "detect:stall>1s");
	pass(BENCH, "yard", 0);
	send_fact(BENCH, FACT_PAUSED);
	BENCH->now += 5 * NS_PER_S;
	EXPECT_FALSE(is_breached(BENCH));
	send_fact(BENCH, FACT_STARTED);
	BENCH->now += NS_PER_S;
	EXPECT_FALSE(is_breached(BENCH));
	BENCH->now++;
	EXPECT_TRUE(is_breached(BENCH));
}

TEST_F(bench, a_seek_and_the_end_of_a_stream_are_no_stall)
{
	watch(BENCH, "detect:stall>1s");
	pass(BENCH, "yard", 0);
	BENCH->now += 900 * NS_PER_MS;
	send_fact(BENCH, FACT_SEEK);
	BENCH->now += 900 * NS_PER_MS;
	send_fact(BENCH, FACT_END_OF_STREAM);
	BENCH->now += 5 * NS_PER_S;
	EXPECT_FALSE(is_breached(BENCH));
}

TEST_F(bench, a_file_that_hangs_when_it_is_rewound_stalls)
{
	watch(BENCH, "detect:stall>1s");
	pass(BENCH, "yard", 0);
	send_fact(BENCH, FACT_END_OF_STREAM);
	BENCH->now += 5 * NS_PER_S;
	send_fact(BENCH, FACT_SEEK);
	BENCH->now += NS_PER_S;
	EXPECT_FALSE(is_breached(BENCH));
	BENCH->now++;
	EXPECT_TRUE(is_breached(BENCH));
}

TEST_F(bench, a_drop_fires_once_also_if_its_stream_is_forgotten)
{
	watch(BENCH, "detect:dropped");
	reconnect(BENCH, 0, 1);
	for (int round = 0; round < 2; round++) {
		for (int i = 1; i <= 200; i++) {
			pass(BENCH, session(200 * round + i), 0);
			send(BENCH, session(200 * round + i),
			     (struct event){ .kind = EVENT_CLOSE });
		}
		EXPECT_EQ(!round, is_breached(BENCH));
	}
}

TEST_F(bench, the_metrics_give_losses_by_cause_and_no_zero_for_unseen_drops)
{
	names_flag_stage(&BENCH->harness.names, 1, STAGE_HIDES_DROPS);
	send(BENCH, "door",
	     (struct event){ .kind = EVENT_PACKET_LOSS, .packets = 12, .cause = CAUSE_NETWORK });
	send(BENCH, "door", (struct event){ .kind = EVENT_DROP, .cause = CAUSE_KEYFRAME });
	send(BENCH, "door", (struct event){ .kind = EVENT_DROP, .stage = 1, .cause = CAUSE_LATE });
	send(BENCH, "door", (struct event){ .kind = EVENT_END, .flags = EVENT_REPEATED });
	EXPECT_NEAR(12, metric(BENCH, "packets_lost_total", "cause=\"network\""));
	EXPECT_NEAR(1, metric(BENCH, "frames_lost_total", "cause=\"keyframe\""));
	EXPECT_NEAR(1, metric(BENCH, "frames_lost_total", "detect"));
	EXPECT_NEAR(1, metric(BENCH, "frames_dropped_total", ""));
	EXPECT_NEAR(1, metric(BENCH, "frames_repeated_total", "decode"));
}

TEST(a_swept_id_goes_to_a_new_name_unless_it_is_used_or_lasting)
{
	bool has[3] = { true, false, false };
	struct names names = { .stream_limit = 3 };

	ASSERT_EQ(0, names_transient_stream(&names, "used"));
	ASSERT_EQ(1, names_transient_stream(&names, "closed"));
	ASSERT_EQ(2, names_transient_stream(&names, "lasting"));
	ASSERT_EQ(2, names_stream(&names, "lasting"));
	ASSERT_EQ(0, names_sweep(&names, &(struct stream_set){ has, 3 }));
	EXPECT_EQ(1, names_transient_stream(&names, "new"));
	EXPECT_EQ(0, names_transient_stream(&names, "used"));
	EXPECT_EQ(3, names_transient_stream(&names, "closed"));
	EXPECT_STREQ("new", names.streams[1]);
	EXPECT_STREQ(NAMES_OTHER_STREAMS, names.streams[3]);
	names_release(&names);
}

TEST_HARNESS_MAIN
