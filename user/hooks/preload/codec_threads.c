// SPDX-License-Identifier: MIT
/*
 * A thread claims an entry by its @codec. A program uses a codec on one thread at a time, so only
 * that thread touches the rest of the entry, until it releases @codec again.
 */
#include "hooks/preload/codec_threads.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

#include "base/util.h"
#include "hooks/preload/hook.h"
#include "sdk/counter.h"
#include "sdk/layout.h"

#define MAX_THREADS 8192
/* Reading a thread's clock is a system call. */
#define PERIOD (100 * NS_PER_MS)

/* The codecs are apart from the rest, since each frame searches them. */
static const void *codecs[MAX_THREADS];
static struct codec_thread {
	clockid_t clock;
	int64_t cpu, measured_at;
} threads[MAX_THREADS];
static unsigned int used; /* no entry from here on has ever been claimed */

static HOOK_TLS const void *current;

void codec_threads_enter(const void *codec)
{
	current = codec;
}

void codec_threads_leave(const void *codec)
{
	if (current == codec)
		current = NULL;
}

void codec_threads_note(const pthread_t *thread, const pthread_attr_t *attributes)
{
	int state = PTHREAD_CREATE_JOINABLE;
	clockid_t clock;

	if (current && attributes)
		pthread_attr_getdetachstate(attributes, &state);
	/* A detached thread may be gone already, and may have freed the memory at @thread. */
	if (!current || state != PTHREAD_CREATE_JOINABLE || pthread_getcpuclockid(*thread, &clock))
		return;
	for (unsigned int i = 0; i < MAX_THREADS; i++) {
		unsigned int count = load_relaxed(&used);
		const void *none = NULL;

		if (load_relaxed(&codecs[i]) || !compare_swap(&codecs[i], &none, current))
			continue;
		threads[i] = (struct codec_thread){ .clock = clock };
		while (count <= i && !compare_swap(&used, &count, i + 1))
			continue;
		return;
	}
}

/* The threads work side by side, but on no more CPUs than the process may use. */
int64_t codec_threads_measure(const void *codec, bool at_once)
{
	int64_t now = 0, total = 0, longest = 0;
	int saved_errno = errno;
	cpu_set_t cpus;

	for (unsigned int i = 0, count = load_relaxed(&used); i < count; i++) {
		struct codec_thread *thread = &threads[i];
		struct timespec time;

		if (load_relaxed(&codecs[i]) != codec)
			continue;
		if (!now) {
			now = (int64_t)monotonic_read();
			if (!at_once && now - thread->measured_at < PERIOD)
				return 0;
		}
		thread->measured_at = now;
		/* A thread that has ended keeps the time that it had. */
		if (!clock_gettime(thread->clock, &time))
			thread->cpu = (int64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
		total += thread->cpu;
		longest = MAX(longest, thread->cpu);
	}
	if (total && !sched_getaffinity(0, sizeof(cpus), &cpus))
		longest = MAX(longest, total / MAX(CPU_COUNT(&cpus), 1));
	errno = saved_errno;
	return longest;
}

void codec_threads_forget(const void *codec)
{
	for (unsigned int i = 0, count = load_relaxed(&used); i < count; i++)
		if (load_relaxed(&codecs[i]) == codec)
			store_release(&codecs[i], NULL);
}
