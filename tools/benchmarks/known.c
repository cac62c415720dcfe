// SPDX-License-Identifier: MIT
/*
 * known plain|events|spans MICROSECONDS: frames of known length, with nothing around them, with the
 * library's begin and end, or reported as spans of just those lengths. Prints the lengths.
 */
#include <string.h>

#include <stagetrace.h>

#include "known.h"

int main(int argc, char **argv)
{
	stagetrace_stream_t stream;
	stagetrace_stage_t stage;

	if (argc != 3)
		return 2;
	known_plan(argv[2]);
	if (!strcmp(argv[1], "plain")) {
		for (int i = 0; i < known_frames; i++)
			known_work();
		known_print();
		return 0;
	}

	stage = stagetrace_stage("bench", "work", "PROCESS", 0);
	stream = stagetrace_stream_open("cam");
	for (int i = 0; !strcmp(argv[1], "spans") && i < known_frames; i++) {
		int64_t start = monotonic_read();

		known_work();
		stagetrace_span(stage, stream, i, start, start + known_truth[i]);
	}
	for (int i = known_done; i < known_frames; i++) {
		stagetrace_begin(stage, stream, i);
		known_work();
		stagetrace_end(stage, stream, i);
	}
	known_print();
	return 0;
}
