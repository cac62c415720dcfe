// SPDX-License-Identifier: MIT
/* emit floor|pairs|apart|spans: the ns that one event takes. */
#include <string.h>

#include <stagetrace.h>

#include "emit.h"
#include "sdk/layout.h"

#define RING_RECORDS 32768

static stagetrace_stage_t stage;
static stagetrace_stream_t stream;
static int64_t frame;

/* The least that any tracer does: read the counter and store a record. */
static void burst_floor(void)
{
	static volatile struct record ring[RING_RECORDS];
	static uint32_t head;

	for (int64_t i = 0; i < BURST_EVENTS; i++) {
		volatile struct record *record = &ring[head++ % RING_RECORDS];

		record->time = COUNTER_PRESENT ? counter_read() : monotonic_read();
		record->key = i;
		record->stream = stream;
		record->tag = stage;
	}
}

static void burst_pairs(void)
{
	for (int64_t i = frame, end = frame += BURST_EVENTS / 2; i < end; i++) {
		stagetrace_begin(stage, stream, i);
		stagetrace_end(stage, stream, i);
	}
}

/* No end comes straight after its own begin, as in a queue, so each takes a fence. */
static void burst_apart(void)
{
	for (int64_t i = frame, end = frame += BURST_EVENTS / 2; i < end; i++) {
		stagetrace_begin(stage, stream, i + 1);
		stagetrace_end(stage, stream, i);
	}
}

static void burst_spans(void)
{
	int64_t now = monotonic_read();

	for (int64_t i = 0; i < BURST_EVENTS / 2; i++)
		stagetrace_span(stage, stream, frame++, now + i, now + i + 1);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	stage = stagetrace_stage("bench", "work", "PROCESS", 0);
	stream = stagetrace_stream_open("cam");
	if (!strcmp(mode, "floor"))
		bursts_time(burst_floor);
	else if (!strcmp(mode, "pairs"))
		bursts_time(burst_pairs);
	else if (!strcmp(mode, "apart"))
		bursts_time(burst_apart);
	else if (!strcmp(mode, "spans"))
		bursts_time(burst_spans);
	else
		return 2;
	return 0;
}
