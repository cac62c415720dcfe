/* SPDX-License-Identifier: MIT */
/* A set of stream ids, for finding those that nothing uses any more. */
#ifndef MODEL_STREAM_SET_H
#define MODEL_STREAM_SET_H

#include "model/event.h"

struct stream_set {
	bool *has; /* by id */
	size_t size;
};

/* An id beyond its size is ignored, as the stream of a raw event may be any number. */
static inline void stream_set_add(struct stream_set *set, uint32_t stream)
{
	if (stream < set->size)
		set->has[stream] = true;
}

static inline void stream_set_add_events(struct stream_set *set, const struct event *events,
					 size_t count)
{
	for (size_t i = 0; i < count; i++)
		stream_set_add(set, events[i].stream);
}

#endif
