// SPDX-License-Identifier: MIT
/* The reader's side of the protocol in uapi/linux/stagetrace.h. */
#include "source/module/module_source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "model/clock.h"
#include "source/module/device.h"
#include "source/module/char_device.h"

/*
 * The fraction of the rings' budget that the devices may take together. The rest is left for the
 * probes.
 */
#define MOST_OF_BUDGET (2 / 3.0)
#define GAUGE_PERIOD_MS 100
#define OLD_MODULE "the stagetrace.ko that is loaded is too old: unload it, and load the new one"

struct module_source {
	struct source base;
	struct names *names;
	int fd;
	struct memory_budget *budget;
	int64_t memory; /* for the rings, as the budget has it */
	struct stagetrace_start layout;
	struct stagetrace_select chosen[STAGETRACE_MAX_DEVICES];
	size_t chosen_count;
	char *rings, *tails;
	struct table devices; /* by serial */
	uint64_t device_losses;

	const struct event_sink *sink; /* during a read */
	size_t batch_count;
	struct event batch[512];
};

static int batch_flush(struct module_source *module)
{
	size_t count = module->batch_count;

	module->batch_count = 0;
	return count ? module->sink->write(module->sink->context, module->batch, count) : 0;
}

static int batch_add(struct module_source *module, struct event event)
{
	module->batch[module->batch_count++] = event;
	return module->batch_count < ARRAY_SIZE(module->batch) ? 0 : batch_flush(module);
}

static int gap_add(struct module_source *module, int64_t from, int64_t to, int64_t count)
{
	return batch_add(module, (struct event){ .kind = EVENT_GAP,
						 .time = from,
						 .until = to,
						 .lost = MIN(count, UINT32_MAX * 1024LL),
						 .domain = DOMAIN_MODULE });
}

/* Leaves *@device NULL for one that cannot be named. */
static int device_find(struct module_source *module, uint32_t serial, struct device **device)
{
	int status;

	*device = table_get(&module->devices, serial);
	if (*device)
		return 0;
	*device = malloc(sizeof(**device));
	if (!*device)
		return -ENOMEM;
	status = device_learn(*device, module->fd, serial, module->names);
	status = status ?: table_put(&module->devices, serial, *device);
	if (status) {
		free(*device);
		*device = NULL;
	}
	return status == -ENOMEM ? status : 0;
}

static int device_remove(struct module_source *module, struct device *device, int64_t time)
{
	int status = 0;

	for (uint32_t queue = 0; !status && queue < device->info.queue_count; queue++)
		status = batch_add(module, device_close_queue(device, queue, time));
	free(table_remove(&module->devices, device->info.serial));
	return status;
}

static int event_take(struct module_source *module, const struct stagetrace_device_event *slot)
{
	struct stagetrace_device_event copy = *slot, *from = &copy;
	struct device *device;
	struct event event;
	int status;

	from->time = clock_from_kernel((int64_t)from->time);
	if (from->kind == STAGETRACE_EVENT_LOST) {
		module->device_losses += from->device ? from->value : 0;
		return gap_add(module, from->time, clock_from_kernel((int64_t)from->argument),
			       from->value);
	}
	if (from->kind > STAGETRACE_EVENT_REMOVED)
		return 0;
	status = device_find(module, from->device, &device);
	if (status)
		return status;
	if (device && from->kind == STAGETRACE_EVENT_REMOVED)
		return device_remove(module, device, from->time);
	if (device && device_convert(device, from, &event))
		return batch_add(module, event);
	return gap_add(module, from->time, from->time, 1);
}

