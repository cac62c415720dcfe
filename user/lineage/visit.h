/* SPDX-License-Identifier: MIT */
/* The visit: one frame in one stage, from its begin to whatever became of it there. */
#ifndef LINEAGE_VISIT_H
#define LINEAGE_VISIT_H

#include "base/util.h"
#include "model/event.h"

/* The frames that end in (from, to]. */
struct window {
	int64_t from;
	int64_t to;
};

#define WINDOW_ALL ((struct window){ INT64_MIN, INT64_MAX })

static inline bool window_holds(struct window window, int64_t time)
{
	return likely(time > window.from) && likely(time <= window.to);
}

/* Whether @event begins or ends a visit. */
static inline bool event_is_about_visit(const struct event *event)
{
	return event->kind <= EVENT_SPAN || event->kind == EVENT_WITHDRAW ||
	       event->kind == EVENT_ABANDON || event->kind == EVENT_STOP;
}

enum frame_fate {
	FRAME_COMPLETED,
	FRAME_DROPPED,
	FRAME_UNKNOWN,
	FRAME_ONGOING,
	FRAME_WITHDRAWN, /* it was no frame; only for an observer that asks */
};

struct visit {
	enum frame_fate fate;
	bool timed; /* @begin is known */
	bool late; /* it had been taken for dropped */
	/*
	 * It was still open at the end of the trace, so it counts in every window since its begin.
	 */
	bool left_open;
	int64_t begin;
	int64_t end; /* when it left the stage; if it was left open, the last time in the trace */
	int64_t key;
	int64_t work; /* on a STAGE_OWN_TIME stage */
	uint32_t stage;
	uint32_t stream;
	uint32_t thread; /* the one that ended it, or else the one that began it */
	uint32_t hop; /* its number in the history, which knows where it came from; or zero */
	uint16_t opening;
	const struct event *event; /* the end, span or drop, or NULL if it had none */
	/* Its EVENT_BEGIN as recorded, also when that gives no latency. */
	struct {
		bool seen;
		uint32_t thread;
		int64_t time;
	} opened;
};

/*
 * Is told of each visit once, when its fate is final: at once for an end or a reported drop, but
 * for an inferred drop only when the frame can no longer turn up late, or at the trace's end.
 */
struct visit_observer {
	void (*see)(void *context, const struct visit *visit);
	void *context;
	bool withdrawals;
};

#endif
