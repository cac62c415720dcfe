// SPDX-License-Identifier: MIT
/* steady RATE SECONDS: see steady.h. */
#include <stagetrace.h>

#include "steady.h"

static stagetrace_stage_t stages[STAGES];
static stagetrace_stream_t streams[STREAMS];

static void pass(int stage, int stream, int64_t pts)
{
	stagetrace_begin(stages[stage], streams[stream], pts);
	stagetrace_end(stages[stage], streams[stream], pts);
}

int main(int argc, char **argv)
{
	char name[32];

	for (int i = 0; i < STAGES; i++) {
		snprintf(name, sizeof(name), "stage%d", i);
		stages[i] = stagetrace_stage("bench", name, "PROCESS", 0);
	}
	for (int i = 0; i < STREAMS; i++) {
		snprintf(name, sizeof(name), "cam%d", i);
		streams[i] = stagetrace_stream_open(name);
	}
	return argc == 3 ? steady_run(argv + 1, pass) : 2;
}
