// SPDX-License-Identifier: MIT
#include "source/module/char_device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int char_device_explain(int code, struct error *error)
{
	if (code == -EACCES || code == -EPERM)
		return error_set(error, code,
				 "no permission for " STAGETRACE_NODE ": run as root, or install "
				 "60-stagetrace.rules and join the group 'stagetrace'");
	if (code != -ENOENT && code != -ENODEV)
		return error_set(error, code, "cannot open " STAGETRACE_NODE ": %s",
				 strerror(-code));
	if (!access("/sys/module/stagetrace", F_OK))
		return error_set(error, code,
				 "the kernel module is loaded, but " STAGETRACE_NODE " is missing: "
				 "mount devtmpfs, or pass the node into this container");
	if (access("/proc/modules", F_OK))
		return error_set(
			error, code,
			"stagetrace.ko cannot be loaded: this kernel lacks CONFIG_MODULES");
	return error_set(error, code,
			 "the kernel module is not loaded: run 'modprobe stagetrace' (package "
			 "stagetrace-dkms), or 'make modules' and then 'insmod stagetrace.ko'");
}

int char_device_open(struct error *error)
{
	int fd = open(STAGETRACE_NODE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? char_device_explain(-errno, error) : fd;
}

bool char_device_next_device(int fd, struct stagetrace_device_info *device)
{
	do {
		device->serial++;
		if (ioctl(fd, STAGETRACE_IOC_DEVICE, device))
			return false;
	} while (device->features & STAGETRACE_DEVICE_REMOVED);
	return true;
}

int char_device_list_devices(int fd, char *text, size_t size)
{
	struct stagetrace_device_info device = { 0 };
	int count = 0;

	for (*text = '\0'; char_device_next_device(fd, &device); count++) {
		size_t used = strlen(text);

		snprintf(text + used, size - used, "%s%u (%s)", count ? ", " : "", device.id,
			 device.name);
	}
	return count;
}

static const char *cpu_counter_cause(const char *name, int code)
{
	switch (code) {
	case -EOPNOTSUPP:
		return access("/proc/sys/kernel/perf_event_paranoid", F_OK) ?
			       "this kernel lacks CONFIG_PERF_EVENTS" :
			       "the kernel has no PMU: a virtual machine may hide it, and an ARM board "
			       "needs CONFIG_HW_PERF_EVENTS and a pmu node in its device tree";
	case -EACCES:
		if (!strcmp(name, "task:user"))
			return "it needs CAP_PERFMON, or the sysctl kernel.perf_event_paranoid at 2 or less";
		if (!strcmp(name, "task"))
			return "it needs CAP_PERFMON, or the sysctl kernel.perf_event_paranoid at 1 or less";
		return "it needs CAP_PERFMON";
	case -EBUSY:
	case -ENODATA:
		return "other perf events took all of the PMU's counters: stop some of them";
	case -ENODEV:
		return "that CPU is offline or does not exist: see 'stagetrace cycles list'";
	default:
		return strerror(-code);
	}
}

static const char *device_counter_cause(int code)
{
	switch (code) {
	case -EOPNOTSUPP:
		return "its driver offers no cycle counter";
	case -ENODEV:
		return "there is no such counter or device: see 'stagetrace cycles list'";
	case -ENODATA:
		return "it wrapped while the system was too busy to read it: try again";
	default:
		return strerror(-code);
	}
}

bool char_device_counter_is_task(const char *name)
{
	return !strcmp(name, "task") || !strcmp(name, "task:user");
}

bool char_device_counter_is_cpu(const char *name)
{
	return !strncmp(name, "cpu", 3) && name[3] && !name[3 + strspn(name + 3, "0123456789")];
}

int char_device_explain_counter(const char *name, int code, struct error *error)
{
	bool is_task = char_device_counter_is_task(name);
	struct error cause;

	if (!is_task) {
		int fd = char_device_open(&cause);

		if (fd < 0)
			return error_set(error, code,
					 "cannot count '%.64s', which would need the module: %s",
					 name, cause.text);
		close(fd);
	}
	return error_set(error, code, "cannot count '%.64s': %s", name,
			 is_task || char_device_counter_is_cpu(name) ?
				 cpu_counter_cause(name, code) :
				 device_counter_cause(code));
}
