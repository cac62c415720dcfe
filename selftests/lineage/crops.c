// SPDX-License-Identifier: MIT
/*
 * crops FRAMES: two cameras' frames go through a batch, and come out as two crops each, which a
 * second process classifies. Prints the mean ms from a frame's begin to its last crop's end, by its
 * own clock.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/util.h"
#include "sdk/counter.h"

#define CAMERAS 2
#define CROPS 2

struct crop {
	int64_t key, born;
};

static stagetrace_stage_t decode, detect, cut, classify;

static void work(stagetrace_stage_t stage, stagetrace_stream_t stream, int64_t key, int ms)
{
	stagetrace_begin(stage, stream, key);
	usleep(ms * 1000);
	stagetrace_end(stage, stream, key);
}

static int classify_all(int from)
{
	stagetrace_stream_t crops = stagetrace_stream_open("crops");
	double sum = 0, frames = 0;
	struct crop crop;

	while (read(from, &crop, sizeof(crop)) == sizeof(crop)) {
		work(classify, crops, crop.key, 3);
		if (crop.key % CROPS == CROPS - 1) {
			sum += (double)(monotonic_read() - crop.born);
			frames++;
		}
	}
	printf("%f\n", sum / frames / NS_PER_MS);
	return 0;
}

static int detect_all(int to, int frames)
{
	stagetrace_stream_t cameras[] = { stagetrace_stream_open("door"),
					  stagetrace_stream_open("till") };
	stagetrace_stream_t batches = stagetrace_stream_open("batches");
	stagetrace_stream_t crops = stagetrace_stream_open("crops");
	int64_t born[CAMERAS], next_crop = 0;

	for (int key = 0; key < frames; key++) {
		for (int i = 0; i < CAMERAS; i++) {
			born[i] = monotonic_read();
			work(decode, cameras[i], key, 2);
			stagetrace_link(cameras[i], key, batches, key);
		}
		work(detect, batches, key, 15);
		for (int i = 0; i < CAMERAS; i++) {
			work(cut, cameras[i], key, 1);
			for (int j = 0; j < CROPS; j++) {
				struct crop crop = { next_crop++, born[i] };

				stagetrace_link(cameras[i], key, crops, crop.key);
				if (write(to, &crop, sizeof(crop)) != sizeof(crop))
					return 1;
			}
		}
	}
	return 0;
}

int main(int argc, char **argv)
{
	int ends[2], status;

	decode = stagetrace_stage("shop", "decode", "PROCESS", 0);
	detect = stagetrace_stage("shop", "detect", "PROCESS", 0);
	cut = stagetrace_stage("shop", "cut", "PROCESS", 0);
	classify = stagetrace_stage("shop", "classify", "PROCESS", 0);
	stagetrace_connect(detect, cut);
	stagetrace_connect(detect, cut);
	stagetrace_connect(cut, 0);
	if (argc != 2 || pipe(ends))
		return 2;
	while (!stagetrace_enabled())
		usleep(1000);
	if (!fork()) {
		close(ends[1]);
		return classify_all(ends[0]);
	}
	status = detect_all(ends[1], atoi(argv[1]));
	close(ends[1]);
	wait(NULL);
	return status;
}
