// SPDX-License-Identifier: MIT
/*
 * A program's shared memory. The input is a script for a program that emits records, sound or not,
 * and writes over its region, while recorders read it, stop and start. The events go on through the
 * merge, the GStreamer interpreter and the live profile, to the metrics and the closing report.
 */
#include <sys/mman.h>
#include <unistd.h>

#include <uapi/gst_record.h>

#include "analysis/analysis.h"
#include "formats/prometheus.h"
#include "formats/report/report.h"
#include "fuzz/stored_events.h"
#include "record/live.h"
#include "record/merge.h"
#include "interpret/gst/interpreter.h"
#include "record/gst_kinds.h"
#include "source/memory/python_probes.h"
#include "source/memory/region_reader.h"

#define CHUNKS 16
#define THREADS 3
#define NAMED 4 /* stages, and streams */
#define START (1000 * NS_PER_S)

struct scenario {
	int fd;
	struct region *region;
	struct chunk *chunks[THREADS];
	uint32_t counts[THREADS], sequence;
	int64_t now;

	struct names names;
	struct region_context context;
	struct region_reader *reader;
	struct merge merge;
	struct gst_interpreter *gst;
	struct live_settings settings;
	struct live live;
};

static void region_make(struct scenario *scenario)
{
	struct region *region;

	scenario->fd = memfd_create(REGION_NAME, MFD_ALLOW_SEALING);
	require(!ftruncate(scenario->fd, region_size(CHUNKS)) &&
		!fcntl(scenario->fd, F_ADD_SEALS, F_SEAL_SHRINK));
	region = mmap(NULL, region_size(CHUNKS), PROT_READ | PROT_WRITE, MAP_SHARED, scenario->fd,
		      0);
	require(region != MAP_FAILED);
	region->magic = REGION_MAGIC;
	region->version = REGION_VERSION;
	region->pid = region->counter = 1;
	region->pool.taken = region->pool.returned = UINT32_MAX - 1;
	region->stage_count = region->stream_count = NAMED;
	for (int i = 1; i <= NAMED; i++) {
		region->stages[i].ready = 1;
		region->stages[i].flags = i == NAMED ? STAGE_NO_MODULE : i - 1;
		region->stages[i].module[0] = region->streams[i].name[0] = (char)('a' + i);
		region->streams[i].first = STREAM_ANY_SERIAL;
	}
	scenario->region = region;
}

static struct chunk *chunk_take(struct region *region)
{
	uint32_t index = CHUNKS;

	if (region->pool.taken != region->pool.returned)
		index = region->ring[region->pool.taken++ % REGION_CHUNKS];
	else if (region->pool.fresh < CHUNKS)
		index = region->pool.fresh++;
	return index < CHUNKS ? region_chunk(region, index) : NULL;
}

static void emit(struct scenario *scenario, unsigned int thread, struct record record)
{
	struct chunk *chunk = scenario->chunks[thread];

	if (!chunk) {
		chunk = chunk_take(scenario->region);
		if (!chunk) {
			scenario->region->lost.count++;
			return;
		}
		*chunk = (struct chunk){ .thread = thread + 1, .sequence = scenario->sequence++ };
		scenario->counts[thread] = 0;
	}
	chunk->records[scenario->counts[thread]] = record;
	chunk->count = ++scenario->counts[thread];
	scenario->chunks[thread] = chunk->count < CHUNK_RECORDS ? chunk : NULL;
}

static struct record take_record(struct scenario *scenario, struct cursor *in)
{
	uint8_t kind = cursor_byte(in), flags = cursor_byte(in), place = cursor_byte(in);
	struct record record = { .stream = place / 8 % 8 + place / 64 * STREAM_NEXT_SERIAL,
				 .tag = RECORD_TAG(kind & 0x8f, flags, place % 8) };

	scenario->now += cursor_byte(in) * 100 * NS_PER_US;
	record.time = scenario->now;
	record.key = take_number(in);
	record.arg = take_number(in);
	if (RECORD_KIND(record.tag) == RECORD_SPAN)
		record.arg = (int64_t)((uint64_t)record.time - record.arg);
	return record;
}

