/* SPDX-License-Identifier: MIT */
/*
 * Measures how much of a thread's time with a frame is spent inside other stages. The rest is the
 * working time of the stage "program".
 */
#ifndef INTERPRET_INNER_TIME_H
#define INTERPRET_INNER_TIME_H

#include "base/util.h"
#include "model/event.h"
#include "model/names.h"

#define INNER_TIME_MAX_OPEN 8

struct inner_time {
	int64_t since; /* when the thread took the frame */
	int64_t inside;
	/* The frames that it has begun since then, each with what @inside was at the time. */
	struct inner_frame {
		int64_t key, begin, inside;
		uint32_t stage;
	} open[INNER_TIME_MAX_OPEN];
	size_t open_count;
};

static inline void inner_time_start(struct inner_time *inner, int64_t time)
{
	inner->since = time;
	inner->inside = 0;
	inner->open_count = 0;
}

/* The time up to @now that was in no other stage. */
static inline int64_t inner_time_rest(const struct inner_time *inner, int64_t now)
{
	return MAX(now - inner->since - inner->inside, 0);
}

/* Whether @event begins or ends a stage in which its thread is at work. */
bool event_marks_work(const struct names *names, const struct event *event);

/* Take an event of this thread for which event_marks_work() holds. */
void inner_time_see(struct inner_time *inner, const struct event *event);

#endif
