/* SPDX-License-Identifier: MIT */
/* Tracks whether a stream is open or closed, for the limits that count only open streams. */
#ifndef MODEL_STREAM_LIFE_H
#define MODEL_STREAM_LIFE_H

#include "model/event.h"

/* All zeroes is an open stream. */
struct stream_life {
	uint16_t opening; /* of its latest frame */
	bool closed;
};

/*
 * Take an event of the stream, and tell whether that opened or closed it. A camera may open its
 * next connection before it closes the last, and a frame's end may come after its close.
 */
static inline bool stream_life_take(struct stream_life *life, const struct event *event)
{
	bool was_closed = life->closed;

	if (event->kind == EVENT_CLOSE)
		life->closed |= event->opening == life->opening;
	else if (event->kind == EVENT_BEGIN || event->kind == EVENT_OPEN ||
		 (event->kind == EVENT_SPAN && event->opening != life->opening))
		*life = (struct stream_life){ .opening = event->opening };
	return life->closed != was_closed;
}

#endif
