// SPDX-License-Identifier: MIT
#include "fault.h"

#include <err.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* How many frames a camera keeps for a reader that is late. */
#define CAMERA_BUFFERS 4

struct fault fault;
static int64_t start;

static int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

int64_t microseconds(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

void fault_parse(const char *text)
{
	/* NOLINTNEXTLINE(cert-err34-c): the generator writes these numbers */
	if (sscanf(text, "%15s %63s %ld %ld", fault.kind, fault.place, &fault.size, &fault.onset) !=
	    4)
		errx(2, "'%s' is not KIND PLACE SIZE ONSET", text);
}

int64_t fault_elapsed(void)
{
	int64_t first = __atomic_load_n(&start, __ATOMIC_RELAXED);

	return first ? microseconds() - first : 0;
}

bool fault_strikes(const char *kind, const char *place)
{
	int64_t none = 0;

	__atomic_compare_exchange_n(&start, &none, microseconds(), false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return !strcmp(kind, fault.kind) && !fnmatch(fault.place, place, 0) &&
	       fault_elapsed() >= fault.onset;
}

void fault_work(const char *place, long usual)
{
	static pthread_mutex_t model = PTHREAD_MUTEX_INITIALIZER;

	while (fault_strikes("hang", place))
		pause();
	if (fault_strikes("burn", place)) {
		int64_t until = clock_read(CLOCK_THREAD_CPUTIME_ID) + fault.size;

		while (clock_read(CLOCK_THREAD_CPUTIME_ID) < until)
			continue;
	} else if (fault_strikes("lock", place)) {
		pthread_mutex_lock(&model);
		usleep(fault.size);
		pthread_mutex_unlock(&model);
	} else {
		usleep(fault_strikes("slow", place) ? fault.size : usual);
	}
}

void fault_expose(const char *place, int64_t *due, long period)
{
	int64_t now = microseconds();

	while (fault_strikes("stop", place))
		pause();
	if (fault_strikes("dim", place))
		period = fault.size;
	*due = *due ? *due + period : now;
	while (*due < now - (int64_t)CAMERA_BUFFERS * period)
		*due += period;
	if (*due > now)
		usleep(*due - now);
}
