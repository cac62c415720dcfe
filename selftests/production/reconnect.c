// SPDX-License-Identifier: MIT
/*
 * reconnect END [FIRST [FRAMES]]: the streams from session0, or FIRST, to before END. They come
 * eight at a time, each with 20 frames or FRAMES, from 0.
 */
#include <stdio.h>
#include <stdlib.h>

#include <stagetrace.h>

#define AT_ONCE 8

int main(int argc, char **argv)
{
	stagetrace_stage_t work = stagetrace_stage("shop", "work", "PROCESS", 0);
	stagetrace_stream_t streams[AT_ONCE];
	int frames = argc > 3 ? atoi(argv[3]) : 20;
	char name[32];

	for (long first = argc > 2 ? atol(argv[2]) : 0; argc > 1 && first < atol(argv[1]);
	     first += AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++) {
			snprintf(name, sizeof(name), "session%ld", first + i);
			streams[i] = stagetrace_stream_open(name);
			for (int frame = 0; frame < frames; frame++)
				stagetrace_begin(work, streams[i], frame);
		}
		/* The first leaves its last frame to be dropped by the close. */
		for (int i = AT_ONCE; i--; stagetrace_stream_close(streams[i]))
			for (int frame = 0; frame < frames - !i; frame++)
				stagetrace_end(work, streams[i], frame);
	}
	return 0;
}
