// SPDX-License-Identifier: MIT
/*
 * emit empty|floor|fenced|floors|pairs|apart|handed|spans|streams|threads: the ns that one event
 * takes.
 */
#include <pthread.h>
#include <string.h>

#include <stagetrace.h>

#include "emit.h"
#include "sdk/layout.h"

#define RING_RECORDS 32768
#define MANY_STREAMS 1024
#define QUEUE_LENGTH 8

static stagetrace_stage_t stage, next_stage;
static stagetrace_stream_t stream, streams[MANY_STREAMS];
static __thread int64_t frame;

static void burst_empty(void)
{
	for (int64_t i = 0; i < BURST_EVENTS / 2; i++)
		__asm__ volatile("" ::: "memory");
}

/* The least that any tracer does: read the counter and store a record. */
static inline __attribute__((always_inline)) void floor_run(bool fences_ends)
{
	static __thread volatile struct record ring[RING_RECORDS];
	static __thread uint32_t head;

	for (int64_t i = 0; i < BURST_EVENTS; i++) {
		volatile struct record *record = &ring[head++ % RING_RECORDS];

		if (fences_ends && i % 2)
			counter_fence();
		record->time = COUNTER_PRESENT ? counter_read() : monotonic_read();
		record->key = i;
		record->stream = stream;
		record->tag = stage;
	}
}

static void burst_floor(void)
{
	floor_run(false);
}

/* The least that keeps an end after a begin that another thread stamped. */
static void burst_fenced(void)
{
	floor_run(true);
}

static void burst_pairs(void)
{
	for (int64_t i = frame, end = frame += BURST_EVENTS / 2; i < end; i++) {
		stagetrace_begin(stage, stream, i);
		stagetrace_end(stage, stream, i);
	}
}

/* No end comes straight after its own begin, as in a queue. */
static void burst_apart(void)
{
	for (int64_t i = frame, end = frame += BURST_EVENTS / 2; i < end; i++) {
		stagetrace_begin(stage, stream, i + QUEUE_LENGTH);
		stagetrace_end(stage, stream, i);
	}
}

/* A thread between two queues never ends a frame that it began, so each end takes a fence. */
static void burst_handed(void)
{
	for (int64_t i = frame, end = frame += BURST_EVENTS / 2; i < end; i++) {
		stagetrace_end(stage, stream, i);
		stagetrace_begin(next_stage, stream, i);
	}
}

static void burst_spans(void)
{
	int64_t now = monotonic_read();

	for (int64_t i = 0; i < BURST_EVENTS / 2; i++)
		stagetrace_span(stage, stream, frame++, now + i, now + i + 1);
}

static void burst_streams(void)
{
	for (int64_t i = frame, end = frame += BURST_EVENTS / 2; i < end; i++) {
		stagetrace_begin(stage, streams[i % MANY_STREAMS], i);
		stagetrace_end(stage, streams[i % MANY_STREAMS], i);
	}
}

static void time_streams(void)
{
	char name[32];

	for (int i = 0; i < MANY_STREAMS; i++) {
		snprintf(name, sizeof(name), "cam%d", i);
		streams[i] = stagetrace_stream_open(name);
	}
	bursts_time(burst_streams);
}

/* Two threads start each burst together, and it is timed on one of them. */
static pthread_barrier_t together;
static void (*shared_burst)(void);

static void *partner_run(void *unused)
{
	frame = INT32_MAX;
	for (int i = 0; i < BURSTS; i++) {
		pthread_barrier_wait(&together);
		shared_burst();
	}
	return NULL;
}

static void meet_partner(void)
{
	pthread_barrier_wait(&together);
}

static void time_threads(void (*burst)(void))
{
	pthread_t partner;

	shared_burst = burst;
	pthread_barrier_init(&together, NULL, 2);
	if (pthread_create(&partner, NULL, partner_run, NULL))
		exit(1);
	bursts_time_after(meet_partner, burst);
	pthread_join(partner, NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	stage = stagetrace_stage("bench", "work", "PROCESS", 0);
	next_stage = stagetrace_stage("bench", "next", "PROCESS", 0);
	stream = stagetrace_stream_open("cam");
	if (!strcmp(mode, "empty"))
		bursts_time(burst_empty);
	else if (!strcmp(mode, "streams"))
		time_streams();
	else if (!strcmp(mode, "threads"))
		time_threads(burst_pairs);
	else if (!strcmp(mode, "floors"))
		time_threads(burst_floor);
	else if (!strcmp(mode, "floor"))
		bursts_time(burst_floor);
	else if (!strcmp(mode, "fenced"))
		bursts_time(burst_fenced);
	else if (!strcmp(mode, "pairs"))
		bursts_time(burst_pairs);
	else if (!strcmp(mode, "apart"))
		bursts_time(burst_apart);
	else if (!strcmp(mode, "handed"))
		bursts_time(burst_handed);
	else if (!strcmp(mode, "spans"))
		bursts_time(burst_spans);
	else
		return 2;
	return 0;
}
