/* SPDX-License-Identifier: MIT */
/* What the kernel's tracepoints tell of a video buffer. */
#ifndef INTERPRET_V4L2_CALL_H
#define INTERPRET_V4L2_CALL_H

#include <stdint.h>

/* A step of videobuf2, which has only the addresses of the buffer and its queue. */
enum v4l2_step {
	V4L2_QUEUED, /* the driver got the buffer */
	V4L2_DONE,
	V4L2_TAKEN, /* the program took it */
	V4L2_GIVEN, /* the program queued it; while streaming, this follows V4L2_QUEUED */
};

/* A VIDIOC_QBUF or a VIDIOC_DQBUF that is returning. It has no addresses. */
struct v4l2_call {
	int minor;
	uint32_t type, flags, sequence, index;
	int64_t timestamp;
	int64_t time;
	uint32_t process, thread;
	char thread_name[16];
};

#endif
