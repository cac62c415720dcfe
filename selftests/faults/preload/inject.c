// SPDX-License-Identifier: MIT
/*
 * For LD_PRELOAD into one process, and not its children. INJECT says which fault it gets:
 *
 *	kill US			SIGKILL, after so many microseconds
 *	stop US LENGTH...	SIGSTOP at each time, and SIGCONT that much later
 *	tear N PERCENT		SIGKILL, when that much of its Nth write to a file is done
 *	eio N			its Nth write to a file fails, and so do all later ones
 *	allocation N COUNT	its Nth allocation fails, and so do the next, up to COUNT
 *	census			nothing, but its allocations are counted into the file "census"
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MAX_NUMBERS 16

#define REAL(name)                                        \
	({                                                \
		static __typeof__(&(name)) real;          \
		real ?: (real = dlsym(RTLD_NEXT, #name)); \
	})

static char kind[16];
static long numbers[MAX_NUMBERS];
static atomic_long allocations, writes;
static bool allocations_fail;
/* The default model calls into the loader, which ASan intercepts before it is ready to. */
static __thread bool spared __attribute__((tls_model("initial-exec")));

static bool is(const char *name)
{
	return !strcmp(kind, name);
}

/* The kernel sends it, so it falls on any instruction. */
static void signal_after(int number, long us)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
	struct itimerspec when = { .it_value = { us / 1000000, us % 1000000 * 1000 + 1 } };
	timer_t timer;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer) || timer_settime(timer, 0, &when, NULL))
		abort();
}

__attribute__((constructor)) static void inject_start(void)
{
	char *text = getenv("INJECT");
	int count = 0, length;

	unsetenv("LD_PRELOAD");
	if (!text || sscanf(text, "%15s%n", kind, &length) != 1)
		return;
	for (text += length; *text && count < MAX_NUMBERS;)
		numbers[count++] = strtol(text, &text, 10);
	if (is("kill"))
		signal_after(SIGKILL, numbers[0]);
	/*
	 * A stop can come at once, so its SIGCONT is set before it, and more follow in case that
	 * one is early. A timer with a period would not do: newer kernels halt it once it is
	 * ignored.
	 */
	for (long second = 2; is("stop") && second <= 20; second += 2)
		signal_after(SIGCONT, second * 1000000);
	for (int i = 0; is("stop") && i + 1 < count; i += 2) {
		signal_after(SIGCONT, numbers[i] + numbers[i + 1]);
		signal_after(SIGSTOP, numbers[i]);
	}
	allocations = 0;
	allocations_fail = is("allocation");
}

__attribute__((destructor)) static void inject_end(void)
{
	long count = allocations;

	if (is("census"))
		dprintf(creat("census", 0644), "%ld\n", count);
}

/* LeakSanitizer stops the threads at the exit, and waits for ever if a SIGCONT undoes that. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): its name for this hook. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
	return is("stop");
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static bool allocation_fails(void)
{
	long number = spared ? 0 : ++allocations;

	if (!allocations_fail || number < numbers[0] || number - numbers[0] >= numbers[1])
		return false;
	errno = ENOMEM;
	return true;
}

/* ASan calls it as a thread starts, and aborts if it fails. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
	int result;

	spared = true;
	result = REAL(pthread_getattr_np)(thread, attributes);
	spared = false;
	return result;
}

void *malloc(size_t size)
{
	return allocation_fails() ? NULL : REAL(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
	return allocation_fails() ? NULL : REAL(calloc)(count, size);
}

void *realloc(void *old, size_t size)
{
	return allocation_fails() ? NULL : REAL(realloc)(old, size);
}

void *reallocarray(void *old, size_t count, size_t size)
{
	return allocation_fails() ? NULL : REAL(reallocarray)(old, count, size);
}

ssize_t write(int fd, const void *data, size_t size)
{
	struct stat status;

	if (fd <= STDERR_FILENO || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    ++writes < numbers[0])
		return REAL(write)(fd, data, size);
	if (is("tear")) {
		REAL(write)(fd, data, size * numbers[1] / 100);
		raise(SIGKILL);
	}
	if (!is("eio"))
		return REAL(write)(fd, data, size);
	errno = EIO;
	return -1;
}
