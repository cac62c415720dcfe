/* SPDX-License-Identifier: MIT */
/* A device in a trace's terms: it is a pipeline, its jobs are frames, and its queues streams. */
#ifndef SOURCE_MODULE_DEVICE_H
#define SOURCE_MODULE_DEVICE_H

#include "model/event.h"
#include "model/names.h"
#include "uapi/linux/stagetrace.h"

struct device {
	struct stagetrace_device_info info;
	uint32_t stages[STAGETRACE_MAX_STAGES];
	uint32_t gauges[STAGETRACE_MAX_GAUGES];
	uint32_t streams[STAGETRACE_MAX_QUEUES];
};

/* Ask the module about a serial, and enter the names. Fails with -ENODEV if it has forgotten. */
int device_learn(struct device *device, int node, uint32_t serial, struct names *names);

/* For a job's event or a gauge's. False if it names something that the device lacks. */
bool device_convert(const struct device *device, const struct stagetrace_device_event *from,
		    struct event *event);

/* The event that closes one of its queues. The jobs that are inside stay ongoing. */
struct event device_close_queue(const struct device *device, uint32_t queue, int64_t time);

#endif
