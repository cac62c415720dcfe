// SPDX-License-Identifier: MIT
/* Random traces give the same report by every route: through JSON, and with blocks skipped. */
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stagetrace_reader.h>
#include <sys/mman.h>

#include "base/util.h"
#include "kselftest_harness.h"
#include "profile/profile.h"
#include "store/dump_writer.h"
#include "store/seeded.h"

#define EVENTS 4000
#define STAGES 5
#define PENDING 40

static const uint32_t stage_flags[STAGES] = { 0, STAGE_REUSED_KEYS, STAGE_OWN_TIME | STAGE_TRACKED,
					      STAGE_ASYNC | STAGE_OWN_TIME, 0 };
static const struct trace_info info = { .start = { NS_PER_S, 1700000000 * NS_PER_S } };

static struct names names;
static struct event events[EVENTS];

/* What becomes of a frame that has begun. */
static struct event random_sequel(struct event event)
{
	static const uint8_t kinds[] = { EVENT_DROP, EVENT_WITHDRAW, EVENT_ABANDON,
					 EVENT_WORK, EVENT_STOP,     EVENT_LINK_FROM };

	event.kind = random_below(6) ? EVENT_END : kinds[random_below(ARRAY_SIZE(kinds))];
	event.arg += random_below(1000);
	if (event.kind == EVENT_DROP)
		event.cause = random_below(CAUSE_COUNT);
	if (event.kind == EVENT_END && !random_below(8))
		event.flags |= 1 + random_below(3);
	if (event.kind == EVENT_END && !random_below(16))
		event.flags |= EVENT_REPEATED;
	if (!random_below(8))
		event.thread++;
	return event;
}

static struct event random_event(int64_t time, struct event *pending)
{
	static int64_t next_key;
	struct event *slot = &pending[random_below(1 + random_below(PENDING))];
	struct event event = { .key = next_key++, .thread = 1 + random_below(3) };
	unsigned int roll = random_below(400);

	event.stage = random_below(STAGES);
	event.stream = random_below(2);
	if (stage_flags[event.stage] & STAGE_REUSED_KEYS)
		event.key %= 8;
	if (roll == 0)
		return (struct event){ .kind = EVENT_GAP,
				       .key = time + 5000,
				       .arg = random_below(3) };
	if (roll == 1)
		return (struct event){ .kind = EVENT_CLOSE,
				       .stopped = random_below(2),
				       .stream = event.stream };
	if (roll == 2 || roll == 3) {
		event.kind = roll == 2 ? EVENT_OPEN : EVENT_PACKET_LOSS;
		event.packets = 1 + random_below(20);
		event.cause = random_below(CAUSE_COUNT);
		return event;
	}
	if (roll < 10)
		return (struct event){ .kind = EVENT_GAUGE, .stage = STAGES, .arg = 5 - (int)roll };
	if (roll < 15)
		return random_sequel(event);
	if (roll < 35) {
		event.kind = EVENT_SPAN;
		event.arg = random_below(3 * NS_PER_S);
		return event;
	}
	if (slot->thread && roll > 40) {
		event = random_sequel(*slot);
		slot->thread = 0;
		return event;
	}
	if (!event.stage) {
		event.flags = EVENT_CYCLES;
		event.arg = time;
	}
	return *slot = event;
}

/* About a minute, in which a third of the events share their time with the one before. */
static void invent(void)
{
	struct event pending[PENDING] = { 0 };
	int64_t time = info.start.monotonic;

	for (int i = 0; i < STAGES; i++)
		names_stage(&names, "p", i < STAGES - 1 ? (char[]){ (char)('a' + i), 0 } : NULL,
			    "PROCESS", stage_flags[i], DOMAIN_MEMORY);
	names_stage(&names, "p", "heat", "mC", STAGE_GAUGE, DOMAIN_MEMORY);
	names_edge(&names, 2, 3);
	names_stream(&names, "door");
	names_stream(&names, "till");
	for (int i = 0; i < EVENTS; i++) {
		time += random_below(3) ? random_below(45 * NS_PER_MS) : 0;
		events[i] = random_event(time, pending);
		events[i].time = time;
	}
}

