/* SPDX-License-Identifier: MIT */
/* Times events in bursts, with pauses in which any tracer can drain its buffers. */
#ifndef BENCHMARKS_EMIT_H
#define BENCHMARKS_EMIT_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sdk/counter.h"

#define BURST_EVENTS 20000
#define BURSTS 51
#define PAUSE_US 15000

static int time_compare(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

/* Print the ns that an event takes in the median burst. @prepare, if any, is not timed. */
static void bursts_time_after(void (*prepare)(void), void (*burst)(void))
{
	int64_t times[BURSTS];

	for (int i = 0; i < BURSTS; i++) {
		int64_t start;

		if (prepare)
			prepare();
		start = monotonic_read();
		burst();
		times[i] = monotonic_read() - start;
		usleep(PAUSE_US);
	}
	qsort(times, BURSTS, sizeof(times[0]), time_compare);
	printf("%.3f\n", (double)times[BURSTS / 2] / BURST_EVENTS);
}

#define bursts_time(burst) bursts_time_after(NULL, burst)

#endif
