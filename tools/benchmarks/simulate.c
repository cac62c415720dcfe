// SPDX-License-Identifier: MIT
/*
 * simulate [NAME=NUMBER]... >DUMP: a made-up recording, each of whose dimensions can be set by
 * itself. The table "dimensions" has the names. Streams at 25 fps pass through a line of stages,
 * in which they take a random time.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "store/dump_writer.h"

#define PERIOD (40 * NS_PER_MS)
/* The usual time from a frame's first stage to its last. */
#define LATENCY (16 * NS_PER_MS)

static long frames = 250, streams = 4, stages = 8, pipelines = 1, threads = 1, drops, crops, stacks,
	    depth = 8, waits, gauges, gaps, stalls, lifetime, start, board;

static const struct {
	const char *name;
	long *value;
} dimensions[] = {
	{ "frames", &frames }, /* of each stream */
	{ "streams", &streams }, /* of each pipeline, and likewise the stages */
	{ "stages", &stages },	   { "pipelines", &pipelines },
	{ "threads", &threads }, /* of each stage */
	{ "drops", &drops }, /* the percentage of the frames that some stage drops */
	{ "crops", &crops }, /* made from each frame, and classified */
	{ "stacks", &stacks }, /* how many different ones. Each visit to a stage has a sample. */
	{ "depth", &depth }, /* of each stack */
	{ "waits", &waits }, /* the percentage of the visits that wait for another thread's lock */
	{ "gauges", &gauges }, /* each with a value for every frame time */
	{ "gaps", &gaps }, /* of lost events */
	{ "stalls", &stalls }, /* how many streams of each pipeline stop halfway */
	{ "lifetime", &lifetime }, /* the frames after which a stream comes back under a new name */
	{ "start", &start }, /* the number of the first frame, for a slice of a longer recording */
	{ "board", &board }, /* the number in the host's name */
};

static struct names names;
static struct event *events;
static size_t count, capacity;

static void add(struct event event)
{
	if (array_reserve(events, capacity, count + 1))
		errx(1, "out of memory");
	events[count++] = event;
}

static int64_t frame_time(long frame)
{
	return 1000 * NS_PER_S + frame * PERIOD;
}

static uint32_t stage_named(long pipeline, const char *module, long number)
{
	char names_of[2][32];

	snprintf(names_of[0], sizeof(names_of[0]), "shop%ld", pipeline);
	snprintf(names_of[1], sizeof(names_of[1]), "%s%ld", module, number);
	return names_stage(&names, names_of[0], names_of[1], "PROCESS", 0, DOMAIN_MEMORY);
}

static uint32_t stream_named(const char *kind, long number, long frame)
{
	char name[64];

	snprintf(name, sizeof(name), "%s%ld.%ld", kind, number, lifetime ? frame / lifetime : 0);
	return names_stream(&names, name);
}

/* The digits of a random number, in base four, choose the function at each of the last levels. */
static uint32_t random_stack(void)
{
	long number = random() % stacks;
	uint32_t stack = STACK_EMPTY;
	char name[64];

	for (long level = depth - 1; level >= 0; level--) {
		snprintf(name, sizeof(name), "function%ld_%ld", level,
			 level < 16 ? number >> 2 * level : 0);
		stack = stacks_push(&names.stacks, stack, (struct function_name){ name, "shop" });
	}
	return stack;
}

/* @frame is the begin. Returns the time at which the next stage may begin. */
static int64_t visit(struct event frame, int64_t usual, bool dropped)
{
	int64_t length = usual / 2 + random() % usual;
	struct event inside = frame;

	add(frame);
	inside.time += length / 2;
	if (stacks) {
		inside.kind = EVENT_SAMPLE;
		inside.flags = EVENT_PLACED | EVENT_IN_FRAME;
		inside.stack = random_stack();
		inside.weight = length;
		add(inside);
	}
	if (random() % 100 < waits)
		add((struct event){ .time = inside.time,
				    .length = length / 4,
				    .stage = frame.stage,
				    .waker = frame.thread + threads,
				    .thread = frame.thread,
				    .reason = WAIT_LOCK,
				    .kind = EVENT_WAIT,
				    .flags = EVENT_PLACED });
	frame.time += length;
	frame.kind = dropped ? EVENT_DROP : EVENT_END;
	add(frame);
	return frame.time + 1;
}

