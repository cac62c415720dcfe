// SPDX-License-Identifier: MIT
/*
 * What is at the other end of FFmpeg's pipes. It is not traced.
 *
 *	peer FAULT NAME PERIOD	a camera, which writes YUV4MPEG
 *	peer FAULT NAME		a reader of raw pictures
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "fault.h"

#define WIDTH 64
#define HEIGHT 48

static unsigned char picture[WIDTH * HEIGHT * 3 / 2];

static void camera_run(const char *name, long period)
{
	int64_t due = 0;

	printf("YUV4MPEG2 W%d H%d F%ld:1 Ip A1:1 C420jpeg\n", WIDTH, HEIGHT, 1000000 / period);
	for (size_t frame = 0; !fflush(stdout); frame++) {
		fault_expose(name, &due, period);
		for (size_t i = 0; i < sizeof(picture); i++)
			picture[i] = i + frame;
		puts("FRAME");
		fwrite(picture, sizeof(picture), 1, stdout);
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: peer FAULT NAME [PERIOD]");
	fault_parse(argv[1]);
	if (argc > 3) {
		camera_run(argv[2], strtol(argv[3], NULL, 10));
		return 0;
	}
	/* A pipe holds less than one picture of a real size, and so it shall of these. */
	fcntl(0, F_SETPIPE_SZ, sizeof(picture));
	while (fread(picture, sizeof(picture), 1, stdin))
		fault_work(argv[2], 0);
	return 0;
}
