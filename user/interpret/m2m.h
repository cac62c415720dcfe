/* SPDX-License-Identifier: MIT */
/*
 * The jobs of V4L2 memory-to-memory devices: codecs, scalers and the like. Each client has a queue
 * of inputs, which V4L2 calls output, and a queue of results, which it calls capture.
 */
#ifndef INTERPRET_M2M_H
#define INTERPRET_M2M_H

#include "interpret/v4l2_call.h"
#include "model/event_queue.h"

/* To start, set @event_queue and leave the rest zero. */
struct m2m {
	struct event_queue *event_queue;
	struct table devices; /* by minor */
	struct table ports; /* by the queue's address */
	struct table clients; /* how many clients each process has had on each device */
};

/* The times of a result's buffer. */
struct m2m_result {
	int64_t offered; /* when the driver got it empty, or zero */
	int64_t after; /* when the device's previous result was done, from m2m_step() */
	int64_t done;
};

/*
 * Call this for every step of every queue. For V4L2_DONE of a result, it returns when the device's
 * previous result was done.
 */
int64_t m2m_step(struct m2m *m2m, enum v4l2_step step, int64_t time, uint64_t queue,
		 uint64_t buffer);

/*
 * Call this for every ioctl on a queue. @device is the name of the device file, such as "video0".
 */
void m2m_identify(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call,
		  const char *device);

/*
 * Whether the queue belongs to a memory-to-memory device: one that has been seen to have queues in
 * both directions that copy timestamps.
 */
bool m2m_owns(const struct m2m *m2m, uint64_t queue);

/* The stage that the jobs are in. m2m_owns() must hold for the queue. */
uint32_t m2m_stage(const struct m2m *m2m, uint64_t queue);

/*
 * The program queued an input at @given. @done is when the driver finished with it, or zero if it
 * has not yet. Does nothing unless @queue is a queue of inputs.
 */
void m2m_give(struct m2m *m2m, uint64_t queue, uint64_t buffer, const struct v4l2_call *call,
	      int64_t given, int64_t done);

/* The program dequeued an input's buffer. Does nothing unless @queue is a queue of inputs. */
void m2m_take_input(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call);

/*
 * The program dequeued a result. Returns whether that is a frame without an error, and if so stores
 * its stream, opening and key in @frame.
 */
bool m2m_take_result(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call,
		     struct m2m_result result, struct event *frame);

/* Forget the jobs that are under way, but not who the clients are. */
void m2m_forget_jobs(struct m2m *m2m);

/* Forget the queues too. */
void m2m_release(struct m2m *m2m);

#endif
