// SPDX-License-Identifier: MIT
#include "interpret/inner_time.h"

#include <string.h>

bool event_marks_work(const struct names *names, const struct event *event)
{
	return event->kind <= EVENT_SPAN && names->stages[event->stage].module &&
	       strcmp(names->stages[event->stage].process, NAMES_QUEUE_PROCESS) != 0;
}

/*
 * When a stage ends, its length replaces that of the stages nested in it, so no time counts twice.
 */
void inner_time_see(struct inner_time *inner, const struct event *event)
{
	int64_t held = MAX(event->time - inner->since, 0);

	if (event->kind == EVENT_SPAN) {
		inner->inside = MIN(inner->inside + MIN(event->length, held), held);
	} else if (event->kind == EVENT_BEGIN && inner->open_count < INNER_TIME_MAX_OPEN) {
		inner->open[inner->open_count++] =
			(struct inner_frame){ event->key, event->time, inner->inside,
					      event->stage };
	} else if (event->kind == EVENT_END || event->kind == EVENT_DROP) {
		for (size_t i = inner->open_count; i--;) {
			struct inner_frame *frame = &inner->open[i];

			if (frame->stage != event->stage || frame->key != event->key)
				continue;
			inner->inside =
				MIN(frame->inside + MAX(event->time - frame->begin, 0), held);
			*frame = inner->open[--inner->open_count];
			return;
		}
	}
}