/* Sets *@has_unreported if the ring has a loss that it has had no room to report. */
static int ring_read(struct module_source *module, uint32_t ring, bool *has_unreported)
{
	const struct stagetrace_start *layout = &module->layout;
	const struct stagetrace_ring_head *shared = (void *)(module->rings + ring * layout->stride);
	const struct stagetrace_device_event *slots =
		(void *)(module->rings + layout->events_offset);
	uint32_t *tail = (void *)(module->tails + ring * layout->stride);
	uint32_t head = __atomic_load_n(&shared->head, __ATOMIC_ACQUIRE);
	int status = 0;

	slots += ring * layout->ring_events;
	for (uint32_t at = *tail; !status && at != head; at++)
		status = event_take(module, &slots[at & (layout->ring_events - 1)]);
	__atomic_store_n(tail, head, __ATOMIC_RELEASE);
	*has_unreported |= __atomic_load_n(&shared->unreported, __ATOMIC_ACQUIRE) != 0;
	/*
	 * If the head has moved, a writer may have reported its loss and cleared the flag since we
	 * read the head.
	 */
	*has_unreported |= __atomic_load_n(&shared->head, __ATOMIC_ACQUIRE) != head;
	return status;
}

static int rings_read(struct module_source *module, bool *has_unreported)
{
	int status = 0;

	for (uint32_t ring = 0; !status && ring < module->layout.ring_count; ring++)
		status = ring_read(module, ring, has_unreported);
	return status;
}

/* A loss must reach the merge in the same pass as the events after it. */
static int module_read(struct source *source, const struct event_sink *sink, bool last,
		       struct error *error)
{
	struct module_source *module = container_of(source, struct module_source, base);
	bool has_unreported = false;
	int status;

	if (!module->tails)
		return 0;
	module->sink = sink;
	if (last)
		ioctl(module->fd, STAGETRACE_IOC_STOP);
	status = rings_read(module, &has_unreported);
	if (!status && has_unreported)
		status = ioctl(module->fd, STAGETRACE_IOC_FLUSH) ?
				 -errno :
				 rings_read(module, &has_unreported);
	status = status ?: batch_flush(module);
	return status ? error_set(error, status, "cannot read devices: %s", strerror(-status)) : 0;
}

static void module_close(struct source *source)
{
	struct module_source *module = container_of(source, struct module_source, base);

	if (module->rings)
		munmap(module->rings, module->layout.rings_size);
	if (module->tails)
		munmap(module->tails, module->layout.tails_size);
	close(module->fd);
	memory_budget_return_ring(module->budget, module->memory);
	table_free_all(&module->devices);
	free(module);
}

static bool is_word(const char *word, size_t length, const char *text)
{
	return strlen(text) == length && !strncmp(word, text, length);
}

/* A name comes before an id, since a device may be called "1". */
static bool device_named(int fd, const char *word, size_t length,
			 struct stagetrace_device_info *found)
{
	struct stagetrace_device_info device = { 0 };
	char id[16];

	for (found->serial = 0; char_device_next_device(fd, &device);) {
		snprintf(id, sizeof(id), "%u", device.id);
		if (is_word(word, length, device.name) ||
		    (!found->serial && is_word(word, length, id)))
			*found = device;
	}
	return found->serial;
}

static int devices_choose(struct module_source *module, const char *text, struct error *error)
{
	struct stagetrace_device_info device;
	char known[300];

	if (!strcmp(text, "all")) {
		module->layout.devices = UINT64_MAX;
		module->layout.flags = STAGETRACE_START_SKIP_FAILED;
		return 0;
	}
	for (size_t length;; text += length + 1) {
		length = strcspn(text, ",");
		if (!device_named(module->fd, text, length, &device))
			break;
		if (module->chosen_count == ARRAY_SIZE(module->chosen))
			return error_set(error, -E2BIG, "more than %d devices",
					 STAGETRACE_MAX_DEVICES);
		memcpy(module->chosen[module->chosen_count++].name, device.name,
		       sizeof(device.name));
		if (!text[length])
			return 0;
	}
	if (!char_device_list_devices(module->fd, known, sizeof(known)))
		return error_set(error, -ENODEV,
				 "no device '%.*s', nor any other: load a driver that uses "
				 "stagetrace, such as stagetrace_sim.ko",
				 (int)MIN(strcspn(text, ","), 64), text);
	return error_set(error, -ENODEV, "no device '%.*s': choose from %s",
			 (int)MIN(strcspn(text, ","), 64), text, known);
}

