/* SPDX-License-Identifier: MIT */
/* Turns the hits of one --probe in the kernel into jobs, each with the thread that submitted it. */
#ifndef INTERPRET_PROBE_JOBS_H
#define INTERPRET_PROBE_JOBS_H

#include "interpret/probe/calls.h"

struct jobs {
	struct event_queue *event_queue;
	uint64_t secret;
	struct calls calls;
	struct event_queue made; /* the events that @calls emits for one hit */
	struct table tasks; /* those that are in a call */
	size_t open; /* the calls of them all */
	/* If not zero, the kernel may silently skip the returns of calls beyond this many. */
	size_t most_returns;
};

/* @secret keeps kernel addresses out of the trace. @jobs must not be moved. */
void jobs_init(struct jobs *jobs, const struct probe_spec *spec, struct event_queue *event_queue,
	       uint64_t secret);
void jobs_release(struct jobs *jobs);

/*
 * Take the hits in time order. A hit's @stack identifies its task, and its @thread is zero if it
 * has none, as in an interrupt.
 */
void jobs_take(struct jobs *jobs, struct probe_hit hit);

/* No more hits will come from before @now. */
void jobs_advance(struct jobs *jobs, int64_t now);

/* The recording ends at @now. */
void jobs_finish(struct jobs *jobs, int64_t now);

/* Hits before @now have gone unseen, so no later end may be given to an earlier begin. */
void jobs_forget(struct jobs *jobs, int64_t now);

#endif
