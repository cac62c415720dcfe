// SPDX-License-Identifier: MIT
#include "cli/counters.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "source/module/char_device.h"

int counters_add(struct counters *counters, const char *name, size_t length)
{
	char *copy = strndup(name, length);

	if (!copy || array_reserve(counters->items, counters->capacity, counters->count + 1)) {
		free(copy);
		return -ENOMEM;
	}
	counters->items[counters->count++] = (struct counter){ .name = copy };
	return 0;
}

int counters_add_defaults(struct counters *counters, struct error *error)
{
	struct pmu_counter probe;
	const char *task = stagetrace__pmu_open(&probe, 0) == -EACCES ? "task:user" : "task";

	stagetrace__pmu_close(&probe);
	if (counters_add(counters, "timebase", SIZE_MAX) || counters_add(counters, task, SIZE_MAX))
		return error_no_memory(error);
	return 0;
}

static void counter_open(struct counter *counter, bool children)
{
	bool is_task = char_device_counter_is_task(counter->name);
	unsigned int flags = PMU_CHILDREN | (strchr(counter->name, ':') ? PMU_USER_ONLY : 0);

	counter->status = stagetrace_cycles_open(&counter->handle, counter->name);
	if (counter->status)
		return;
	/* If the frequency is unknown, @origin stays NULL. The counter can still count. */
	stagetrace_cycles_frequency(counter->handle, &counter->hz, &counter->origin);
	if (children && is_task) {
		stagetrace_cycles_close(counter->handle);
		counter->handle = NULL;
		counter->status = stagetrace__pmu_open(&counter->children, flags);
	}
}

static void counter_close(struct counter *counter)
{
	stagetrace_cycles_close(counter->handle);
	counter->handle = NULL;
	stagetrace__pmu_close(&counter->children);
}

/* Add the counter @name if it can be opened. Returns 0 or a negative errno. */
static int counters_try(struct counters *counters, const char *name)
{
	int status = counters_add(counters, name, SIZE_MAX);
	struct counter *counter;

	if (status)
		return status;
	counter = &counters->items[counters->count - 1];
	counter_open(counter, false);
	counter_close(counter);
	if (counter->status) {
		free(counter->name);
		counters->count--;
	}
	return counter->status;
}

int counters_discover(struct counters *counters, struct error *error)
{
	struct stagetrace_device_info device = { 0 };
	int fd = char_device_open(error), status;
	char name[32];

	counters_try(counters, "timebase");
	counters_try(counters, "task");
	status = counters_try(counters, "task:user");
	for (long cpu = 0; fd >= 0 && cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		snprintf(name, sizeof(name), "cpu%ld", cpu);
		counters_try(counters, name);
	}
	while (fd >= 0 && char_device_next_device(fd, &device))
		counters_try(counters, device.name);
	if (fd >= 0)
		close(fd);
	return status ? char_device_explain_counter(status == -EACCES ? "task:user" : "task",
						    status, error) :
			0;
}

void counters_open(struct counters *counters, bool children)
{
	for (size_t i = 0; i < counters->count; i++)
		counter_open(&counters->items[i], children);
}

void counters_start(struct counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		if (counters->items[i].handle)
			counters->items[i].status =
				stagetrace_cycles_enable(counters->items[i].handle, true);
}

void counters_stop(struct counters *counters)
{
	for (size_t i = 0; i < counters->count; i++) {
		struct counter *counter = &counters->items[i];

		if (counter->status)
			continue;
		if (counter->handle)
			counter->status = stagetrace_cycles_read(counter->handle, &counter->cycles);
		else
			counter->status =
				stagetrace__pmu_read(&counter->children, &counter->cycles);
	}
}

void counters_release(struct counters *counters)
{
	for (size_t i = 0; i < counters->count; i++) {
		counter_close(&counters->items[i]);
		free(counters->items[i].name);
	}
	free(counters->items);
}

const char *counter_kind(const struct counter *counter)
{
	if (!strcmp(counter->name, "timebase"))
		return "timebase";
	return char_device_counter_is_task(counter->name) ||
			       char_device_counter_is_cpu(counter->name) ?
		       "cpu" :
		       "device";
}

bool counter_take_error(struct counter *counter, struct error *error)
{
	if (!counter->status || counter->reported)
		return false;
	counter->reported = true;
	return char_device_explain_counter(counter->name, counter->status, error);
}
