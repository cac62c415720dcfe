/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ST_EVENT_H
#define ST_EVENT_H

#include <linux/stagetrace.h>

/* Whether the device that @info describes can have such an event. */
static inline bool st_event_is_valid(const struct stagetrace_device_info *info, unsigned int kind,
				     unsigned int index, unsigned int queue)
{
	if (kind == STAGETRACE_EVENT_GAUGE)
		return index < info->gauge_count;
	return kind >= STAGETRACE_EVENT_BEGIN && kind <= STAGETRACE_EVENT_SUBMIT &&
	       index < info->stage_count && queue < info->queue_count;
}

#endif
