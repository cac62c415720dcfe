/* SPDX-License-Identifier: MIT */
/*
 * Converts a device's events from the kernel module into a trace's. The device becomes a pipeline,
 * its jobs frames, and its queues streams.
 */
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

/*
 * Ask the module about the device with @serial, and add its stages and streams to @names. Fails
 * with -ENODEV if the module no longer knows it.
 */
int device_learn(struct device *device, int fd, uint32_t serial, struct names *names);

/*
 * Convert a job's event or a gauge's. False if it names a stage, queue or gauge that the device
 * lacks.
 */
bool device_convert(const struct device *device, const struct stagetrace_device_event *from,
		    struct event *event);

/* The event that closes one of its queues. The jobs that are inside stay ongoing. */
struct event device_close_queue(const struct device *device, uint32_t queue, int64_t time);

#endif
