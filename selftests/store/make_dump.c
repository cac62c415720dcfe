// SPDX-License-Identifier: MIT
/*
 * make_dump <SCRIPT >DUMP: a dump with known contents, for the tests of what reads one.
 * The recording starts 1,000 s after boot. Times count from there, and take units. A name may have
 * escapes such as %20. DUMP_HOST, DUMP_BOOT and DUMP_OPTIONS in the environment describe it, and
 * DUMP_UPTIME and DUMP_LATER are seconds to add to its start on the two clocks. With DUMP_REACH,
 * it says that no frame stays open over a tick, so that a window skips the blocks before it.
 * DUMP_REACH_BACK makes it say instead that its frames began up to that long before its start.
 * DUMP_CLOCK_ERROR is how far its wall clock may be off.
 *
 *   stage PIPELINE MODULE|- PROCESS [FLAGS]     stages count from 0
 *   describe STAGE FACTORY|- [BIN]
 *   edge FROM TO
 *   TIME open STAGE STREAM
 *   TIME packets STAGE STREAM COUNT CAUSE       a cause is a name, also as the ARG of a drop
 *   TIME begin|end|drop|span|work|halt STAGE STREAM KEY [ARG [FLAGS [THREAD]]]
 *   TIME link-from|link-to STAGE STREAM KEY
 *   TIME send|receive STAGE STREAM KEY TOKEN [FLAGS]
 *   TIME link STREAM KEY CHILD_STREAM CHILD_KEY
 *   TIME sample STAGE STREAM KEY LENGTH MAIN;CALLED;... [waiting]
 *   TIME gauge STAGE VALUE
 *   TIME fact STAGE FACT VALUE                  the fact by its number
 *   TIME usage THREAD PERIOD CPU_WAIT
 *   TIME close STREAM [stopped]
 *   TIME gap UNTIL COUNT
 *   TIME tick                                   ends a block, if the last was a second ago
 *   TIME stop
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "base/util.h"
#include "model/cause.h"
#include "store/dump_writer.h"

#define MAX_WORDS 8

static struct trace_info info = { .start = { 1000 * NS_PER_S, 1700000000 * NS_PER_S },
				  .command = "./shop --cameras 2" };
static struct names names;

static int64_t length(const char *word)
{
	int64_t ns;

	if (units_parse_time(word, &ns))
		errx(2, "'%s' is no time", word);
	return ns;
}

static int64_t number(const char *word)
{
	return strtoll(word, NULL, 0);
}

static int64_t argument(const char *word)
{
	for (int cause = 0; cause < CAUSE_COUNT; cause++)
		if (!strcmp(word, cause_words[cause].name))
			return cause;
	return *word ? length(word) : 0;
}

static char *unescape(char *word)
{
	char *to = word;

	for (const char *from = word; *from; to++) {
		if (*from == '%') {
			*to = (char)strtol((char[]){ from[1], from[2], 0 }, NULL, 16);
			from += 3;
		} else {
			*to = *from++;
		}
	}
	*to = 0;
	return word;
}

static struct event parse_event(char **words, int64_t time)
{
	static const char *const kinds[] = { "begin",	  "end",      "drop",	 "span", "close",
					     "gap",	  "withdraw", "abandon", "work", "gauge",
					     "link-from", "link-to",  "away",	 "send", "receive",
					     "halt",	  "open",     "packets" };
	struct event event = { .time = time };

	if (!strcmp(words[1], "usage"))
		return (struct event){ .time = time,
				       .cpu_wait = length(words[4]),
				       .thread = strtoul(words[2], NULL, 10),
				       .period_ms = length(words[3]) / NS_PER_MS,
				       .kind = EVENT_USAGE };
	if (!strcmp(words[1], "fact"))
		return (struct event){ .time = time,
				       .fact = strtoll(words[3], NULL, 10),
				       .value = strtoll(words[4], NULL, 10),
				       .stage = strtoul(words[2], NULL, 10),
				       .kind = EVENT_FACT,
				       .flags = EVENT_NO_STREAM };
	while (strcmp(words[1], kinds[event.kind]) != 0)
		if (++event.kind == ARRAY_SIZE(kinds))
			errx(2, "'%s' is no kind of event", words[1]);
	if (event.kind == EVENT_GAP) {
		event.key = info.start.monotonic + length(words[2]);
		event.arg = number(words[3]);
	} else if (event.kind == EVENT_GAUGE) {
		event.stage = number(words[2]);
		event.arg = number(words[3]);
	} else if (event.kind == EVENT_CLOSE) {
		event.stream = names_stream(&names, words[2]);
		event.stopped = !!*words[3];
	} else {
		event.stage = number(words[2]);
		event.stream = names_stream(&names, words[3]);
		event.key = number(words[4]);
		event.arg = argument(words[5]);
		event.flags = number(words[6]);
		event.thread = *words[7] ? number(words[7]) : 100 + event.stage;
	}
	return event;
}

static int write_link(struct dump_writer *writer, char **words, int64_t time)
{
	struct event ends[2];

	for (int i = 0; i < 2; i++)
		ends[i] = (struct event){ .time = time,
					  .key = number(words[3 + 2 * i]),
					  .stream = names_stream(&names, words[2 + 2 * i]),
					  .kind = i ? EVENT_CHILD : EVENT_PARENT };
	return dump_writer_write(writer, ends, 2);
}

static int write_sample(struct dump_writer *writer, char **words, int64_t time)
{
	struct event sample = { .time = time,
				.key = number(words[4]),
				.stack = STACK_EMPTY,
				.weight = length(words[5]),
				.stage = number(words[2]),
				.stream = names_stream(&names, words[3]),
				.kind = EVENT_SAMPLE,
				.flags = EVENT_PLACED | EVENT_IN_FRAME |
					 (*words[7] ? EVENT_OFF_CPU : 0) };

	for (char *name; (name = strsep(&words[6], ";"));)
		sample.stack = stacks_push(&names.stacks, sample.stack,
					   (struct function_name){ name, "shop" });
	return dump_writer_write(writer, &sample, 1);
}

static int obey(struct dump_writer *writer, char **words, struct clock_pair *now)
{
	struct event event;
	int64_t elapsed;

	if (!strcmp(words[0], "stage"))
		return names_stage(&names, words[1], strcmp(words[2], "-") ? words[2] : NULL,
				   words[3], number(words[4]), DOMAIN_MEMORY);
	if (!strcmp(words[0], "describe"))
		return names_describe_stage(&names, number(words[1]),
					    strcmp(words[2], "-") ? words[2] : NULL,
					    *words[3] ? words[3] : NULL);
	if (!strcmp(words[0], "edge"))
		return names_edge(&names, number(words[1]), number(words[2]));
	elapsed = *words[0] == '-' ? -length(words[0] + 1) : length(words[0]);
	*now = (struct clock_pair){ info.start.monotonic + elapsed, info.start.wall + elapsed };
	if (!strcmp(words[1], "stop"))
		return 0;
	if (!strcmp(words[1], "tick"))
		return dump_writer_tick(writer, *now);
	if (!strcmp(words[1], "link"))
		return write_link(writer, words, now->monotonic);
	if (!strcmp(words[1], "sample"))
		return write_sample(writer, words, now->monotonic);
	event = parse_event(words, now->monotonic);
	return dump_writer_write(writer, &event, 1);
}

static struct clock_pair describe(void)
{
	snprintf(info.host, sizeof(info.host), "%s", getenv("DUMP_HOST") ?: "board7");
	snprintf(info.boot_id, sizeof(info.boot_id), "%s", getenv("DUMP_BOOT") ?: "");
	snprintf(info.options, sizeof(info.options), "%s", getenv("DUMP_OPTIONS") ?: "");
	info.start.monotonic += length(getenv("DUMP_UPTIME") ?: "0");
	info.start.wall += length(getenv("DUMP_LATER") ?: "0");
	info.clock_errors[0] = length(getenv("DUMP_CLOCK_ERROR") ?: "0");
	return info.start;
}

static int64_t reach(void *context)
{
	const char *back = getenv("DUMP_REACH_BACK");

	return back ? info.start.monotonic - length(back) : INT64_MAX;
}

int main(void)
{
	struct clock_pair now = describe();
	struct dump_writer *writer;
	struct error error;
	char line[4096];

	if (dump_writer_open(&writer, STDOUT_FILENO, &names, &info,
			     &(struct dump_options){ .wait = true,
						     .reach = getenv("DUMP_REACH") ? reach : NULL },
			     &error))
		errx(1, "%s", error.text);
	while (fgets(line, sizeof(line), stdin)) {
		char *words[MAX_WORDS], none[1] = "";

		for (int i = 0; i < MAX_WORDS; i++)
			words[i] = unescape(strtok(i ? NULL : line, " \t\n") ?: none);
		if (*words[0] && obey(writer, words, &now) < 0)
			errx(1, "cannot add '%s %s'", words[0], words[1]);
	}
	if (dump_writer_close(writer, now, &error))
		errx(1, "%s", error.text);
	names_release(&names);
	return 0;
}
