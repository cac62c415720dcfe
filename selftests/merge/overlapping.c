// SPDX-License-Identifier: MIT
/* overlapping FRAMES: each frame stays in one stage while the next few begin. */
#include <stagetrace.h>
#include <stdlib.h>
#include <unistd.h>

#define IN_FLIGHT 5
#define BURST 1000

/* Keys that do not compress, so that slices fill soon. */
static int64_t key_of(uint64_t frame)
{
	uint64_t mixed = frame * 0x9e3779b97f4a7c15;

	return (int64_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9);
}

int main(int argc, char **argv)
{
	stagetrace_stage_t stage = stagetrace_stage("shop", "belt", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("door");
	int64_t frames = argc > 1 ? strtoll(argv[1], NULL, 10) : 0;

	for (int64_t i = 0; i < frames + IN_FLIGHT; i++) {
		if (i < frames)
			stagetrace_begin(stage, stream, key_of(i));
		if (i >= IN_FLIGHT)
			stagetrace_end(stage, stream, key_of(i - IN_FLIGHT));
		if (i % BURST == 0)
			usleep(2000);
	}
	return 0;
}
