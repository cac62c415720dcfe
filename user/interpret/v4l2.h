/* SPDX-License-Identifier: MIT */
/* Turns the life of video buffers into frames. docs/tracepoints.md says how. */
#ifndef INTERPRET_V4L2_H
#define INTERPRET_V4L2_H

#include "model/outlet.h"

enum v4l2_step {
	V4L2_QUEUED, /* the program gave the buffer to the driver */
	V4L2_DONE,
	V4L2_TAKEN, /* the program took it */
};

/* What the ioctl that took a buffer tells of it. */
struct v4l2_delivery {
	int minor;
	uint32_t type, flags, sequence;
};

/* All zeroes but for @outlet is the start. */
struct v4l2 {
	struct outlet *outlet;
	struct table queues, buffers; /* by address */
	struct table taken; /* the buffer that each thread is taking */
	uint16_t openings;
};

void v4l2_step(struct v4l2 *v4l2, enum v4l2_step step, int64_t time, uint32_t thread,
	       uint64_t queue, uint64_t buffer);

/* Follows V4L2_TAKEN on the same thread. */
void v4l2_deliver(struct v4l2 *v4l2, int64_t time, uint32_t thread,
		  const struct v4l2_delivery *delivery);

/* Forget every buffer: at the end, and after a loss, so that it makes neither a time nor a drop. */
void v4l2_reset(struct v4l2 *v4l2);

#endif