static void emit_description(struct scenario *scenario, unsigned int thread,
			     const union gst_description *description, uint8_t kind, uint32_t id)
{
	for (size_t i = 0; i < ARRAY_SIZE(description->chunks); i++) {
		const struct gst_chunk *chunk = &description->chunks[i];

		if (chunk->key || chunk->id || chunk->arg)
			emit(scenario, thread,
			     (struct record){ .time = scenario->now,
					      .key = chunk->key,
					      .arg = chunk->arg,
					      .stream = chunk->id,
					      .tag = RECORD_TAG(GST_RECORD_CHUNK, 0, i) });
	}
	emit(scenario, thread, (struct record){ .time = scenario->now, .stream = id, .tag = kind });
}

static struct gst_end_info emit_end(struct scenario *scenario, unsigned int thread,
				    struct cursor *in)
{
	uint8_t who = cursor_byte(in), what = cursor_byte(in);
	union gst_description description = { .element = gst_kinds[what % ARRAY_SIZE(gst_kinds)] };

	description.element.element = who % 8;
	description.element.parent = what / 32;
	description.element.process = 1;
	description.element.pipe = who / 128;
	description.element.name[0] = (char)('a' + who % 8);
	emit_description(scenario, thread, &description, GST_RECORD_ELEMENT, 0);
	return (struct gst_end_info){ .element = who % 8,
				      .ghost = who / 8 % 4 == 3,
				      .pad = { '_', (char)('0' + who / 32 % 4) } };
}

/* No mutation would come upon a whole description of a link. */
static void emit_link(struct scenario *scenario, unsigned int thread, struct cursor *in)
{
	union gst_description description = { .link.process = 1 };
	uint8_t id;

	description.link.from = emit_end(scenario, thread, in);
	description.link.to = emit_end(scenario, thread, in);
	id = cursor_byte(in);
	description.link.traits = id / 8;
	emit_description(scenario, thread, &description, GST_RECORD_LINK, id % 8);
}

static void keep(struct scenario *scenario, struct cursor *in)
{
	struct region *region = scenario->region;

	region->kept[region->kept_count++ % REGION_KEPT] =
		(struct region_kept){ .ready = 1, .record = take_record(scenario, in) };
}

static void scribble(struct region *region, struct cursor *in)
{
	const struct {
		void *start;
		size_t size;
	} areas[] = {
		{ region, offsetof(struct region, ring) + 4 * CHUNKS },
		{ &region->ring[REGION_CHUNKS - 2], 8 },
		{ &region->stages[1], NAMED * sizeof(*region->stages) },
		{ &region->streams[1], NAMED * sizeof(*region->streams) },
		{ region->kept, 4 * sizeof(*region->kept) },
		{ region_chunk(region, 0), CHUNKS * sizeof(struct chunk) },
	};
	uint8_t choice = cursor_byte(in);
	size_t area = choice % 8 % ARRAY_SIZE(areas), offset = take(in, 2) * 4 % areas[area].size;
	size_t size = MIN(choice & 8 ? 8 : choice & 16 ? 512 : 4, areas[area].size - offset);
	uint8_t *at = (uint8_t *)areas[area].start + offset;

	if (size > 8)
		memset(at, cursor_byte(in), size);
	else
		le_put(at, take_number(in), size);
}

static int store(void *context, const struct event *events, size_t count)
{
	struct scenario *scenario = context;

	require_storable(&scenario->names, events, count);
	return live_write(&scenario->live, events, count);
}

