// SPDX-License-Identifier: MIT
/*
 * The public cycle counters. The timebase and a thread's cycles are read here; a CPU's and a
 * device's belong to the kernel module, and the calls are passed on to it.
 *
 * The hardware runs free. A counter's state is one word, changed by compare-and-swap. The lowest
 * bit says whether it is enabled. While it is disabled, the other 63 bits hold the count. While it
 * is enabled, they hold the baseline to subtract from the hardware's value.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <stagetrace.h>

#include "sdk/counter.h"
#include "sdk/layout.h"
#include "sdk/pmu.h"
#include "sdk/timebase.h"
#include "uapi/linux/stagetrace.h"

#define ENABLED 1U
#define MEASURE_NS 5000000

struct stagetrace_cycles {
	_Alignas(8) uint64_t state;
	int module_fd; /* the kernel module's device file, or -1 */
	struct pmu_counter pmu; /* closed for the timebase */
	bool is_counter;
};

static int module_call(int module_fd, unsigned long number, void *argument)
{
	return ioctl(module_fd, number, argument) ? -errno : 0;
}

/* Gives the device's id. */
static int module_find_device(int module_fd, const char *name)
{
	struct stagetrace_device_info info = { 0 };
	int status;

	while (!(status = module_call(module_fd, STAGETRACE_IOC_DEVICE, &info))) {
		if (!(info.features & STAGETRACE_DEVICE_REMOVED) && !strcmp(info.name, name))
			return (int)info.id;
		info.serial++;
	}
	return status;
}

static int module_open(struct stagetrace_cycles *counter, struct stagetrace_counter_open request,
		       const char *name)
{
	counter->module_fd = open(STAGETRACE_NODE, O_RDWR | O_CLOEXEC);
	if (counter->module_fd < 0)
		return -errno;
	if (request.kind == STAGETRACE_COUNTER_DEVICE) {
		int id = module_find_device(counter->module_fd, name);

		if (id < 0)
			return id;
		request.index = id;
	}
	return module_call(counter->module_fd, STAGETRACE_IOC_COUNTER_OPEN, &request);
}

/*
 * Where perf is closed to ordinary users, a user who may open the module's device file can still
 * count.
 */
static int task_open(struct stagetrace_cycles *counter, bool user_only)
{
	struct stagetrace_counter_open request = {
		.kind = STAGETRACE_COUNTER_TASK,
		.flags = user_only ? STAGETRACE_COUNTER_USER_ONLY : 0,
	};
	int status = stagetrace__pmu_open(&counter->pmu, user_only ? PMU_USER_ONLY : 0);

	if (status == -EACCES)
		status = module_open(counter, request, NULL);
	return status == -ENOENT ? -EACCES : status;
}

static bool cpu_parse(const char *name, uint32_t *cpu)
{
	size_t digits = strncmp(name, "cpu", 3) ? 0 : strspn(name + 3, "0123456789");

	if (!digits || digits > 9 || name[3 + digits])
		return false;
	*cpu = strtoul(name + 3, NULL, 10);
	return true;
}

static int counter_open(struct stagetrace_cycles *counter, const char *name)
{
	struct stagetrace_counter_open request = { .kind = STAGETRACE_COUNTER_DEVICE };

	if (!strcmp(name, "timebase")) {
		counter->is_counter = stagetrace__timebase_is_counter();
		return 0;
	}
	if (!strcmp(name, "task") || !strcmp(name, "task:user"))
		return task_open(counter, name[4]);
	if (cpu_parse(name, &request.index))
		request.kind = STAGETRACE_COUNTER_CPU;
	return module_open(counter, request, name);
}

int stagetrace_cycles_open(stagetrace_cycles_t **counter, const char *name)
{
	int status;

	if (!counter)
		return -EINVAL;
	*counter = malloc(sizeof(**counter));
	if (!*counter)
		return -ENOMEM;
	**counter = (struct stagetrace_cycles){ .module_fd = -1 };
	status = name ? counter_open(*counter, name) : -EINVAL;
	if (status) {
		stagetrace_cycles_close(*counter);
		*counter = NULL;
	}
	return status;
}

void stagetrace_cycles_close(stagetrace_cycles_t *counter)
{
	if (!counter)
		return;
	if (counter->module_fd >= 0)
		close(counter->module_fd);
	stagetrace__pmu_close(&counter->pmu);
	free(counter);
}

/* The count, the hardware's value and the state that gave it, all shifted past ENABLED. */
struct snapshot {
	uint64_t state, hardware, count;
};

static int snapshot_take(struct snapshot *snapshot, const struct stagetrace_cycles *counter)
{
	uint64_t value = 0;
	int status = 0;

	/*
	 * Read the state first. If another thread set the baseline after we read the hardware, the
	 * baseline would exceed our value.
	 */
	snapshot->state = load_acquire(&counter->state);
	if (counter->pmu.count)
		status = stagetrace__pmu_read(&counter->pmu, &value);
	else
		value = stagetrace__timebase_read(counter->is_counter);
	snapshot->hardware = value << 1;
	snapshot->count = snapshot->state & ENABLED ?
				  snapshot->hardware - (snapshot->state - ENABLED) :
				  snapshot->state;
	return status;
}

