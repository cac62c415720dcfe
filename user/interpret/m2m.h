/* SPDX-License-Identifier: MIT */
/*
 * The jobs of V4L2 memory-to-memory devices: codecs, scalers and the like. Each client has a queue
 * of inputs, which V4L2 calls output, and a queue of results, which it calls capture.
 */
#ifndef INTERPRET_M2M_H
#define INTERPRET_M2M_H

#include "interpret/v4l2_call.h"
#include "model/event_queue.h"

/* All zeroes but for @event_queue is the start. */
struct m2m {
	struct event_queue *event_queue;
	struct table devices; /* by minor */
	struct table ports; /* by the queue's address */
	struct table clients; /* how many each process has had on each device */
};

/* The times of a result's buffer. */
struct m2m_result {
	int64_t offered; /* when the driver got it empty, or zero */
	int64_t after; /* what m2m_step() gave when it was done */
	int64_t done;
};

/*
 * For every step of every queue. For V4L2_DONE, gives when the device's previous result was done.
 */
int64_t m2m_step(struct m2m *m2m, enum v4l2_step step, int64_t time, uint64_t queue,
		 uint64_t buffer);

/* For every call on a queue. @device is the name of its node. */
void m2m_identify(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call,
		  const char *device);

/* Whether the queue's device has shown both directions, with timestamps that it copies. */
bool m2m_owns(const struct m2m *m2m, uint64_t queue);

/* The stage that the jobs are in. The queue must be owned. */
uint32_t m2m_stage(const struct m2m *m2m, uint64_t queue);

/* The program gave an input at @given. It may be @done already. Other queues are ignored. */
void m2m_give(struct m2m *m2m, uint64_t queue, uint64_t buffer, const struct v4l2_call *call,
	      int64_t given, int64_t done);

/* It took an input's buffer back. Likewise. */
void m2m_take_input(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call);

/* It took a result. If that is a frame, and a good one, gives its stream, opening and key. */
bool m2m_take_result(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call,
		     struct m2m_result result, struct event *frame);

/* Forget the jobs that are under way, but not who the clients are. */
void m2m_forget_jobs(struct m2m *m2m);

/* Forget the queues too. */
void m2m_release(struct m2m *m2m);

#endif
