// SPDX-License-Identifier: MIT
/* timebase bare|library: the ns that one read of the timebase takes. */
#include <string.h>

#include <stagetrace.h>

#include "emit.h"

static stagetrace_cycles_t *timebase;
static volatile uint64_t sink;

static void burst_bare(void)
{
	for (int i = 0; i < BURST_EVENTS; i++)
		sink = COUNTER_PRESENT ? counter_read() : monotonic_read();
}

static void burst_library(void)
{
	uint64_t cycles;

	for (int i = 0; i < BURST_EVENTS; i++) {
		if (stagetrace_cycles_read(timebase, &cycles))
			exit(1);
		sink = cycles;
	}
}

int main(int argc, char **argv)
{
	if (argc != 2 || stagetrace_cycles_open(&timebase, "timebase") ||
	    stagetrace_cycles_enable(timebase, 1))
		return 1;
	bursts_time(strcmp(argv[1], "bare") ? burst_library : burst_bare);
	return 0;
}
