// SPDX-License-Identifier: MIT
/*
 * cameras EVENTS [work] [random] >DUMP: a simulated recording of about so many events.
 *
 * Sixteen cameras, each near 30 fps on its own clock, feed eight stages. The first two run on the
 * camera's thread, and each of the others on whichever of its four workers is free. Every length is
 * random to the nanosecond. With "work" each end also has a working time, as GStreamer's do. With
 * "random" the keys are random 64-bit numbers in the place of timestamps.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "store/dump_writer.h"
#include "store/seeded.h"

#define CAMERAS 16
#define STAGES 8
#define CAMERA_STAGES 2
#define WORKERS 4
#define MAX_PENDING 1024

static const char *const modules[STAGES] = { "capture", "decode",   "scale",   "detect",
					     "track",	"classify", "overlay", "encode" };
static const int64_t usual_us[STAGES] = { 400, 6000, 1500, 7000, 800, 4000, 1000, 5000 };

static bool with_work, random_keys;
/* Each frame's next event, the latest first. */
static struct event pending[MAX_PENDING];
static size_t pending_count;

static void schedule(struct event event)
{
	size_t i = pending_count++;

	for (; i && pending[i - 1].time < event.time; i--)
		pending[i] = pending[i - 1];
	pending[i] = event;
}

/* From a half to one and a half times @usual. */
static int64_t jitter(int64_t usual)
{
	return usual / 2 + (int64_t)random_below(usual);
}

static void schedule_capture(uint32_t camera, int64_t start)
{
	static int64_t frames[CAMERAS];
	int64_t pts = frames[camera]++ * NS_PER_S / 30;

	schedule((struct event){ .time = start + pts + pts / 20000 * camera + camera * 1700000 +
					 jitter(2 * NS_PER_MS),
				 .key = random_keys ? (int64_t)random_next() : pts,
				 .stream = camera,
				 .thread = 41000 + camera });
}

static void schedule_sequel(struct event event)
{
	if (event.kind == EVENT_BEGIN) {
		int64_t length = jitter(usual_us[event.stage] * NS_PER_US);

		event.kind = EVENT_END;
		event.time += length;
		event.arg = with_work ? length - jitter(length / 4) : 0;
	} else if (++event.stage < STAGES) {
		event.kind = EVENT_BEGIN;
		event.time += jitter(200 * NS_PER_US);
		event.arg = 0;
		if (event.stage >= CAMERA_STAGES)
			event.thread = 42000 + event.stage * WORKERS + random_below(WORKERS);
	} else {
		return;
	}
	schedule(event);
}

/* No frame stays in a stage for longer. */
static int64_t reach(void *now)
{
	return ((struct clock_pair *)now)->monotonic - 20 * NS_PER_MS;
}

int main(int argc, char **argv)
{
	static const struct trace_info info = { .start = { 86400 * NS_PER_S } };
	struct clock_pair now = info.start;
	struct names names = { 0 };
	struct dump_writer *writer;
	struct error error;
	char name[64];

	if (argc < 2)
		errx(2, "usage: cameras EVENTS [work] [random] >DUMP");
	for (int i = 2; i < argc; i++) {
		with_work |= !strcmp(argv[i], "work");
		random_keys |= !strcmp(argv[i], "random");
	}
	for (int i = 0; i < STAGES; i++)
		names_stage(&names, "shop", modules[i], "PROCESS", with_work ? STAGE_OWN_TIME : 0,
			    DOMAIN_MEMORY);
	for (int i = 0; i < CAMERAS; i++) {
		snprintf(name, sizeof(name), "rtsp://camera%d.example/main", i);
		schedule_capture(names_stream(&names, name), info.start.monotonic);
	}
	if (dump_writer_open(
		    &writer, STDOUT_FILENO, &names, &info,
		    &(struct dump_options){
			    .backlog = 1 << 20, .wait = true, .reach = reach, .context = &now },
		    &error))
		errx(1, "%s", error.text);

	for (long long left = strtoll(argv[1], NULL, 10); left > 0; left--) {
		struct event event = pending[--pending_count];

		now.monotonic = event.time;
		if (dump_writer_write(writer, &event, 1) || dump_writer_tick(writer, now))
			break;
		if (event.kind == EVENT_BEGIN && !event.stage)
			schedule_capture(event.stream, info.start.monotonic);
		schedule_sequel(event);
	}
	if (dump_writer_close(writer, now, &error))
		errx(1, "%s", error.text);
	names_release(&names);
	return 0;
}
