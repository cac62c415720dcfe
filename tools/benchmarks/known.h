/* SPDX-License-Identifier: MIT */
/* Work whose length is known, because it times itself. */
#ifndef BENCHMARKS_KNOWN_H
#define BENCHMARKS_KNOWN_H

#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "sdk/counter.h"

#define MAX_FRAMES 2000

static int64_t known_length, known_truth[MAX_FRAMES];
static int known_frames, known_done;

/* About half a second of frames, each of so many microseconds. */
static void known_plan(const char *microseconds)
{
	known_length = MAX(atol(microseconds), 1) * NS_PER_US;
	known_frames = MAX(MIN(NS_PER_S / 2 / known_length, MAX_FRAMES), 11);
}

/* Not static, so that it can be probed. Lengths spread evenly from 0.75 to 1.25 times the plan. */
void known_work(void);

__attribute__((noinline)) void known_work(void)
{
	int64_t length = known_length * (750 + known_done * 193 % 501) / 1000;
	int64_t start = monotonic_read(), now;

	do
		now = monotonic_read();
	while (now - start < length);
	known_truth[known_done++ % MAX_FRAMES] = now - start;
}

/* A JSON array, in milliseconds. */
static void known_print(void)
{
	for (int i = 0; i < known_done; i++)
		printf("%c%.6f", i ? ',' : '[', (double)known_truth[i] / NS_PER_MS);
	puts("]");
}

#endif