int module_source_open(struct source **source, struct names *names, const char *devices,
		       int64_t buffer, struct memory_budget *budget, double gauge_hz,
		       struct error *error)
{
	struct module_source *module;
	int fd = char_device_open(error), status;

	if (fd < 0)
		return fd;
	module = malloc(sizeof(*module));
	if (!module) {
		close(fd);
		return error_no_memory(error);
	}
	*module = (struct module_source){
		.base = { module_read, module_close, -1 },
		.names = names,
		.fd = fd,
		.budget = budget,
		.memory = memory_budget_take_ring(budget, MIN(buffer, STAGETRACE_MAX_RING_MEMORY),
						  MOST_OF_BUDGET),
		.layout = { .gauge_period_ms =
				    gauge_hz > 0 ? (uint32_t)(1000 / gauge_hz) : GAUGE_PERIOD_MS },
	};
	module->layout.memory = module->memory;
	status = devices_choose(module, devices, error);
	if (status)
		module_close(&module->base);
	else
		*source = &module->base;
	return status;
}

static int start_explain(int code, struct error *error)
{
	switch (code) {
	case -EDQUOT:
		return error_set(error, code,
				 "one user may record devices %d times at once, with %d MiB of "
				 "rings in all: stop a recorder, or give a smaller --buffer",
				 STAGETRACE_MAX_USER_RECORDINGS, STAGETRACE_MAX_RING_MEMORY >> 20);
	case -EINVAL:
	case -EBUSY:
		return error_set(error, code, OLD_MODULE);
	case -ENOSPC:
		return error_set(error, code,
				 "--buffer is too small for a ring on each CPU: give at least %ldK",
				 (sysconf(_SC_NPROCESSORS_CONF) + 1) * STAGETRACE_MIN_RING_EVENTS *
					 (long)sizeof(struct stagetrace_device_event) / 1024);
	case -ENOMEM:
		return error_set(error, code,
				 "no memory for the devices' rings, in the kernel or in this "
				 "cgroup: try a smaller --buffer");
	default:
		return error_set(error, code, "cannot start the devices: %s", strerror(-code));
	}
}

static int device_select(int fd, const struct stagetrace_select *device, struct error *error)
{
	if (!ioctl(fd, STAGETRACE_IOC_SELECT, device))
		return 0;
	if (errno == ENOTTY)
		return error_set(error, -ENOTTY, OLD_MODULE);
	return error_set(error, -errno, "the driver of %s cannot start tracing: %s", device->name,
			 strerror(errno));
}

/*
 * With "all", the kernel has started every device that it could. Selecting one of those does
 * nothing, and selecting another gives the reason.
 */
static int devices_start(struct module_source *module, note_handler *note, struct error *error)
{
	struct stagetrace_device_info device = { 0 };
	int status = 0;

	for (size_t i = 0; !status && i < module->chosen_count; i++)
		status = device_select(module->fd, &module->chosen[i], error);
	while (!module->chosen_count && char_device_next_device(module->fd, &device)) {
		struct stagetrace_select select = { 0 };

		memcpy(select.name, device.name, sizeof(device.name));
		if (device_select(module->fd, &select, error))
			note(error->text);
	}
	return status;
}

int module_source_start(struct source *source, note_handler *note, struct error *error)
{
	struct module_source *module = container_of(source, struct module_source, base);
	struct stagetrace_start *layout = &module->layout;
	void *rings, *tails;

	if (ioctl(module->fd, STAGETRACE_IOC_START, layout))
		return start_explain(-errno, error);
	rings = mmap(NULL, layout->rings_size, PROT_READ, MAP_SHARED, module->fd, 0);
	if (rings == MAP_FAILED)
		return start_explain(-errno, error);
	module->rings = rings;
	tails = mmap(NULL, layout->tails_size, PROT_READ | PROT_WRITE, MAP_SHARED, module->fd,
		     layout->tails_offset);
	if (tails == MAP_FAILED)
		return start_explain(-errno, error);
	module->tails = tails;
	source->fd = module->fd;
	return devices_start(module, note, error);
}

uint64_t module_source_device_losses(const struct source *source)
{
	return container_of(source, struct module_source, base)->device_losses;
}
