// SPDX-License-Identifier: MIT
/* Drops a frame of each stream in $STREAMS, one to a line, in a stage named by $MODULE. */
#include <stdlib.h>
#include <string.h>

#include <stagetrace.h>

int main(void)
{
	const char *module = getenv("MODULE") ?: "detect";
	stagetrace_stage_t stage = stagetrace_stage(module, module, "PROCESS", 0);
	char *streams = getenv("STREAMS");

	for (const char *name; (name = strsep(&streams, "\n"));) {
		stagetrace_stream_t stream = stagetrace_stream_open(name);

		stagetrace_begin(stage, stream, 1);
		stagetrace_end(stage, stream, 1);
		stagetrace_begin(stage, stream, 2);
		stagetrace_drop(stage, stream, 2);
	}
	return 0;
}
