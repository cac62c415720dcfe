// SPDX-License-Identifier: MIT
/*
 * paced THREADS RATE SECONDS [SETTLE]: after SETTLE seconds, each thread emits RATE events a
 * second. Prints its own peak memory in MiB, and what its parent, the recorder, took meanwhile: the
 * percentage of a core, and wake-ups a second.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/util.h"
#include "parent.h"
#include "sdk/counter.h"

#define MAX_THREADS 1024

static long rate, seconds;

static void *thread_run(void *index)
{
	stagetrace_stage_t stage = stagetrace_stage("bench", "work", "PROCESS", 0);
	int64_t start = monotonic_read(), frames = rate * seconds / 2;
	stagetrace_stream_t stream;
	char name[32];

	snprintf(name, sizeof(name), "cam%ld", (long)index);
	stream = stagetrace_stream_open(name);
	for (int64_t frame = 0; frame < frames; frame++) {
		int64_t early = start + frame * 2 * NS_PER_S / rate - monotonic_read();

		if (early > NS_PER_MS)
			usleep(early / NS_PER_US);
		stagetrace_begin(stage, stream, frame);
		stagetrace_end(stage, stream, frame);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc >= 4 ? atol(argv[1]) : 0;
	pthread_t threads[MAX_THREADS];
	double cpu, wakeups;

	if (count < 1 || count > MAX_THREADS)
		return 2;
	rate = atol(argv[2]);
	seconds = atol(argv[3]);
	/* The recorder's own start is not part of its steady cost. */
	usleep(argc > 4 ? atol(argv[4]) * 1000000 : 200000);
	cpu = parent_seconds();
	wakeups = parent_wakeups();
	if (!rate) {
		count = 0;
		sleep(seconds);
	}
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, thread_run, (void *)i))
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	printf("%f %f %f\n", proc_sum(getpid(), "status", "VmHWM:") / 1024,
	       100 * (parent_seconds() - cpu) / (double)seconds,
	       (parent_wakeups() - wakeups) / (double)seconds);
	return 0;
}