static void pass(struct scenario *scenario, bool last)
{
	const struct event_sink sink = { merge_write, &scenario->merge };
	struct region_context *context = &scenario->context;
	int64_t limit = scenario->now - 10 * NS_PER_MS;

	context->now = scenario->now;
	clock_map_add(&context->clock, (struct clock_sample){ scenario->now, scenario->now });
	if (scenario->reader) {
		require(!region_reader_scan(scenario->reader));
		require(!region_reader_drain(scenario->reader, &sink));
		python_probes_read(&(struct python_probes){ 0 }, scenario->reader->region,
				   &scenario->reader->stages_seen);
		require(!last || !region_reader_close_streams(scenario->reader, &sink));
	}
	require(!region_context_flush(context, &sink));
	require(!merge_flush(&scenario->merge, scenario->now, last ? INT64_MAX : limit,
			     &(struct event_sink){ gst_interpreter_write, scenario->gst }));
	require(!last || !gst_interpreter_finish(scenario->gst, scenario->now));
	require(!live_advance(&scenario->live, limit));
}

/* With an odd @choice, the last recorder was killed and has left the gate open. */
static void attach(struct scenario *scenario, uint8_t choice)
{
	uint32_t gate = scenario->region->gate;

	region_reader_close(scenario->reader);
	scenario->reader = NULL;
	scenario->region->gate = choice & 1 ? gate : 0;
	scenario->context.contact.token++;
	scenario->context.contact.counter = choice >> 1 & 1;
	scenario->context.contact.chunk_limit = choice & 4 ? 2 : CHUNKS;
	scenario->context.space.unwanted = choice >> 6;
	if (!region_reader_open(&scenario->reader, &scenario->context, scenario->fd,
				1 + (choice >> 3 & 1)))
		require(!region_reader_start(scenario->reader));
}

static void obey(struct scenario *scenario, struct cursor *in)
{
	uint8_t order = cursor_byte(in);
	unsigned int thread = order / 16 % THREADS;

	switch (order % 16) {
	case 0:
		pass(scenario, false);
		break;
	case 1:
		attach(scenario, cursor_byte(in));
		break;
	case 2:
		scribble(scenario->region, in);
		break;
	case 3:
		keep(scenario, in);
		break;
	case 4:
		emit_link(scenario, thread, in);
		break;
	case 5:
		if (scenario->chunks[thread])
			scenario->chunks[thread]->count |= CHUNK_CLOSED;
		scenario->chunks[thread] = NULL;
		break;
	default:
		emit(scenario, thread, take_record(scenario, in));
	}
}

static void print(struct scenario *scenario)
{
	static const struct trace_info info = { .start.monotonic = START };
	FILE *out = fopen("/dev/null", "we");
	struct summary summary;

	require(out && !analysis_summarize(scenario->live.profile, &summary));
	report_text(out, &(struct report){ .summary = &summary,
					   .info = &info,
					   .duration = scenario->now - START,
					   .streams = true });
	require(!prometheus_print(out, &(struct user_meter){ &scenario->live.meter, "" }, 1,
				  &(struct tracer_figures){ .now = scenario->now }));
	summary_release(&summary);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const rules[] = { "*:latency>50ms", "*:dropped", "*:stall>20ms" };
	struct scenario *scenario = calloc(1, sizeof(*scenario));
	struct cursor in = { data, data + size, false };
	struct error error;

	scenario->now = START;
	scenario->context.space.names = &scenario->names;
	scenario->settings.metered = true;
	scenario->settings.metered_streams = 2;
	scenario->settings.window = 100 * NS_PER_MS;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		require(!rule_list_parse(&scenario->settings.rules, rules[i], &error));
	require(!live_open(&scenario->live, &scenario->settings, &scenario->names, true));
	scenario->gst =
		gst_interpreter_new(&scenario->names, (struct event_sink){ store, scenario });
	region_make(scenario);

	attach(scenario, cursor_byte(&in));
	while (cursor_left(&in))
		obey(scenario, &in);
	pass(scenario, true);
	print(scenario);

	region_reader_close(scenario->reader);
	munmap(scenario->region, region_size(CHUNKS));
	close(scenario->fd);
	merge_release(&scenario->merge);
	gst_interpreter_free(scenario->gst);
	live_close(&scenario->live);
	names_release(&scenario->names);
	free(scenario);
	return 0;
}
