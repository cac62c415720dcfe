/* SPDX-License-Identifier: MIT */
/*
 * The times at which a thread stayed long in one place, waiting or computing, and ended no frame.
 */
#ifndef PROFILE_STUCK_SPAN_H
#define PROFILE_STUCK_SPAN_H

#include "model/names.h"
#include "profile/activity_log.h"
#include "profile/worker.h"

#define SHORTEST_STUCK_SPAN (150 * NS_PER_MS)

struct stuck_span {
	int64_t from, to;
	uint32_t thread;
	uint32_t stage; /* or NO_STAGE */
	uint32_t waker;
	uint8_t reason; /* an enum wait_reason, or ACTIVITY_CPU */
	uint8_t flags;
	int64_t reason_time;
	uint8_t other_reason; /* the reason of its latest waits, if that differs from @reason */
	int64_t other_reason_time;
	int64_t waker_time; /* the length of the wait that @waker ended, so far */
	/* How long it ran, and how long it was ready to but was kept from a CPU. */
	int64_t cpu, cpu_wait;
	bool throttled; /* by its cgroup's quota, for most of that */
};

/* All zeroes is an empty set. When there are too many, the longer half is kept. */
struct stuck_spans {
	struct table current; /* by thread */
	struct stuck_span *past;
	size_t count, capacity;
	int64_t swept_at;
};

/* Take an EVENT_WAIT or an EVENT_USAGE. Gives 0 or -ENOMEM. */
int stuck_spans_take(struct stuck_spans *stuck_spans, const struct load *load,
		     const struct event *event);

/* The frame of @end has taken long since @begin, in a stage with this name. Gives 0 or -ENOMEM. */
int stuck_spans_take_visit(struct stuck_spans *stuck_spans, const struct stage_name *stage,
			   int64_t begin, const struct event *end);

/* Visit them all, in no order. */
void stuck_spans_visit(const struct stuck_spans *stuck_spans,
		       void (*visit)(void *context, const struct stuck_span *stuck_span),
		       void *context);

void stuck_spans_release(struct stuck_spans *stuck_spans);

#endif