static void add_absences(void)
{
	for (struct event *event = events; event < events + EVENTS; event += 20)
		*event = (struct event){ .time = event->time,
					 .key = random_below(NS_PER_MS),
					 .arg = random_below(NS_PER_MS),
					 .thread = 1 + random_below(3),
					 .kind = EVENT_AWAY };
}

static int64_t reach(void *profile)
{
	return profile_reach(profile);
}

/* A dump of the events. Only one that is @skippable lets a window leave blocks unread. */
static struct stagetrace_trace *record(bool skippable)
{
	struct profile *profile = profile_new(&names, WINDOW_ALL);
	struct dump_options options = { .wait = true,
					.reach = skippable ? reach : NULL,
					.context = profile };
	struct stagetrace_trace *trace = stagetrace_trace_new();
	struct clock_pair now = { 0 };
	int fd = memfd_create("dump", 0);
	struct dump_writer *writer;
	struct error error;
	char path[64];

	if (dump_writer_open(&writer, fd, &names, &info, &options, &error))
		abort();
	for (int i = 0; i < EVENTS; i++) {
		now.monotonic = events[i].time;
		profile_write(profile, &events[i], 1);
		dump_writer_write(writer, &events[i], 1);
		dump_writer_tick(writer, now);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (dump_writer_close(writer, now, &error) || stagetrace_trace_add_file(trace, path))
		abort();
	close(fd);
	profile_free(profile);
	return trace;
}

static char *text_of(struct stagetrace_trace *trace, enum stagetrace_format format)
{
	char *text;

	if (stagetrace_trace_to_string(trace, format, &text, NULL))
		abort();
	return text;
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Compares their lines in any order, since a window may see the stages in another. */
static bool reports_agree(struct stagetrace_trace *one, struct stagetrace_trace *other,
			  enum stagetrace_format format)
{
	char *texts[] = { text_of(one, format), text_of(other, format) }, *lines[2][8192];
	size_t counts[2] = { 0 };
	bool agree;

	for (int i = 0; i < 2; i++) {
		for (char *line = strtok(texts[i], "\n"); line; line = strtok(NULL, "\n"))
			lines[i][counts[i]++] = line;
		if (format == STAGETRACE_REPORT_CSV)
			qsort(lines[i], counts[i], sizeof(char *), by_text);
	}
	agree = counts[0] == counts[1];
	for (size_t i = 0; agree && i < counts[0]; i++) {
		agree = !strcmp(lines[0][i], lines[1][i]);
		if (!agree)
			printf("# %s\n# %s\n", lines[0][i], lines[1][i]);
	}
	free(texts[0]);
	free(texts[1]);
	return agree;
}

TEST(an_export_gives_the_report_of_its_dump)
{
	for (int round = 0; round < 25; round++) {
		struct stagetrace_trace *dump, *json = stagetrace_trace_new();
		char *text;

		invent();
		add_absences();
		dump = record(false);
		text = text_of(dump, STAGETRACE_CHROME);
		ASSERT_EQ(0, stagetrace_trace_add_string(json, text, strlen(text)));
		ASSERT_TRUE(reports_agree(dump, json, STAGETRACE_REPORT_JSON));
		free(text);
		stagetrace_trace_free(dump);
		stagetrace_trace_free(json);
	}
}

TEST(a_window_is_the_same_whether_or_not_blocks_are_skipped)
{
	for (int round = 0; round < 10; round++) {
		struct stagetrace_selection selection = STAGETRACE_SELECT_ALL;
		struct stagetrace_trace *whole, *skipped;

		invent();
		whole = record(false);
		skipped = record(true);
		stagetrace_trace_detail(whole, true, 0);
		stagetrace_trace_detail(skipped, true, 0);
		for (int i = 0; i < 12; i++) {
			selection.from = random_below(50 * NS_PER_S);
			selection.to = selection.from + 1 + random_below(3 * NS_PER_S);
			ASSERT_EQ(0, stagetrace_trace_select(whole, &selection));
			ASSERT_EQ(0, stagetrace_trace_select(skipped, &selection));
			ASSERT_TRUE(reports_agree(whole, skipped, STAGETRACE_REPORT_CSV));
			ASSERT_STREQ(stagetrace_trace_warnings(whole),
				     stagetrace_trace_warnings(skipped));
		}
		stagetrace_trace_free(whole);
		stagetrace_trace_free(skipped);
	}
}

static bool rows_agree(const struct stagetrace_figures *a, const struct stagetrace_figures *b)
{
	if (!memcmp(a, b, offsetof(struct stagetrace_figures, latency)) &&
	    !(fabs(a->latency - b->latency) > 1e-6))
		return true;
	for (int i = 0; i < 2; i++, a = b)
		fprintf(stderr,
			"# %" PRIu64 " done, %" PRIu64 " dropped, %" PRIu64 " ongoing, %" PRIu64
			" unknown, %" PRIu64 " unmatched, %" PRIu64 " late, %g ms\n",
			a->completed, a->dropped, a->ongoing, a->unknown, a->unmatched, a->late,
			a->latency);
	return false;
}

static struct stagetrace_figures figures_of(const struct stagetrace_profile *profile, char name)
{
	const struct stagetrace_pipeline_profile *pipeline = profile->pipeline_profiles;

	for (size_t i = 0; i < pipeline->module_count; i++)
		if (*pipeline->module_profiles[i].module_name == name)
			return pipeline->module_profiles[i].process_profiles->figures;
	return (struct stagetrace_figures){ 0 };
}

TEST(a_windows_export_gives_the_counts_of_that_window)
{
	uint64_t late = 0, unknown = 0;

	for (int round = 0; round < 60; round++) {
		struct stagetrace_selection selection = STAGETRACE_SELECT_ALL;
		struct stagetrace_trace *dump, *json = stagetrace_trace_new();
		struct stagetrace_profile *wanted, *read;
		char *text;

		invent();
		dump = record(false);
		selection.from = random_below(45 * NS_PER_S);
		selection.to = selection.from + NS_PER_S + random_below(20 * NS_PER_S);
		if (round % 4 < 2)
			*(round % 4 ? &selection.from : &selection.to) = STAGETRACE_UNSET;
		ASSERT_EQ(0, stagetrace_trace_select(dump, &selection));
		text = text_of(dump, STAGETRACE_CHROME);
		ASSERT_EQ(0, stagetrace_trace_add_string(json, text, strlen(text)));
		ASSERT_EQ(0, stagetrace_trace_profile(dump, &wanted));
		ASSERT_EQ(0, stagetrace_trace_profile(json, &read));
		for (int i = 0; i < STAGES - 1; i++) {
			struct stagetrace_figures one = figures_of(wanted, (char)('a' + i));
			struct stagetrace_figures other = figures_of(read, (char)('a' + i));

			EXPECT_TRUE(rows_agree(&one, &other));
			late += one.late;
			unknown += one.unknown;
		}
		free(text);
		stagetrace_profile_free(wanted);
		stagetrace_profile_free(read);
		stagetrace_trace_free(dump);
		stagetrace_trace_free(json);
	}
	EXPECT_GT(MIN(late, unknown), 20);
}

/* The sanitizers are the judges. */
TEST(a_garbled_export_is_read_or_refused_with_a_message)
{
	static const char garbage[] = "0123456789-.e\"[]{},:XBEbeiCM";
	struct stagetrace_trace *dump;
	char *text, copy[12000];
	int accepted = 0;

	invent();
	dump = record(false);
	text = text_of(dump, STAGETRACE_CHROME);
	for (int round = 0; round < 300; round++) {
		char *output = NULL;

		memcpy(copy, text, sizeof(copy));
		for (int i = 0; i < 40; i++) {
			char *at = &copy[random_below(sizeof(copy))];

			if (strchr(garbage, *at) && (!i || (*at >= '0' && *at <= '9')))
				*at = garbage[i ? 1 + random_below(9) :
						  random_below(sizeof(garbage) - 1)];
		}
		stagetrace_trace_reset(dump);
		if (!stagetrace_trace_add_string(dump, copy, sizeof(copy)) &&
		    !stagetrace_trace_to_string(dump, round % 6, &output, NULL))
			accepted++;
		else
			ASSERT_NE(0, *stagetrace_trace_error(dump));
		free(output);
	}
	EXPECT_GT(accepted, 100);
	free(text);
	stagetrace_trace_free(dump);
}

TEST_HARNESS_MAIN
