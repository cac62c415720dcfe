// SPDX-License-Identifier: MIT
/*
 * board EVENTS_A_SECOND EVENTS: 16 cameras go through 8 stages. A rate of zero is as fast as the
 * recorder takes them.
 *
 * Prints what its parent, the recorder, took after the first tenth: the percentage of a core,
 * wake-ups a second, its peak memory in MiB, and by how much that grew in the second half.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/util.h"
#include "parent.h"
#include "sdk/counter.h"

#define CAMERAS 16
#define STAGES 8
#define BURST_STEPS 16384

static stagetrace_stage_t stages[STAGES];
static stagetrace_stream_t cameras[CAMERAS];

/* Each stage holds a frame until the camera's next one, so that all of them have one open. */
static void camera_step(int64_t step)
{
	stagetrace_stream_t camera = cameras[step % CAMERAS];
	int64_t frame = step / CAMERAS;

	for (int i = 0; i < STAGES; i++) {
		if (frame)
			stagetrace_end(stages[i], camera, (frame - 1) * 3600);
		stagetrace_begin(stages[i], camera, frame * 3600);
	}
}

/* It sleeps once for each pass, so after two more it has read all that was there. */
static void recorder_await(void)
{
	double passes = proc_sum(getppid(), "status", "voluntary_ctxt_switches:");

	while (proc_sum(getppid(), "status", "voluntary_ctxt_switches:") < passes + 2)
		usleep(500);
}

int main(int argc, char **argv)
{
	int64_t steps, start, since = 0;
	double period, cpu = 0, wakeups = 0, memory = 0, seconds;
	char name[16];

	if (argc != 3)
		return 2;
	period = atof(argv[1]) > 0 ? 2.0 * STAGES * NS_PER_S / atof(argv[1]) : 0;
	steps = atoll(argv[2]) / 2 / STAGES;
	for (int i = 0; i < STAGES; i++) {
		snprintf(name, sizeof(name), "stage%d", i);
		stages[i] = stagetrace_stage("bench", name, "PROCESS", 0);
	}
	for (int i = 0; i < CAMERAS; i++) {
		snprintf(name, sizeof(name), "camera%d", i);
		cameras[i] = stagetrace_stream_open(name);
	}
	while (!stagetrace_enabled())
		usleep(1000);
	start = monotonic_read();
	for (int64_t step = 0; step < steps; step++) {
		int64_t early = start + (int64_t)((double)step * period) - monotonic_read();

		if (early > NS_PER_MS)
			usleep(early / NS_PER_US);
		if (!period && step % BURST_STEPS == 0)
			recorder_await();
		camera_step(step);
		if (step == steps / 10) {
			since = monotonic_read();
			cpu = parent_seconds();
			wakeups = parent_wakeups();
		} else if (step == steps / 2) {
			memory = parent_memory();
		}
	}
	seconds = (double)(monotonic_read() - since) / NS_PER_S;
	printf("%f %f %f %f\n", 100 * (parent_seconds() - cpu) / seconds,
	       (parent_wakeups() - wakeups) / seconds, parent_memory(), parent_memory() - memory);
	return 0;
}
