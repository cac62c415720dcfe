/* SPDX-License-Identifier: MIT */
/* One thread passes frames of sixteen cameras through eight stages, at a steady rate. */
#ifndef BENCHMARKS_STEADY_H
#define BENCHMARKS_STEADY_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "sdk/counter.h"

#define STREAMS 16
#define STAGES 8
#define ROUND_EVENTS (2 * STREAMS * STAGES)

/* @argv is RATE SECONDS. Prints how many events it emitted, and how many seconds that took. */
static inline int steady_run(char **argv, void (*pass)(int stage, int stream, int64_t pts))
{
	double rate = atof(argv[0]);
	int64_t rounds = (int64_t)(rate * atof(argv[1])) / ROUND_EVENTS, start = monotonic_read();

	for (int64_t round = 0; round < rounds; round++) {
		int64_t due = start + (int64_t)((double)round * ROUND_EVENTS * NS_PER_S / rate);
		int64_t early = due - monotonic_read();

		if (early > NS_PER_MS)
			usleep(early / NS_PER_US);
		for (int stream = 0; stream < STREAMS; stream++)
			for (int stage = 0; stage < STAGES; stage++)
				pass(stage, stream, round * NS_PER_S / 30);
	}
	printf("%lld %f\n", (long long)rounds * ROUND_EVENTS,
	       (double)(monotonic_read() - start) / NS_PER_S);
	return 0;
}

#endif
