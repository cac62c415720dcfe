// SPDX-License-Identifier: MIT
/*
 * perf's generic cycles event counts on one kind of core only, and is silent while the thread is
 * on another. So a thread gets an event for each kind, and its cycles are their sum.
 */
#include "sdk/pmu.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

static int directory_open(int parent, const char *name)
{
	return syscall(SYS_openat, parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The number that follows @prefix at the start of a file, or -1. */
static long file_number(int directory, const char *name, const char *prefix)
{
	int fd = syscall(SYS_openat, directory, name, O_RDONLY | O_CLOEXEC);
	size_t skipped = strlen(prefix);
	char text[32] = "";

	if (fd < 0)
		return -1;
	syscall(SYS_read, fd, text, sizeof(text) - 1);
	syscall(SYS_close, fd);
	if (strncmp(text, prefix, skipped) != 0 || text[skipped] < '0' || text[skipped] > '9')
		return -1;
	return strtol(text + skipped, NULL, 0);
}

static int event_add(struct pmu_counter *counter, uint32_t type, uint64_t config,
		     unsigned int flags)
{
	bool children = flags & PMU_CHILDREN, user_only = flags & PMU_USER_ONLY;
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = type,
		.config = config,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		/*
		 * A pinned event fails to read once it has lost the PMU, which tells us that its
		 * count is short. A child's inherited copy does not, so it is not pinned.
		 */
		.pinned = !children,
		.inherit = children,
		.disabled = children,
		.enable_on_exec = children,
		.exclude_kernel = user_only,
		.exclude_hv = user_only,
	};
	uint64_t id = 0;
	int fd;

	if (counter->count == PMU_MAX_KINDS)
		return -E2BIG;
	fd = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 && (errno == ENOENT || errno == ENOSYS || errno == ENODEV))
		return -EOPNOTSUPP;
	if (fd < 0)
		return errno == EPERM ? -EACCES : -errno;
	ioctl(fd, PERF_EVENT_IOC_ID, &id);
	counter->ids[counter->count] = id;
	counter->fds[counter->count++] = fd;
	return 0;
}

/* A PMU that serves one kind of core lists those cores in a file called "cpus". */
static int kind_add(struct pmu_counter *counter, int parent, const char *name, unsigned int flags)
{
	int pmu = directory_open(parent, name), status = 0;
	long type, config;

	if (pmu < 0)
		return errno == EMFILE ? -EMFILE : 0;
	if (!syscall(SYS_faccessat, pmu, "cpus", F_OK)) {
		type = file_number(pmu, "type", "");
		config = file_number(pmu, "events/cpu_cycles", "event=");
		if (config < 0)
			config = file_number(pmu, "events/cpu-cycles", "event=");
		if (type >= 0 && config >= 0)
			status = event_add(counter, type, config, flags);
	}
	syscall(SYS_close, pmu);
	return status;
}

/* This uses getdents64, since readdir() would allocate, which is not safe in a signal handler. */
static int kinds_add(struct pmu_counter *counter, unsigned int flags)
{
	int parent = directory_open(AT_FDCWD, PMU_DIRECTORY), status = 0;
	_Alignas(struct dirent64) char entries[512];
	const struct dirent64 *entry;
	long size;

	if (parent < 0)
		return 0;
	while (!status && (size = syscall(SYS_getdents64, parent, entries, sizeof(entries))) > 0) {
		for (long at = 0; !status && at < size; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(entries + at);
			status = kind_add(counter, parent, entry->d_name, flags);
		}
	}
	syscall(SYS_close, parent);
	return status;
}

int stagetrace__pmu_open(struct pmu_counter *counter, unsigned int flags)
{
	int status;

	counter->count = 0;
	status = kinds_add(counter, flags);
	if (!status && !counter->count)
		status = event_add(counter, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, flags);
	if (status)
		stagetrace__pmu_close(counter);
	return status;
}

/* A program that closes every descriptor may have put a file of its own under our number. */
static bool event_is_ours(const struct pmu_counter *counter, int index)
{
	uint64_t id = 0;

	return !ioctl(counter->fds[index], PERF_EVENT_IOC_ID, &id) &&
	       (uint32_t)id == counter->ids[index];
}

/*
 * The events are opened and read at different moments. The newest is read first, so that all the
 * others have been there for the whole of its time, and neither loop counts as time that was
 * missed.
 */
int stagetrace__pmu_read(const struct pmu_counter *counter, uint64_t *cycles)
{
	uint64_t enabled = UINT64_MAX, running = 0, total = 0;

	for (int i = counter->count; i--;) {
		struct {
			uint64_t cycles, enabled, running;
		} reading;

		if (!event_is_ours(counter, i))
			return -EBADF;
		if (syscall(SYS_read, counter->fds[i], &reading, sizeof(reading)) !=
		    sizeof(reading))
			return -EBUSY;
		total += reading.cycles;
		running += reading.running;
		enabled = reading.enabled < enabled ? reading.enabled : enabled;
	}
	/* At any moment one of the events should have been counting. */
	if (running < enabled - enabled / 128)
		return -EBUSY;
	*cycles = total;
	return 0;
}

void stagetrace__pmu_close(struct pmu_counter *counter)
{
	while (counter->count)
		if (event_is_ours(counter, --counter->count))
			syscall(SYS_close, counter->fds[counter->count]);
}
