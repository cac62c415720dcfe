// SPDX-License-Identifier: MIT
/* One frame is overtaken by enough others to fill several slices, and ends seconds later. */
#include <unistd.h>

#include <stagetrace.h>

#include "base/table.h"

int main(void)
{
	stagetrace_stage_t stage = stagetrace_stage("shop", "detect", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("door");

	stagetrace_begin(stage, stream, -1);
	for (uint64_t frame = 0; frame < 40000; frame++) {
		int64_t key = (int64_t)hash_u64(frame * frame) << 20 | frame;

		stagetrace_begin(stage, stream, key);
		stagetrace_end(stage, stream, key);
	}
	usleep(2400000);
	stagetrace_end(stage, stream, -1);
	return 0;
}
