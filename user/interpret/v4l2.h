/* SPDX-License-Identifier: MIT */
/* Turns the life of video buffers into frames. docs/drivers.md says how. */
#ifndef INTERPRET_V4L2_H
#define INTERPRET_V4L2_H

#include "interpret/m2m.h"

struct v4l2 {
	struct event_queue *event_queue;
	struct table queues, buffers; /* by address */
	struct table threads; /* by id, the ioctl that each is in */
	struct m2m m2m;
	uint16_t openings;
};

void v4l2_init(struct v4l2 *v4l2, struct event_queue *event_queue);

void v4l2_step(struct v4l2 *v4l2, enum v4l2_step step, int64_t time, uint32_t thread,
	       uint64_t queue, uint64_t buffer);

/* VIDIOC_QBUF. It follows V4L2_GIVEN on the same thread, or comes before it for a request. */
void v4l2_give(struct v4l2 *v4l2, const struct v4l2_call *call);

/* VIDIOC_DQBUF. It follows V4L2_TAKEN on the same thread. */
void v4l2_deliver(struct v4l2 *v4l2, const struct v4l2_call *call);

/* Forget every buffer after records are lost, so that the loss causes no false latency or drop. */
void v4l2_reset(struct v4l2 *v4l2);

/* Reports what is still held back. It may be used again afterwards. */
void v4l2_release(struct v4l2 *v4l2);

#endif
