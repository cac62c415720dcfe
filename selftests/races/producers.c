// SPDX-License-Identifier: MIT
/*
 * producers SCENARIO: threads that use the library while a reader in the same process records them.
 *
 * ThreadSanitizer knows memory by its address, and the reader maps the region anew. So here its
 * mmap() gives the library's own mapping. Beside the region, the two sides share only relaxed
 * atomics, which order nothing.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stagetrace.h>
#include <stagetrace_reader.h>

#include "base/util.h"
#include "sdk/private.h"
#include "source/memory/memory_source.h"

#define THREADS 3
#define GENERATIONS 8
#define FRAMES 400

static struct names names;
static uint64_t recorded, lost;
static uint32_t emitted, running;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker has chosen these names. */
void *__real_mmap64(void *start, size_t size, int protection, int flags, int fd, off_t offset);
int __real_munmap(void *start, size_t size);

void *__wrap_mmap64(void *start, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (!stagetrace__region || !(flags & MAP_SHARED))
		return __real_mmap64(start, size, protection, flags, fd, offset);
	return mprotect(stagetrace__region, size, protection) ? MAP_FAILED : stagetrace__region;
}

int __wrap_munmap(void *start, size_t size)
{
	return start == stagetrace__region ? 0 : __real_munmap(start, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void count_emitted(uint32_t count)
{
	__atomic_fetch_add(&emitted, count, __ATOMIC_RELAXED);
}

static void interrupt(int number)
{
	stagetrace_drop(stagetrace_stage("producers", "signal", "PROCESS", 0), 0, 0);
	count_emitted(1);
}

/* All threads add the same names at much the same time. */
static void *work(void *generation)
{
	stagetrace_stage_t stage = stagetrace_stage("producers", generation, "PROCESS", 0);
	stagetrace_stage_t load =
		stagetrace_stage("producers", generation, "LOAD", STAGETRACE_LOAD);
	stagetrace_stream_t stream = stagetrace_stream_open(generation);

	stagetrace_span(load, stream, gettid(), 1, 2);
	for (int frame = 0; frame < FRAMES; frame++) {
		stagetrace_begin(stage, stream, frame);
		if (frame % 50 == 0) {
			raise(SIGUSR1);
			usleep(500);
		}
		stagetrace_end(stage, stream, frame);
	}
	stagetrace_stream_close(stream);
	count_emitted(2 + 2 * FRAMES);
	return NULL;
}

static void *producers_run(void *unused)
{
	for (char name[] = "a"; *name < 'a' + GENERATIONS; ++*name) {
		pthread_t threads[THREADS];

		for (int i = 0; i < THREADS; i++)
			if (pthread_create(&threads[i], NULL, work, name))
				errx(1, "cannot start a thread");
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}
	store_relaxed(&running, 0);
	return NULL;
}

/* Call @meanwhile again and again until the producers have ended. */
static void producers_watch(void (*meanwhile)(void *context), void *context)
{
	pthread_t thread;

	running = 1;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	if (pthread_create(&thread, NULL, producers_run, NULL))
		errx(1, "cannot start a thread");
	while (load_relaxed(&running) && !usleep(200))
		meanwhile(context);
	pthread_join(thread, NULL);
}

static void ignore_note(const char *text)
{
}

static int tally(void *unused, const struct event *events, size_t count)
{
	for (const struct event *event = events; event < events + count; event++) {
		recorded += event_weight(event);
		lost += event->kind == EVENT_GAP ? event->arg : 0;
	}
	return 0;
}

/* With so few chunks, each is used again and again. */
static struct source *attach(void)
{
	struct memory_source *memory;
	struct error error;

	if (memory_source_open(&memory, &names, 8 * sizeof(struct chunk), ignore_note, &error) ||
	    memory_source_watch(memory, getpid(), false, &error) ||
	    memory_source_start(memory, &error))
		errx(1, "%s", error.text);
	return memory_source_base(memory);
}

static void pass(void *context)
{
	struct source *source = context;
	struct error error;

	if (source->read(source, &(struct event_sink){ tally, NULL }, false, &error))
		errx(1, "%s", error.text);
}

static void scenario_steady(void)
{
	struct source *source = attach();

	producers_watch(pass, source);
	pass(source);
	source->close(source);
}

static void visit(void *unused)
{
	struct source *source = attach();

	for (int i = 0; i < 3 && !usleep(300); i++)
		pass(source);
	source->close(source);
}

static void scenario_restarts(void)
{
	producers_watch(visit, NULL);
}

static void ask(void *live)
{
	struct stagetrace_trace *trace = stagetrace_trace_new();
	struct stagetrace_profile *profile;

	if (stagetrace_trace_add_live(trace, live) || stagetrace_live_profile(live, &profile))
		errx(1, "cannot ask the live recording");
	recorded = profile->events;
	lost = profile->lost_events;
	stagetrace_profile_free(profile);
	stagetrace_trace_free(trace);
}

static void scenario_live(void)
{
	struct stagetrace_live *live;

	if (stagetrace_live_start(&live, 100))
		errx(1, "cannot start a live recording");
	producers_watch(ask, live);
	ask(live);
	stagetrace_live_stop(live);
}

static void *write_late(void *unused)
{
	stagetrace_begin(stagetrace_stage("producers", "late", "PROCESS", 0), 0, 0);
	region_chunk(stagetrace__region, 0)->records[0].key = 1;
	store_relaxed(&running, 1);
	pause();
	return NULL;
}

/* A race on purpose: a record is changed after it has been published. */
static void scenario_racy(void)
{
	struct source *source = attach();
	pthread_t thread;

	if (pthread_create(&thread, NULL, write_late, NULL))
		errx(1, "cannot start a thread");
	while (!load_relaxed(&running))
		usleep(200);
	pass(source);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenarios[] = { { "steady", scenario_steady },
			  { "restarts", scenario_restarts },
			  { "live", scenario_live },
			  { "racy", scenario_racy } };

	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) != 0)
			continue;
		scenarios[i].play();
		printf("{\"emitted\": %" PRIu32 ", \"recorded\": %" PRIu64 ", \"lost\": %" PRIu64
		       "}\n",
		       emitted, recorded, lost);
		return 0;
	}
	errx(2, "usage: producers steady|restarts|live|racy");
}
