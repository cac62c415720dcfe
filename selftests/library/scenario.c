// SPDX-License-Identifier: MIT
/*
 * scenario NAME [NUMBER]: one way of using the library, for the tests to record.
 * Unless a scenario says otherwise, frames go through stage "work" on stream "cam".
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stagetrace.h>

#include "base/util.h"
#include "sdk/counter.h"
#include "sdk/private.h"

static stagetrace_stage_t work;
static stagetrace_stream_t cam;
static long number;
static char **arguments;

static stagetrace_stage_t stage(const char *module)
{
	return stagetrace_stage("test", module, module ? "PROCESS" : "OVERALL", 0);
}

static void frames(stagetrace_stage_t through, stagetrace_stream_t stream, long count)
{
	for (long i = 0; i < count; i++) {
		stagetrace_begin(through, stream, i);
		stagetrace_end(through, stream, i);
	}
}

/* The scripts and the scenarios wait for each other through files. */
static void tell(const char *name)
{
	close(creat(name, 0666));
}

static bool told(const char *name)
{
	return !access(name, F_OK);
}

static void await(const char *name)
{
	for (int i = 0; !told(name); i++) {
		if (i == 30000)
			exit(90);
		usleep(2000);
	}
}

static void await_enabled(int wanted)
{
	for (int i = 0; stagetrace_enabled() != wanted; i++) {
		if (i == 30000)
			exit(91);
		usleep(2000);
	}
}

