/* SPDX-License-Identifier: MIT */
/* The truth about stagetrace_sim.ko, with its default times. */
#ifndef KMOD_SIM_H
#define KMOD_SIM_H

#include "reader.h"

#define SIM_DRIVER "/sys/bus/platform/drivers/stagetrace_sim/"

static inline int64_t sim_true_time(const struct stagetrace_device_event *event)
{
	int64_t ms = event->value * 10;

	if (event->index == 1 || event->kind == STAGETRACE_EVENT_END)
		ms += 1;
	if (event->index == 1 && event->kind == STAGETRACE_EVENT_END)
		ms += 4;
	return ms * NS_PER_MS;
}

/* The furthest that any job's event is from the truth, in ns. */
static inline int64_t sim_worst_error(const struct reader *reader)
{
	int64_t worst = 0;

	for (size_t i = 0; i < reader->count; i++) {
		const struct stagetrace_device_event *event = &reader->events[i];

		if (event->kind == STAGETRACE_EVENT_BEGIN || event->kind == STAGETRACE_EVENT_END)
			worst = MAX(worst, llabs((int64_t)event->time - sim_true_time(event)));
	}
	return worst;
}

static inline int64_t sim_emitted(int devices)
{
	int64_t total = 0;
	char path[128];

	for (int i = 0; i < devices; i++) {
		snprintf(path, sizeof(path), SIM_DRIVER "stagetrace_sim.%d/emitted", i);
		total += read_number(path);
	}
	return total;
}

#endif
