// SPDX-License-Identifier: MIT
#include "record/loads.h"

#include <string.h>

/*
 * Choose the span to evict: the oldest whose stage also has a later span. That way a camera that
 * keeps reconnecting does not push out a model's only load.
 */
static size_t loads_victim(const struct loads *loads)
{
	for (size_t i = 0; i < loads->count; i++)
		for (size_t later = i + 1; later < loads->count; later++)
			if (loads->spans[later].stage == loads->spans[i].stage)
				return i;
	return 0;
}

void loads_see(struct loads *loads, const struct visit *frame)
{
	if (frame->fate != FRAME_COMPLETED || !frame->timed)
		return;
	if (loads->count == LOADS_MAX) {
		size_t victim = loads_victim(loads);

		loads->count--;
		memmove(loads->spans + victim, loads->spans + victim + 1,
			(loads->count - victim) * sizeof(*loads->spans));
	}
	loads->spans[loads->count++] = (struct event){ .time = frame->end,
						       .key = frame->key,
						       .length = frame->end - frame->begin,
						       .stage = frame->stage,
						       .stream = frame->stream,
						       .thread = frame->thread,
						       .opening = frame->opening,
						       .kind = EVENT_SPAN,
						       .flags = EVENT_CARRIED };
}
