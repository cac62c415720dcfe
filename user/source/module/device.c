// SPDX-License-Identifier: MIT
#include "source/module/device.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "model/stream_naming.h"

/* Gives the id among the names' stages. */
static int label_learn(const struct device *device, int fd, uint32_t index, uint32_t flags,
		       struct names *names)
{
	struct stagetrace_label_info label = {
		.serial = device->info.serial,
		.flags = flags & STAGE_GAUGE ? STAGETRACE_LABEL_GAUGE : 0,
		.index = index,
	};

	if (ioctl(fd, STAGETRACE_IOC_LABEL, &label))
		return -errno;
	return names_stage(names, device->info.name, label.name, label.detail, flags,
			   DOMAIN_MODULE);
}

/* An accelerator may finish jobs in any order, so only its driver can say that one was dropped. */
static int stages_learn(struct device *device, int fd, struct names *names)
{
	bool reuses = device->info.features & STAGETRACE_DEVICE_REUSES_JOBS;
	uint32_t flags = STAGE_TRACKED | (reuses ? STAGE_REUSED_KEYS : 0);

	for (uint32_t i = 0; i < device->info.stage_count; i++) {
		int stage = label_learn(device, fd, i, flags, names);

		if (stage < 0)
			return stage;
		device->stages[i] = stage;
		if (i && names_edge(names, device->stages[i - 1], stage))
			return -ENOMEM;
	}
	return 0;
}

static int gauges_learn(struct device *device, int fd, struct names *names)
{
	for (uint32_t i = 0; i < device->info.gauge_count; i++) {
		int gauge = label_learn(device, fd, i, STAGE_GAUGE, names);

		if (gauge < 0)
			return gauge;
		device->gauges[i] = gauge;
	}
	return 0;
}

static int streams_learn(struct device *device, struct names *names)
{
	char name[STAGETRACE_NAME_SIZE + 16];

	for (uint32_t i = 0; i < device->info.queue_count; i++) {
		int stream;

		snprintf(name, sizeof(name), "%s/queue%u", device->info.name, i);
		stream = stream_naming_id(names, name, NULL);
		if (stream < 0)
			return stream;
		device->streams[i] = stream;
	}
	return 0;
}

int device_learn(struct device *device, int fd, uint32_t serial, struct names *names)
{
	const struct stagetrace_device_info *info = &device->info;

	device->info = (struct stagetrace_device_info){ .serial = serial };
	if (ioctl(fd, STAGETRACE_IOC_DEVICE, &device->info) || info->serial != serial)
		return -ENODEV;
	if (info->stage_count > STAGETRACE_MAX_STAGES ||
	    info->gauge_count > STAGETRACE_MAX_GAUGES || info->queue_count > STAGETRACE_MAX_QUEUES)
		return -EPROTO;
	return stages_learn(device, fd, names)	       ?:
		       gauges_learn(device, fd, names) ?:
							 streams_learn(device, names);
}

/* A device that comes back under its old name inherits none of the old one's jobs. */
static struct event queue_event(const struct device *device, uint32_t queue, uint8_t kind,
				int64_t time)
{
	return (struct event){ .kind = kind,
			       .time = time,
			       .stream = device->streams[queue],
			       .opening = device->info.serial };
}

bool device_convert(const struct device *device, const struct stagetrace_device_event *from,
		    struct event *event)
{
	static const uint8_t kinds[] = {
		[STAGETRACE_EVENT_BEGIN] = EVENT_BEGIN,
		[STAGETRACE_EVENT_END] = EVENT_END,
		[STAGETRACE_EVENT_DROP] = EVENT_DROP,
		[STAGETRACE_EVENT_SUBMIT] = EVENT_LINK_TO,
	};

	if (from->kind == STAGETRACE_EVENT_GAUGE && from->index < device->info.gauge_count) {
		*event = (struct event){ .kind = EVENT_GAUGE,
					 .time = from->time,
					 .stage = device->gauges[from->index],
					 .value = from->value };
		return true;
	}
	if (!from->kind || from->kind > STAGETRACE_EVENT_SUBMIT ||
	    from->index >= device->info.stage_count || from->queue >= device->info.queue_count)
		return false;
	*event = queue_event(device, from->queue, kinds[from->kind], from->time);
	event->stage = device->stages[from->index];
	event->key = from->value;
	if (event->kind == EVENT_LINK_TO) {
		event->thread = (uint32_t)from->argument;
		event->queue = from->queue;
	}
	return true;
}

struct event device_close_queue(const struct device *device, uint32_t queue, int64_t time)
{
	struct event close = queue_event(device, queue, EVENT_CLOSE, time);

	close.stopped = true;
	return close;
}
