// SPDX-License-Identifier: MIT
/*
 * reconnect END [FIRST]: the streams from session0, or FIRST, to before END. They come eight at a
 * time, each with the frames 0 to 19.
 */
#include <stdio.h>
#include <stdlib.h>

#include <stagetrace.h>

#define AT_ONCE 8
#define FRAMES 20

int main(int argc, char **argv)
{
	stagetrace_stage_t work = stagetrace_stage("shop", "work", "PROCESS", 0);
	stagetrace_stream_t streams[AT_ONCE];
	char name[32];

	for (long first = argc > 2 ? atol(argv[2]) : 0; argc > 1 && first < atol(argv[1]);
	     first += AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++) {
			snprintf(name, sizeof(name), "session%ld", first + i);
			streams[i] = stagetrace_stream_open(name);
			for (int frame = 0; frame < FRAMES; frame++)
				stagetrace_begin(work, streams[i], frame);
		}
		/* The first leaves its last frame to be dropped by the close. */
		for (int i = AT_ONCE; i--; stagetrace_stream_close(streams[i]))
			for (int frame = 0; frame < FRAMES - !i; frame++)
				stagetrace_end(work, streams[i], frame);
	}
	return 0;
}
