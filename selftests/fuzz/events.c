// SPDX-License-Identifier: MIT
/*
 * A sound dump of any events: a use, the flags of each stage, the edges, and then ten bytes for
 * each event. Columns make it hard for a mutation to add an event, so this reaches further into the
 * profile and the writers than dump.c does. The events must also come back as they were written.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/uses.h"
#include "store/columns.h"
#include "store/decoder.h"
#include "store/dump_reader.h"
#include "store/dump_writer.h"

#define START (1000 * NS_PER_S)
#define MAX_EVENTS 8192
/* In the place of a kind. */
#define REPEAT 0xff

static const char *const stages[][3] = {
	{ "shop", "decode", "PROCESS" },
	{ "shop", "detect", NAMES_QUEUE_PROCESS },
	{ "shop", "detect", "PROCESS" },
	{ "shop", "encode", "PROCESS" },
	{ "shop", NULL, NAMES_OVERALL_PROCESS },
	{ "shop", "npu0", "EXECUTE" },
	{ "shop", "cpu", "percent" },
	{ "</script>\"\\", "=\x1b[2J\xff", "\n" },
};
static const char *const streams[] = { "door", "1", "", "\xe2\x80\xae," };
static const struct function_name functions[] = {
	{ "main", "/bin/app" },		 { FUNCTION_NOT_UNWOUND }, { FUNCTION_GIL },
	{ "a;b\n</script>", "\xff", 7 }, { "read", "libc.so.6" },  { "post", "app.py", 12 },
};

static void take_names(struct names *names, struct cursor *in)
{
	for (size_t i = 0; i < ARRAY_SIZE(stages); i++) {
		uint16_t bits = take(in, 2);

		require(names_stage(names, stages[i][0], stages[i][1], stages[i][2], bits & 0x44ff,
				    (bits >> 13) % DOMAIN_COUNT) >= 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		require(names_stream(names, streams[i]) >= 0);
	for (uint32_t i = 0; i < ARRAY_SIZE(functions); i++)
		require(stacks_push(&names->stacks, i / 2, functions[i]) == (int)i + 1);
	for (int i = 0; i < 6; i++) {
		uint8_t edge = cursor_byte(in);

		require(!edge || !names_edge(names, edge % 8, edge / 16 % 8));
	}
}

static struct event take_event(struct cursor *in, int64_t previous)
{
	struct event event = { .kind = cursor_byte(in) % 32 % EVENT_KIND_COUNT };
	uint8_t place = cursor_byte(in), owner = cursor_byte(in);

	event.flags = cursor_byte(in);
	event.stage = event_has_stage(&event) ? place % ARRAY_SIZE(stages) : 0;
	if (event_has_stream(&event) || event.kind == EVENT_GAP)
		event.stream = place / 16 % ARRAY_SIZE(streams);
	event.thread = owner % 4;
	event.opening = owner / 64;
	event.time = time_shift(previous, take_number(in));
	event.key = take_number(in);
	event.arg = take_number(in);
	if (event.kind == EVENT_GAP)
		event.key = time_shift(event.time, event.key);
	return event;
}

/* The latest events again and again, each time moved in time and in key, for long series. */
static size_t take_repeats(struct cursor *in, struct event *events, size_t count)
{
	size_t back = take(in, 2) >> 8, more = take(in, 2) % MAX_EVENTS;
	int64_t later = take_number(in), step = take_number(in), longer = take_number(in);

	for (; more-- && back && back <= count && count < MAX_EVENTS;
	     count += event_check(&events[count])) {
		events[count] = events[count - back];
		events[count].time = time_shift(events[count].time, later);
		events[count].key = (int64_t)((uint64_t)events[count].key + step);
		events[count].arg = (int64_t)((uint64_t)events[count].arg + longer);
	}
	return count;
}

static void write_dump(int fd, const struct names *names, const struct event *events, size_t count)
{
	static const struct trace_info info = { .start = { START, 1700000000 * NS_PER_S } };
	struct dump_writer *writer;
	struct error error;

	require(!dump_writer_open(&writer, fd, names, &info,
				  &(struct dump_options){ .wait = true, .block_events = 256 },
				  &error));
	require(!dump_writer_write(writer, events, count));
	require(!dump_writer_close(writer, info.start, &error) && !lseek(fd, 0, SEEK_SET));
}

static void require_same(int fd, const struct event *written, size_t count)
{
	const struct event *events;
	struct trace *trace;
	struct error error;
	int got;

	require(!dump_reader_open(&trace, fd, "dump", &error));
	for (; (got = trace->read(trace, &events, &error)) > 0; count -= got) {
		require((size_t)got <= count);
		for (int i = 0; i < got; i++, written++) {
			struct event event = events[i];

			/*
			 * A dump names only the streams that have events, so their ids may differ.
			 */
			if (event_has_stream(&event)) {
				require(!strcmp(trace->names.streams[event.stream],
						streams[written->stream]));
				event.stream = written->stream;
			}
			if (event.kind == EVENT_SAMPLE && event.stack && written->stack) {
				require(!strcmp(
					stacks_innermost(&trace->names.stacks, event.stack)->name,
					functions[written->stack - 1].name));
				event.stack = written->stack;
			}
			require(!memcmp(&event, written, sizeof(event)));
		}
	}
	require(!got && !count && !trace->info.damage.places);
	trace->close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct event events[MAX_EVENTS];
	struct stagetrace_trace *trace = stagetrace_trace_new();
	struct cursor in = { data, data + size, false };
	int fd = memfd_create("dump", MFD_CLOEXEC);
	struct use use = take_use(&in);
	struct names names = { 0 };
	size_t count = 0;

	take_names(&names, &in);
	while (count < MAX_EVENTS && cursor_left(&in)) {
		if (*in.at == REPEAT) {
			count = take_repeats(&in, events, count);
			continue;
		}
		events[count] = take_event(&in, count ? events[count - 1].time : START);
		count += event_check(&events[count]);
	}
	for (size_t i = 0; i < count; i++)
		if (events[i].kind == EVENT_SAMPLE)
			events[i].stack %= ARRAY_SIZE(functions) + 1;
	write_dump(fd, &names, events, count);
	if (use.what & 0x10)
		require_same(fd, events, count);
	require(!reader_add(trace, fd, "dump", 0));
	if (use.what & 0x20)
		require(!stagetrace_trace_merge(trace, trace));
	use_trace(trace, use);
	stagetrace_trace_free(trace);
	names_release(&names);
	return 0;
}