static void threads(int count, void *(*run)(void *))
{
	pthread_t ids[count];

	for (long i = 0; i < count; i++)
		if (pthread_create(&ids[i], NULL, run, (void *)i))
			exit(92);
	for (int i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
}

static void scenario_frames(void)
{
	frames(work, cam, number);
}

static void scenario_killed(void)
{
	frames(work, cam, number);
	stagetrace_begin(work, cam, -1);
	raise(SIGKILL);
}

/* Prints the mean of each stage and of the whole, in ms, as timed from inside and from outside. */
static void scenario_delays(void)
{
	const char *names[] = { "five", "ten", "twenty" };
	int64_t inner[4] = { 0 }, outer[4] = { 0 };

	for (long frame = 0; frame < number; frame++) {
		outer[3] -= monotonic_read();
		stagetrace_begin(stage(NULL), cam, frame);
		inner[3] -= monotonic_read();
		for (int i = 0; i < 3; i++) {
			outer[i] -= monotonic_read();
			stagetrace_begin(stage(names[i]), cam, frame);
			inner[i] -= monotonic_read();
			usleep(5000 << i);
			inner[i] += monotonic_read();
			stagetrace_end(stage(names[i]), cam, frame);
			outer[i] += monotonic_read();
		}
		inner[3] += monotonic_read();
		stagetrace_end(stage(NULL), cam, frame);
		outer[3] += monotonic_read();
	}
	for (int i = 0; i < 4; i++)
		printf("%f %f\n", (double)inner[i] / 1e6 / number, (double)outer[i] / 1e6 / number);
}

/* Four streams share each 8 ms call, and the first has waited 30 ms for the others. */
static void scenario_batches(void)
{
	const char *names[] = { "early", "b", "c", "d" };
	int64_t start = monotonic_read();
	stagetrace_stream_t streams[4];

	for (int i = 0; i < 4; i++)
		streams[i] = stagetrace_stream_open(names[i]);
	for (long frame = 0; frame < number; frame++) {
		int64_t call = start + (frame * 40 + 30) * NS_PER_MS, end = call + 8 * NS_PER_MS;

		usleep(MAX(end - monotonic_read(), 0) / 1000);
		for (int i = 0; i < 4; i++) {
			stagetrace_span(stage(NULL), streams[i], frame,
					i ? call : call - 30 * NS_PER_MS, end);
			stagetrace_span(work, streams[i], frame, call, end);
		}
	}
}

/* Each stream ends two frames and leaves key 7 open; the next of its name ends a key 7 too. */
static void scenario_reconnects(void)
{
	for (long i = 0; i < number; i++) {
		stagetrace_stream_t stream;
		char name[32];

		snprintf(name, sizeof(name), i % 2 ? "shared" : "cam%ld", i);
		stream = stagetrace_stream_open(name);
		stagetrace_end(work, stream, 7);
		frames(work, stream, 2);
		stagetrace_begin(work, stream, 7);
		stagetrace_stream_close(stream);
	}
}

static void scenario_sloppy_streams(void)
{
	stagetrace_stream_t first = stagetrace_stream_open("twice");
	stagetrace_stream_t second = stagetrace_stream_open("twice");

	stagetrace_begin(work, second, 1);
	stagetrace_stream_close(first);
	stagetrace_stream_close(first);
	stagetrace_end(work, second, 1);
	frames(work, first, 1);
	for (long i = 0; i < number; i++)
		stagetrace_stream_open("cam");
	frames(work, cam, 1);
	frames(work, stagetrace_stream_open("cam"), 1);
	frames(work, stagetrace_stream_open(NULL), 3);
	frames(work, 0, 4);
	frames(work, 0xdeadbeef, 5);
	stagetrace_stream_close(0);
	stagetrace_stream_close(0xdeadbeef);
}

static void scenario_bad_calls(void)
{
	frames(work, cam, 10);
	frames(0, cam, 1);
	frames(work + 0x40000, cam, 1);
	frames(4000, cam, 1);
	stagetrace_span(work, cam, 1, 2000, 1000);
	stagetrace_span(work, cam, 2, INT64_MIN, INT64_MAX);
}

static void scenario_long_names(void)
{
	char name[1001] = { 0 };

	memset(name, 'x', sizeof(name) - 1);
	frames(stage(name), stagetrace_stream_open(name), 1);
	name[999] = 'y';
	frames(stage(name), stagetrace_stream_open(name), 2);
	frames(stagetrace_stage(NULL, "", NULL, 0), cam, 3);
}

static void scenario_many_stages(void)
{
	char name[32];

	for (long i = 0; i < number; i++) {
		snprintf(name, sizeof(name), "stage%ld", i);
		frames(stage(name), cam, 1);
	}
}

static void scenario_spans(void)
{
	int64_t now = monotonic_read();

	stagetrace_span(stage("past"), cam, 0, 1000, 1000 + 1234567);
	stagetrace_span(stage("long"), cam, 0, now - 7200 * NS_PER_S, now);
	stagetrace_span(stage("empty"), cam, 0, now, now);
	/* From a second ago to far ahead, each 10 ms long and 100 ms after the one before. */
	for (int64_t i = -10; i < 990; i++)
		stagetrace_span(work, cam, i, now + i * 100 * NS_PER_MS,
				now + (i * 100 + 10) * NS_PER_MS);
	usleep(300000);
}

static void *churn_run(void *unused)
{
	stagetrace_stream_t stream = stagetrace_stream_open("cam");

	frames(stage("work"), stream, 2);
	stagetrace_stream_close(stream);
	return NULL;
}

static void scenario_churn(void)
{
	for (long i = 0; i < number; i += 10)
		threads(10, churn_run);
}

/* One thread begins each frame, and the other ends it the moment that it sees it. */
static long baton;

static void *relay_run(void *second)
{
	for (long i = 0; i < number; i++) {
		for (int spins = 0; load_acquire(&baton) != 2 * i + !!second; spins++)
			if (spins > 100000)
				usleep(1);
		if (second)
			stagetrace_end(work, cam, arguments[3] ? 0 : i);
		else
			stagetrace_begin(work, cam, arguments[3] ? 0 : i);
		store_release(&baton, 2 * i + !!second + 1);
	}
	return NULL;
}

static void scenario_relay(void)
{
	if (arguments[3])
		work = stagetrace_stage("test", "work", "PROCESS", STAGETRACE_REUSED_KEYS);
	threads(2, relay_run);
}

static volatile sig_atomic_t handled;

static void on_alarm(int unused)
{
	static stagetrace_stage_t in_handler;

	in_handler = in_handler ?: stage("handler");
	stagetrace_begin(in_handler, cam, handled);
	stagetrace_end(in_handler, cam, handled++);
}

/* Prints how often the handler ran. */
static void scenario_signals(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	frames(work, cam, number);
	signal(SIGALRM, SIG_IGN);
	printf("%d\n", handled);
}

/* Parent and children all use the handles from before the fork. */
static void scenario_forks(void)
{
	stagetrace_begin(work, cam, -1);
	for (long i = 0; i < number; i++)
		if (!fork()) {
			frames(work, cam, 10);
			_exit(0);
		}
	stagetrace_end(work, cam, -1);
	while (wait(NULL) > 0)
		;
}

static void scenario_execs(void)
{
	char left[32];

	frames(work, cam, 10);
	snprintf(left, sizeof(left), "%ld", number - 1);
	if (number > 1)
		execl(arguments[0], arguments[0], "execs", left, NULL);
}

static void scenario_daemon(void)
{
	if (daemon(1, 0))
		exit(93);
	closefrom(3);
	usleep(1500000);
	frames(work, cam, number);
}

static void scenario_closes(void)
{
	closefrom(3);
	tell("ready");
	await_enabled(1);
	frames(work, cam, number);
}

/* Emits for each of @number recorders in turn, and waits for each to go. */
static void scenario_serve(void)
{
	char name[32];

	for (long i = 0; i < number; i++) {
		frames(work, cam, 1000);
		snprintf(name, sizeof(name), "idle%ld", i);
		tell(name);
		await_enabled(1);
		frames(work, cam, 500);
		snprintf(name, sizeof(name), "emitted%ld", i);
		tell(name);
		await_enabled(0);
	}
	tell("finished");
}

static void scenario_loads(void)
{
	stagetrace_stage_t load = stagetrace_stage("test", "model", "LOAD", STAGETRACE_LOAD);
	int64_t now = monotonic_read();

	stagetrace_span(load, cam, 0, now - 250 * NS_PER_MS, now);
	frames(load, cam, 1);
	stagetrace_begin(load, cam, 5);
	frames(work, cam, 10);
	tell("ready");
	await_enabled(1);
	stagetrace_end(load, cam, 5);
	frames(load, cam, 1);
}

/* A frame every millisecond, for @number of them or until told to stop. */
static void scenario_steady(void)
{
	tell("ready");
	for (long i = 0; i < number && !told("stop"); i++) {
		stagetrace_begin(work, cam, i);
		usleep(1000);
		stagetrace_end(work, cam, i);
		if (i == 100)
			tell("running");
	}
}

/* Each frame stays open while the next eight pass. */
static void *flood_run(void *index)
{
	stagetrace_stream_t stream = stagetrace_stream_open((char[]){ 'a' + (long)index, '\0' });

	for (long i = 0; i < number + 8; i++) {
		if (i < number)
			stagetrace_begin(work, stream, i);
		if (i >= 8)
			stagetrace_end(work, stream, i - 8);
		if (i % 1000 == 0)
			usleep(1000);
	}
	stagetrace_stream_close(stream);
	return NULL;
}

static void scenario_flood(void)
{
	await_enabled(1);
	tell("ready");
	await("go");
	threads(4, flood_run);
	tell("flooded");
	await("stop");
}

static void scenario_scribbles(void)
{
	unsigned char *memory = (unsigned char *)stagetrace__region;
	size_t size = number % 2 ? offsetof(struct region, ring) : region_size(16);

	srandom(number);
	for (int round = 0; round < 10; round++) {
		frames(work, cam, 200);
		for (size_t i = 0; i < 1 + size / 500; i++)
			memory[random() % size] = random();
		usleep(5000);
	}
	memset(memory, 0xff, region_size(16));
	frames(stage("other"), stagetrace_stream_open("other"), 200);
	stagetrace_stream_close(cam);
}

static void scenario_keeps_errno(void)
{
	errno = EDOM;
	closefrom(3);
	for (int i = 0; i < 5; i++) {
		frames(stage("work"), stagetrace_stream_open("cam"), number);
		if (!stagetrace_enabled() || errno != EDOM)
			exit(94);
		usleep(100000);
	}
}

static const struct {
	const char *name;
	void (*run)(void);
} scenarios[] = {
	{ "frames", scenario_frames },
	{ "killed", scenario_killed },
	{ "delays", scenario_delays },
	{ "batches", scenario_batches },
	{ "reconnects", scenario_reconnects },
	{ "bad_calls", scenario_bad_calls },
	{ "sloppy_streams", scenario_sloppy_streams },
	{ "long_names", scenario_long_names },
	{ "many_stages", scenario_many_stages },
	{ "spans", scenario_spans },
	{ "churn", scenario_churn },
	{ "relay", scenario_relay },
	{ "signals", scenario_signals },
	{ "forks", scenario_forks },
	{ "execs", scenario_execs },
	{ "daemon", scenario_daemon },
	{ "closes", scenario_closes },
	{ "serve", scenario_serve },
	{ "loads", scenario_loads },
	{ "steady", scenario_steady },
	{ "flood", scenario_flood },
	{ "scribbles", scenario_scribbles },
	{ "keeps_errno", scenario_keeps_errno },
};

int main(int argc, char **argv)
{
	static char *padded[4];

	memcpy(padded, argv, MIN(argc, 4) * sizeof(*argv));
	arguments = padded;
	number = argc > 2 ? atol(argv[2]) : 0;
	/* A program that has made no call yet. */
	if (argc > 1 && !strcmp(argv[1], "late")) {
		tell("ready");
		await("go");
		frames(stage("work"), stagetrace_stream_open("cam"), number);
		return 0;
	}
	work = stage("work");
	cam = stagetrace_stream_open("cam");
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(scenarios); i++)
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	return 2;
}