static void add_crops(struct event parent, uint32_t stage, uint32_t stream)
{
	for (long i = 0; i < crops; i++) {
		struct event crop = { .time = parent.time,
				      .key = parent.key,
				      .token = (int64_t)count,
				      .stream = parent.stream,
				      .thread = parent.thread,
				      .kind = EVENT_PARENT };

		add(crop);
		crop.time++;
		crop.key = parent.key * crops + i;
		crop.stream = stream;
		crop.kind = EVENT_CHILD;
		add(crop);
		crop.time++;
		crop.token = 0;
		crop.stage = stage;
		crop.kind = EVENT_BEGIN;
		parent.time = visit(crop, LATENCY / 4 / crops, false);
	}
}

static void add_frame(long pipeline, long camera, long number)
{
	long dropped_in = random() % 100 < drops ? random() % stages : stages;
	long index = pipeline * streams + camera;
	struct event frame = { .time = frame_time(number) + PERIOD / 4 * camera / streams + 1,
			       .key = number,
			       .stream = stream_named("camera", index, number) };

	for (long i = 0; i < stages && i <= dropped_in; i++) {
		frame.stage = pipeline * stages + i;
		frame.thread = 1000 + frame.stage * threads + random() % threads;
		frame.time = visit(frame, LATENCY / stages, i == dropped_in);
	}
	if (crops && dropped_in == stages)
		add_crops(frame, stage_named(pipeline, "classify", 0),
			  stream_named("crops", index, number));
	if (lifetime && (number + 1) % lifetime == 0)
		add((struct event){ .time = frame_time(number + 1),
				    .stream = frame.stream,
				    .kind = EVENT_CLOSE });
}

static void add_pipeline(long pipeline)
{
	for (long i = 0; i < frames; i++)
		for (long camera = i < frames / 2 ? 0 : stalls; camera < streams; camera++)
			add_frame(pipeline, camera, start + i);
}

static void add_gauge(long number)
{
	char name[64];
	int stage;

	snprintf(name, sizeof(name), "load%ld", number);
	stage = names_stage(&names, "board", name, "%", STAGE_GAUGE, DOMAIN_MEMORY);
	for (long i = 0; i < frames; i++)
		add((struct event){ .time = frame_time(start + i) + 1,
				    .value = random() % 100,
				    .stage = stage,
				    .kind = EVENT_GAUGE });
}

static int by_time(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

static void simulate(void)
{
	srandom(start + board + 1);
	for (long i = 0; i < pipelines * stages; i++)
		stage_named(i / stages, "stage", i % stages);
	for (long i = 0; i < pipelines; i++)
		add_pipeline(i);
	for (long i = 0; i < gauges; i++)
		add_gauge(i);
	for (long i = 0; i < gaps; i++) {
		int64_t time = frame_time(start) + frames * PERIOD / gaps * i + LATENCY / 2;

		add((struct event){
			.time = time, .until = time + 1, .lost = 1, .kind = EVENT_GAP });
	}
	qsort(events, count, sizeof(*events), by_time);
}

static struct clock_pair clocks_at(int64_t time)
{
	return (struct clock_pair){ time, time + 1700000000 * NS_PER_S };
}

/* No frame takes longer than a period. */
static int64_t reach(void *now)
{
	return ((struct clock_pair *)now)->monotonic - PERIOD;
}

static void write_dump(void)
{
	struct clock_pair now = clocks_at(frame_time(start));
	struct dump_options options = { .wait = true, .reach = reach, .context = &now };
	struct trace_info info = { .start = now };
	struct dump_writer *writer;
	struct error error;

	snprintf(info.host, sizeof(info.host), "board%ld", board);
	snprintf(info.boot_id, sizeof(info.boot_id), "boot%ld", board);
	if (dump_writer_open(&writer, STDOUT_FILENO, &names, &info, &options, &error))
		errx(1, "%s", error.text);
	for (size_t i = 0; i < count; i++) {
		now = clocks_at(events[i].time);
		if (dump_writer_write(writer, &events[i], 1) || dump_writer_tick(writer, now))
			break;
	}
	if (dump_writer_close(writer, clocks_at(frame_time(start + frames)), &error))
		errx(1, "%s", error.text);
}

static void set_dimension(char *setting)
{
	const char *name = strsep(&setting, "=");

	for (size_t i = 0; setting && i < ARRAY_SIZE(dimensions); i++) {
		if (!strcmp(name, dimensions[i].name)) {
			*dimensions[i].value = strtol(setting, NULL, 10);
			return;
		}
	}
	errx(2, "'%s' is no dimension: see simulate.c", name);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		set_dimension(argv[i]);
	simulate();
	write_dump();
	free(events);
	names_release(&names);
	return 0;
}
