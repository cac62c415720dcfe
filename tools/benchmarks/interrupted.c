// SPDX-License-Identifier: MIT
/*
 * interrupted SECONDS: equal pieces of work in a stage, twenty calls deep. It prints the percentage
 * of its CPU time that went to interruptions, and then that time in seconds. A machine's speed
 * varies too much to compare two runs, so each piece is compared with its neighbours.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "model/clock.h"
#include "stagetrace.h"

#define PIECES 64
#define DEPTH 20

static int by_length(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) uint64_t work(int depth, uint64_t value)
{
	volatile char locals[256];

	locals[0] = 0;
	if (depth)
		return work(depth - 1, value) + locals[0];
	for (int i = 0; i < 100000; i++)
		value = value * value + 1;
	return value;
}

int main(int argc, char **argv)
{
	stagetrace_stage_t stage = stagetrace_stage("bench", "work", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("door");
	int64_t total = 0, undisturbed = 0, lengths[PIECES];
	volatile uint64_t value = 3;

	for (int64_t frame = 0; total < atoi(argv[1]) * NS_PER_S; frame++) {
		stagetrace_begin(stage, stream, frame);
		for (int64_t i = 0, before = clock_thread_cpu(); i < PIECES;
		     before += lengths[i++]) {
			value = work(DEPTH, value);
			lengths[i] = clock_thread_cpu() - before;
			total += lengths[i];
		}
		stagetrace_end(stage, stream, frame);
		qsort(lengths, PIECES, sizeof(*lengths), by_length);
		undisturbed += PIECES * lengths[PIECES / 2];
	}
	printf("%f %f\n", 100 * ((double)total / (double)undisturbed - 1),
	       (double)clock_thread_cpu() / NS_PER_S);
	return 0;
}
