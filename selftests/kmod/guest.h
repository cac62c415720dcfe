/* SPDX-License-Identifier: MIT */
/* What the module's tests share. They run as root in a guest with two CPUs. */
#ifndef KMOD_GUEST_H
#define KMOD_GUEST_H

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kselftest_harness.h"

#include "base/util.h"
#include "uapi/linux/stagetrace.h"

/* Emulation under KASAN is slow. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 180

#define NOBODY 65534

/* For a step that is not what the test is about. */
#define MUST(condition)                                                                      \
	do {                                                                                 \
		if (!(condition)) {                                                          \
			fprintf(stderr, "# %s:%d: %s: %s\n", __FILE__, __LINE__, #condition, \
				strerror(errno));                                            \
			abort();                                                             \
		}                                                                            \
	} while (0)

/* The result of a system call, as 0 or a negative errno. */
static inline int outcome(long result)
{
	return result < 0 ? -errno : 0;
}

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline int64_t now(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline void sleep_ms(int ms)
{
	usleep(ms * 1000);
}

/* Uses this much of the thread's own CPU time, nearly all of it in user mode. */
static inline void spin_ms(int ms)
{
	int64_t until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * NS_PER_MS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until)
		for (volatile int i = 0; i < 20000; i++)
			;
}

static inline int move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return outcome(sched_setaffinity(0, sizeof(set), &set));
}

static inline void become_nobody(void)
{
	MUST(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}

__attribute__((format(printf, 2, 3))) static inline int write_text(const char *path,
								   const char *format, ...)
{
	int fd = open(path, O_WRONLY), status;
	va_list arguments;

	if (fd < 0)
		return -errno;
	va_start(arguments, format);
	status = outcome(vdprintf(fd, format, arguments));
	va_end(arguments);
	close(fd);
	return status;
}

static inline long long read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	char text[32];

	MUST(file && fgets(text, sizeof(text), file));
	fclose(file);
	return strtoll(text, NULL, 10);
}

#define exercise(...) write_text("/dev/exerciser", __VA_ARGS__)

static inline void set_cpu1_online(bool online)
{
	MUST(!write_text("/sys/devices/system/cpu/cpu1/online", "%d", online));
}

static inline int module_load(const char *name, const char *parameters)
{
	char path[64];
	int fd, status;

	snprintf(path, sizeof(path), "/modules/%s.ko", name);
	fd = open(path, O_RDONLY);
	MUST(fd >= 0);
	status = outcome(syscall(SYS_finit_module, fd, parameters, 0));
	close(fd);
	return status;
}

static inline int module_unload(const char *name)
{
	return outcome(syscall(SYS_delete_module, name, O_NONBLOCK));
}

/* Leaves stagetrace.ko with no driver, whatever an earlier test left. */
static inline void drivers_unload(void)
{
	int status = module_load("stagetrace", "");

	MUST(!status || status == -EEXIST);
	module_unload("stagetrace_sim");
	module_unload("stagetrace_edu");
	module_unload("stagetrace_exerciser");
}

/* Leaves this driver alone, so that its first device has id 0. */
static inline void driver_load(const char *name, const char *parameters)
{
	drivers_unload();
	MUST(!module_load(name, parameters));
}

static inline int node_open(void)
{
	int fd = open(STAGETRACE_NODE, O_RDWR);

	MUST(fd >= 0);
	return fd;
}

/* Gives a descriptor or a negative errno. */
static inline int counter_open(uint32_t kind, uint32_t index, uint32_t flags)
{
	struct stagetrace_counter_open request = { .kind = kind, .index = index, .flags = flags };
	int fd = node_open();
	int status = outcome(ioctl(fd, STAGETRACE_IOC_COUNTER_OPEN, &request));

	if (status)
		close(fd);
	return status ? status : fd;
}

static inline int counter_start(uint32_t kind, uint32_t index)
{
	int fd = counter_open(kind, index, 0);

	MUST(fd >= 0 && !ioctl(fd, STAGETRACE_IOC_COUNTER_ENABLE));
	return fd;
}

/* These two give the value or a negative errno. */
static inline int64_t counter_read(int fd)
{
	struct stagetrace_counter_value result = {};

	return ioctl(fd, STAGETRACE_IOC_COUNTER_READ, &result) ? -errno : (int64_t)result.value;
}

static inline int64_t counter_hz(int fd)
{
	struct stagetrace_counter_value result = {};

	return ioctl(fd, STAGETRACE_IOC_COUNTER_FREQUENCY, &result) ? -errno :
								      (int64_t)result.value;
}

#define EXPECT_BETWEEN(value, low, high)            \
	do {                                        \
		int64_t value_ = (value);           \
                                                    \
		EXPECT_GE(value_, (int64_t)(low));  \
		EXPECT_LE(value_, (int64_t)(high)); \
	} while (0)

#endif
