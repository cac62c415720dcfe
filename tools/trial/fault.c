// SPDX-License-Identifier: MIT
#include "fault.h"

#include <err.h>
#include <fnmatch.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* How many frames a camera keeps for a reader that is late. */
#define CAMERA_BUFFERS 4

struct fault fault;
static int64_t start;
static pthread_mutex_t model = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t crossing;
static sem_t holder_due, holder_in;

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

void fault_tick(int64_t *due, long period)
{
	int64_t now = microseconds();

	*due = *due ? *due + period : now;
	if (*due > now)
		usleep(*due - now);
}

static void mutex_lock(int which)
{
	static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER,
					      PTHREAD_MUTEX_INITIALIZER };

	pthread_mutex_lock(&mutexes[which]);
}

void (*fault_lock)(int which) = mutex_lock;

/* This thread and the stage take two locks in opposite orders. */
static void *crosser_run(void *unused)
{
	fault_lock(1);
	pthread_barrier_wait(&crossing);
	fault_lock(0);
	return NULL;
}

static void locks_cross(void)
{
	fault_lock(0);
	pthread_barrier_init(&crossing, NULL, 2);
	pthread_create(&(pthread_t){ 0 }, NULL, crosser_run, NULL);
	pthread_barrier_wait(&crossing);
	fault_lock(1);
}

/* A thread with no stage, such as a user interface's, takes the lock again after each frame. */
static void *holder_run(void *unused)
{
	while (!sem_wait(&holder_due)) {
		pthread_mutex_lock(&model);
		sem_post(&holder_in);
		usleep(fault.size);
		pthread_mutex_unlock(&model);
	}
	return NULL;
}

static void holder_start(void)
{
	sem_init(&holder_due, 0, 0);
	sem_init(&holder_in, 0, 0);
	pthread_create(&(pthread_t){ 0 }, NULL, holder_run, NULL);
}

static void holder_await(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, holder_start);
	sem_post(&holder_due);
	sem_wait(&holder_in);
	pthread_mutex_lock(&model);
	pthread_mutex_unlock(&model);
}

static void compute(long length)
{
	int64_t until = clock_read(CLOCK_THREAD_CPUTIME_ID) + length;

	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < until)
		continue;
}

void fault_work(const char *place, long usual)
{
	while (fault_strikes("hang", place))
		pause();
	while (fault_strikes("spin", place))
		continue;
	if (fault_strikes("cross", place) || fault_strikes("gcross", place))
		locks_cross();
	if (fault_strikes("held", place))
		holder_await();
	if (fault_strikes("burn", place)) {
		compute(fault.size);
	} else if (usual < 0) {
		compute(-usual);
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
	if (!*due && fault_strikes("lag", place))
		usleep(fault.size);
	while (*due && *due + period < now - (int64_t)CAMERA_BUFFERS * period)
		*due += period;
	fault_tick(due, period);
}
