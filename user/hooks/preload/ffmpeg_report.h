/* SPDX-License-Identifier: MIT */
/* Writes the records of uapi/ffmpeg_record.h from inside the program. errno is kept. */
#ifndef HOOKS_PRELOAD_FFMPEG_REPORT_H
#define HOOKS_PRELOAD_FFMPEG_REPORT_H

#include <stdint.h>
#include <sys/types.h>

#include "hooks/preload/ffmpeg_library.h"

/* A call, on the stack of its hook. */
struct ffmpeg_report {
	const struct ffmpeg_layout *layout; /* NULL if it is not reported */
	enum ffmpeg_function function;
	const void *object;
	uintptr_t item;
	int64_t target;
	bool has_item; /* set at the entry: a packet or a frame went in */
};

/*
 * Reports the entry of the call, if the program made it, FFmpeg's version is known and someone
 * records. It then sets @report's layout, which the caller leaves NULL.
 */
void ffmpeg_report_entry(struct ffmpeg_report *report, const struct ffmpeg_target *target);

/* Gives @result. */
int ffmpeg_report_return(const struct ffmpeg_report *report, int result);

/* For the two calls that libavformat makes itself: FFMPEG_KEEP_PACKET and FFMPEG_OPEN_FILE. */
void ffmpeg_report_inner(enum ffmpeg_function function, const struct ffmpeg_target *target,
			 const void *packet);

/* This thread has sent or received @size bytes on a socket, or failed to. They may be RTP. */
void ffmpeg_report_transfer(const void *data, ssize_t size);

#endif
