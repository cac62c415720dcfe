// SPDX-License-Identifier: MIT
/*
 * shop TICKS TICKS_A_SECOND [LATENCY_MS]: a pipeline whose every figure is known.
 *
 * On each tick, each of 16 cameras ends a frame in each of 4 stages and begins the next, so that 64
 * are open at any moment. The stream "door" gets a span of just LATENCY_MS in "detect" and in
 * OVERALL. With zero TICKS it runs until there is a file named "stop". Other files make trouble:
 *
 *	slow	one span takes 80 ms		drop	one frame is dropped
 *	skip	one frame never ends		close	"door" closes for good
 *	reload	the load-phase stage "labels" has a begin and an end
 *	stall	"door" passes nothing for as long as the file is there
 *
 * It makes the file "ready" when it is being recorded, and in the end prints the number of ticks.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/table.h"
#include "base/util.h"
#include "sdk/counter.h"

#define CAMERAS 16
#define STAGES 4

static stagetrace_stage_t stages[STAGES], detect, overall;
static stagetrace_stream_t cameras[CAMERAS], door;

static bool happens(const char *name)
{
	return !unlink(name);
}

/* A test that has failed removes the directory, and with it any "stop". */
static bool is_abandoned(void)
{
	struct stat directory;

	return stat(".", &directory) || !directory.st_nlink;
}

/* Keys that do not compress, so that few events fill a limit. */
static int64_t key_of(int64_t tick, int camera, int stage)
{
	uint64_t serial = (tick * CAMERAS + camera) * STAGES + stage;

	return (int64_t)((uint64_t)hash_u64(serial * serial) << 32 | (uint32_t)serial);
}

static void cameras_tick(int64_t tick, bool first, bool last)
{
	for (int camera = 0; camera < CAMERAS; camera++) {
		for (int stage = 0; stage < STAGES; stage++) {
			if (!first)
				stagetrace_end(stages[stage], cameras[camera],
					       key_of(tick - 1, camera, stage));
			if (!last)
				stagetrace_begin(stages[stage], cameras[camera],
						 key_of(tick, camera, stage));
		}
	}
}

static void door_tick(int64_t tick, int64_t latency)
{
	int64_t now = monotonic_read();

	if (happens("close")) {
		stagetrace_stream_close(door);
		door = (stagetrace_stream_t){ 0 };
	}
	if (!memcmp(&door, &(stagetrace_stream_t){ 0 }, sizeof(door)) || !access("stall", F_OK))
		return;
	if (happens("slow"))
		latency = 80 * NS_PER_MS;
	if (happens("drop"))
		stagetrace_drop(detect, door, -tick);
	if (happens("reload")) {
		stagetrace_stage_t labels =
			stagetrace_stage("shop", "labels", "PROCESS", STAGETRACE_LOAD);

		stagetrace_begin(labels, door, tick);
		stagetrace_end(labels, door, tick);
	}
	if (happens("skip"))
		stagetrace_begin(detect, door, -tick);
	stagetrace_span(detect, door, tick, now - latency, now);
	stagetrace_span(overall, door, tick, now - latency, now);
}

static void names_make(void)
{
	static const char *const modules[STAGES] = { "decode", "scale", "track", "encode" };
	int64_t now = monotonic_read();
	char name[16];

	for (int i = 0; i < STAGES; i++)
		stages[i] = stagetrace_stage("shop", modules[i], "PROCESS", 0);
	for (int i = 0; i < CAMERAS; i++) {
		snprintf(name, sizeof(name), "cam%d", i);
		cameras[i] = stagetrace_stream_open(name);
	}
	detect = stagetrace_stage("shop", "detect", "PROCESS", 0);
	overall = stagetrace_stage("shop", NULL, "OVERALL", 0);
	door = stagetrace_stream_open(getenv("DOOR") ?: "door");
	if (getenv("LOAD"))
		stagetrace_span(stagetrace_stage("shop", "model", "PROCESS", STAGETRACE_LOAD), door,
				0, now - 3600 * NS_PER_S - 900 * NS_PER_MS, now - 3600 * NS_PER_S);
}

int main(int argc, char **argv)
{
	int64_t ticks, rate, latency, start, tick;

	if (argc < 3)
		return 2;
	ticks = atol(argv[1]);
	rate = atol(argv[2]);
	latency = (argc > 3 ? atol(argv[3]) : 4) * NS_PER_MS;
	names_make();
	while (!stagetrace_enabled() && !is_abandoned())
		usleep(1000);
	start = monotonic_read();
	for (tick = 0; ticks ? tick < ticks : access("stop", F_OK) && !is_abandoned(); tick++) {
		int64_t early = start + tick * NS_PER_S / rate - monotonic_read();

		if (early > 0)
			usleep(early / NS_PER_US);
		cameras_tick(tick, !tick, false);
		door_tick(tick, latency);
		if (!tick)
			close(creat("ready", 0644));
	}
	cameras_tick(tick, !tick, true);
	printf("%lld\n", (long long)tick);
	return 0;
}