enum change {
	CHANGE_DISABLE,
	CHANGE_ENABLE,
	CHANGE_RESET,
};

static int counter_change(struct stagetrace_cycles *counter, enum change change)
{
	static const unsigned long numbers[] = {
		[CHANGE_DISABLE] = STAGETRACE_IOC_COUNTER_DISABLE,
		[CHANGE_ENABLE] = STAGETRACE_IOC_COUNTER_ENABLE,
		[CHANGE_RESET] = STAGETRACE_IOC_COUNTER_RESET,
	};
	struct snapshot now;
	uint64_t state;

	if (!counter)
		return -EINVAL;
	if (counter->module_fd >= 0)
		return module_call(counter->module_fd, numbers[change], NULL);
	do {
		int status = snapshot_take(&now, counter);

		if (status)
			return status;
		state = change == CHANGE_RESET ? 0 : now.count;
		if (change == CHANGE_RESET ? now.state & ENABLED : change == CHANGE_ENABLE)
			state = (now.hardware - state) | ENABLED;
	} while (!compare_swap(&counter->state, &now.state, state));
	return 0;
}

int stagetrace_cycles_enable(stagetrace_cycles_t *counter, int enable)
{
	return counter_change(counter, enable ? CHANGE_ENABLE : CHANGE_DISABLE);
}

int stagetrace_cycles_reset(stagetrace_cycles_t *counter)
{
	return counter_change(counter, CHANGE_RESET);
}

static __attribute__((noinline)) int counter_read_slowly(struct stagetrace_cycles *counter,
							 uint64_t *cycles)
{
	struct stagetrace_counter_value result = { 0 };
	struct snapshot now;
	int status;

	if (!counter || !cycles)
		return -EINVAL;
	if (counter->module_fd >= 0) {
		status = module_call(counter->module_fd, STAGETRACE_IOC_COUNTER_READ, &result);
	} else {
		status = snapshot_take(&now, counter);
		result.value = now.count >> 1;
	}
	if (!status)
		*cycles = result.value;
	return status;
}

/*
 * With no fence the hardware's value may be from before a reset, which shows as a negative count.
 */
int stagetrace_cycles_read(stagetrace_cycles_t *counter, uint64_t *cycles)
{
	if (counter && cycles && counter->is_counter) {
		uint64_t state = load_relaxed(&counter->state);
		int64_t count = (int64_t)(((uint64_t)counter_read() << 1) - (state - ENABLED));

		if (state & ENABLED && count >= 0) {
			*cycles = count >> 1;
			return 0;
		}
	}
	return counter_read_slowly(counter, cycles);
}

static int64_t thread_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/*
 * Measure the CPU's frequency by spinning. It opens a counter of its own, since the caller's may
 * count another thread.
 */
static int task_measure(struct stagetrace_counter_value *result)
{
	uint64_t before = 0, after = 0;
	struct pmu_counter pmu;
	int64_t began, spent;
	int status;

	status = stagetrace__pmu_open(&pmu, 0);
	if (status == -EACCES)
		status = stagetrace__pmu_open(&pmu, PMU_USER_ONLY);
	if (status)
		return status;
	/* The first calls are slow, so make them before the measurement starts. */
	thread_time();
	stagetrace__pmu_read(&pmu, &before);
	began = thread_time();
	status = stagetrace__pmu_read(&pmu, &before);
	do {
		for (volatile int i = 0; i < 200000; i++)
			;
		spent = thread_time() - began;
	} while (spent < MEASURE_NS);
	status = status ?: stagetrace__pmu_read(&pmu, &after);
	stagetrace__pmu_close(&pmu);
	result->value = (double)(after - before) * 1e9 / (double)spent;
	result->origin = STAGETRACE_ORIGIN_MEASURED;
	return status ?: result->value ? 0 : -ENODATA;
}

int stagetrace_cycles_frequency(stagetrace_cycles_t *counter, uint64_t *hz, const char **origin)
{
	static const char *const origins[] = {
		"unknown",
		[STAGETRACE_ORIGIN_REGISTER] = "register",
		[STAGETRACE_ORIGIN_MEASURED] = "measured",
		[STAGETRACE_ORIGIN_DRIVER] = "driver",
		[STAGETRACE_ORIGIN_CLOCK] = "clock",
	};
	struct stagetrace_counter_value result = { 0 };
	int status = 0;

	if (!counter || !hz)
		return -EINVAL;
	if (counter->module_fd >= 0)
		status = module_call(counter->module_fd, STAGETRACE_IOC_COUNTER_FREQUENCY, &result);
	else if (counter->pmu.count)
		status = task_measure(&result);
	else
		result.value = stagetrace__timebase_frequency(counter->is_counter, &result.origin);
	if (status)
		return status;
	*hz = result.value;
	if (origin)
		*origin = origins[result.origin <= STAGETRACE_ORIGIN_CLOCK ? result.origin : 0];
	return 0;
}
