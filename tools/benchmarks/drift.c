// SPDX-License-Identifier: MIT
/* drift SECONDS: twenty frames a second, each with the time just before its begin as its key. */
#include <stdlib.h>
#include <unistd.h>

#include <stagetrace.h>

#include "sdk/counter.h"

int main(int argc, char **argv)
{
	stagetrace_stage_t stage = stagetrace_stage("bench", "work", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("cam");

	for (long left = argc == 2 ? 20 * atol(argv[1]) : 0; left > 0; left--) {
		int64_t now = monotonic_read();

		stagetrace_begin(stage, stream, now);
		stagetrace_end(stage, stream, now);
		usleep(50000);
	}
	return 0;
}
