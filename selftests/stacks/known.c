// SPDX-License-Identifier: MIT
/*
 * known MODE FRAMES: stages whose functions have known costs. At the end it prints the time that
 * each has had, as measured from inside: CPU time for one that works, and wall time for one that
 * waits.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/util.h"
#include "stagetrace.h"

#define OWN_FUNCTION __attribute__((noinline, no_sanitize("address", "undefined")))
#define SLOW_FRAME_PERIOD 100

enum cost {
	RESIZE,
	CONVOLVE,
	WAIT_FOR_DEVICE,
	ENCODE,
	POOL_WORK,
	UNRELATED,
	RELOAD_MODEL,
	COPY_IN_KERNEL,
	COST_COUNT
};

static const char *const cost_names[] = { "resize",	  "convolve",	   "wait_for_device",
					  "encode",	  "pool_work",	   "unrelated",
					  "reload_model", "copy_in_kernel" };
static int64_t costs[COST_COUNT];
static sem_t job, job_done;
static volatile int is_over;

static int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* A macro, so that the time is the calling function's own. The clock is seldom read. */
#define BURN(cost, us)                                                       \
	do {                                                                 \
		int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID), spent;  \
                                                                             \
		do {                                                         \
			for (volatile int i = 0; i < 100000; i++)            \
				;                                            \
			spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start; \
		} while (spent < (us)*NS_PER_US);                            \
		__atomic_fetch_add(&costs[cost], spent, __ATOMIC_RELAXED);   \
	} while (0)

static OWN_FUNCTION void resize(void)
{
	BURN(RESIZE, 2000);
}

static OWN_FUNCTION void convolve(int us)
{
	BURN(CONVOLVE, us);
}

static OWN_FUNCTION void encode(void)
{
	BURN(ENCODE, 2000);
}

static OWN_FUNCTION void pool_work(void)
{
	BURN(POOL_WORK, 5000);
}

static OWN_FUNCTION void unrelated(void)
{
	BURN(UNRELATED, 2000);
}

static OWN_FUNCTION void nap(enum cost cost, int us)
{
	nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * NS_PER_US }, NULL);
	costs[cost] += us * NS_PER_US;
}

/* The array makes it use the frame pointer, which is not known of a thread that sleeps. */
static OWN_FUNCTION void wait_for_device(int us)
{
	volatile char room[us % 64 + 64];

	room[0] = 0;
	nap(WAIT_FOR_DEVICE, us + room[0]);
	room[1] = 0;
}

/* Its frame is several times the size of what a sample copies. */
static OWN_FUNCTION void with_large_frame(int wait_us)
{
	volatile char picture[300000];

	picture[0] = 0;
	convolve(10000 + picture[0]);
	nap(WAIT_FOR_DEVICE, wait_us);
	picture[1] = 0;
}

static OWN_FUNCTION void reload_model(void)
{
	nap(RELOAD_MODEL, 800000);
	__asm__ volatile("");
}

static OWN_FUNCTION void copy_in_kernel(void)
{
	static char buffer[1 << 20];
	int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID), spent;
	int fd = open("/dev/urandom", O_RDONLY);

	do {
		if (read(fd, buffer, sizeof(buffer)) < 0)
			abort();
		spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < 20 * NS_PER_MS);
	close(fd);
	costs[COPY_IN_KERNEL] += spent;
}

static void *pool_run(void *unused)
{
	while (!sem_wait(&job) && !is_over) {
		pool_work();
		sem_post(&job_done);
	}
	return NULL;
}

static void *unrelated_run(void *unused)
{
	while (!is_over) {
		unrelated();
		usleep(8000);
	}
	return NULL;
}

static OWN_FUNCTION void detect(const char *mode, int frame)
{
	if (!strcmp(mode, "pool")) {
		sem_post(&job);
		sem_wait(&job_done);
	} else if (!strcmp(mode, "kernel")) {
		copy_in_kernel();
	} else if (!strcmp(mode, "tail")) {
		convolve(500);
		if (frame % SLOW_FRAME_PERIOD == SLOW_FRAME_PERIOD / 2)
			reload_model();
	} else if (!strcmp(mode, "deep")) {
		with_large_frame(frame == 1 ? 1500000 : 3000);
	} else if (!strcmp(mode, "hang")) {
		wait_for_device(600 * 1000000);
	} else {
		resize();
		wait_for_device(!strcmp(mode, "napping") && frame == 1 ? 800000 : 3000);
		convolve(strcmp(mode, "slower") ? 5000 : 12000);
	}
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];
	stagetrace_stage_t first = stagetrace_stage("shop", "detect", "PROCESS", 0);
	stagetrace_stage_t second = stagetrace_stage("shop", "store", "PROCESS", 0);
	stagetrace_stream_t door = stagetrace_stream_open("door");
	int has_pool = !strcmp(mode, "pool");
	pthread_t pool, other;

	if (has_pool && (sem_init(&job, 0, 0) || sem_init(&job_done, 0, 0) ||
			 pthread_create(&pool, NULL, pool_run, NULL) ||
			 pthread_create(&other, NULL, unrelated_run, NULL)))
		return 1;
	for (int frame = 0; frame < atoi(argv[2]); frame++) {
		stagetrace_begin(first, door, frame);
		detect(mode, frame);
		stagetrace_end(first, door, frame);
		if (!strcmp(mode, "tail"))
			continue;
		stagetrace_begin(second, door, frame);
		for (int i = 0; i < (strcmp(mode, "kernel") ? 1 : 10); i++)
			encode();
		stagetrace_end(second, door, frame);
	}
	is_over = 1;
	if (has_pool && (sem_post(&job) || pthread_join(pool, NULL) || pthread_join(other, NULL)))
		return 1;
	for (int i = 0; i < COST_COUNT; i++)
		printf("%s\"%s\": %.3f", i ? ", " : "{ ", cost_names[i],
		       (double)costs[i] / NS_PER_MS);
	puts(" }");
	/* A recorder that is held up finds the names only while the process is there. */
	sleep(1);
	return 0;
}
