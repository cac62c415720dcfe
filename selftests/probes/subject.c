// SPDX-License-Identifier: MIT
/* subject SCENARIO [NUMBER]: a program with known delays, for the tests to probe. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "stagetrace.h"
#include "vendor.h"

/* So that the compiler neither inlines nor clones it, nor leaves out its arguments. */
#if __has_attribute(noipa)
#define PROBED __attribute__((noipa)) static
#else
#define PROBED __attribute__((optnone, noinline)) static
#endif

__attribute__((section(".probes"))) volatile unsigned short shop_start_semaphore,
	shop_done_semaphore;

static const struct vendor_camera cameras[] = { { "north", "door" }, { "south", "yard" } };
static volatile long sink;
static volatile sig_atomic_t stopped;
static int count;

PROBED void step(long frame, int camera, const struct vendor_job *job, const char *name)
{
	usleep(2000 + 4000 * camera);
	sink = frame;
}

PROBED void many(int a, int b, int c, int d, int e, int f, int g, int h, int camera)
{
	sink = camera;
}

PROBED void descend(long frame, int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1)
		descend(frame, depth - 1);
	else
		usleep(2000);
	sink = depth;
}

PROBED void quick(long frame)
{
	sink = frame;
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* 20 ms of this thread's own CPU time. */
PROBED void spin(void)
{
	double until = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.02;

	while (seconds(CLOCK_THREAD_CPUTIME_ID) < until)
		for (int i = 0; i < 20000; i++)
			sink = i;
}

static void scenario_steps(void)
{
	for (int i = 0; i < count; i++) {
		struct vendor_job job = { i, i % 2, -1, &cameras[i % 2] };

		step(i, i % 2, &job, cameras[i % 2].name);
		many(0, 0, 0, 0, 0, 0, 0, 0, -1 - i % 2);
	}
}

static void *steps_run(void *unused)
{
	scenario_steps();
	return NULL;
}

static void scenario_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, steps_run, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void *slow_step_run(void *unused)
{
	step(1, 50, NULL, NULL);
	stopped = 1;
	return NULL;
}

/* One call of 202 ms, and calls of 2 ms on the same frame meanwhile. */
static void scenario_rivals(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, slow_step_run, NULL);
	while (!stopped)
		step(1, 0, NULL, NULL);
	pthread_join(thread, NULL);
}

static void scenario_recursion(void)
{
	for (int i = 0; i < count; i++)
		descend(i, 100);
}

static void scenario_vendor(void)
{
	for (int i = 0; i < count; i++)
		vendor_run(i);
}

static void scenario_wrapper(void)
{
	for (int i = 0; i < count; i++)
		sink = vendor_wrapper(10000);
}

/* Frames of camera 1 take 10 ms, and every tenth of those never comes back. */
static void *device_run(void *pipe)
{
	struct vendor_job job;

	while (read(*(int *)pipe, &job, sizeof(job)) == sizeof(job)) {
		usleep(job.camera ? 10000 : 0);
		if (job.frame % 20 != 1)
			vendor_done(&job);
	}
	return NULL;
}

static void scenario_async(void)
{
	pthread_t device;
	int fds[2];

	if (pipe(fds) || pthread_create(&device, NULL, device_run, &fds[0]))
		exit(1);
	for (int i = 0; i < count; i++) {
		struct vendor_job job = { i, i % 2, -1, &cameras[i % 2] };

		vendor_submit(job.camera, job.frame);
		sink = write(fds[1], &job, sizeof(job));
		usleep(job.camera ? 11000 : 500);
	}
	close(fds[1]);
	pthread_join(device, NULL);
}

/* The probes are passed only while their semaphores are up. Two sites end a frame. */
static void scenario_usdt(void)
{
	static struct vendor_job job;

	for (int i = 0; i < count; i++) {
		const struct vendor_job *volatile where = &job;

		job = (struct vendor_job){ i, -7, -1, &cameras[i % 2] };
		if (shop_start_semaphore)
			STAP_PROBE3(shop, start, (long)i, where->camera, where);
		usleep(3000);
		if (shop_done_semaphore && i % 2)
			STAP_PROBE3(shop, done, where->frame, -7, where);
		else if (shop_done_semaphore)
			STAP_PROBE3(shop, done, (long)i, where->camera, where);
	}
}

static void scenario_dlopen(void)
{
	void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
	int (*run)(int64_t) = plugin ? (int (*)(int64_t))dlsym(plugin, "vendor_run") : NULL;

	if (!run)
		exit(1);
	usleep(getenv("HURRY") ? 0 : 500000);
	for (int i = 0; i < count; i++)
		run(i);
}

static void scenario_fork(void)
{
	for (int i = 0; i < 2; i++) {
		if (!fork()) {
			usleep(getenv("HURRY") ? 0 : 500000);
			scenario_steps();
			_exit(0);
		}
	}
	scenario_steps();
	while (wait(NULL) > 0)
		;
}

static void scenario_patient(void)
{
	usleep(500000);
	scenario_steps();
}

static void stop(int number)
{
	stopped = 1;
}

/* Until SIGTERM. With a count, as fast as it can go. */
static void scenario_service(void)
{
	signal(SIGTERM, stop);
	puts("ready");
	fflush(stdout);
	for (long i = 0; !stopped; i++) {
		quick(i);
		if (!count)
			vendor_run(i);
	}
}

/* Makes the file "waiting", and waits for the file "gate". */
static void gate_await(void)
{
	fclose(fopen("waiting", "w"));
	while (access("gate", F_OK))
		usleep(1000);
}

/* Makes the file "flooded" when it has done. */
static void scenario_flood(void)
{
	if (getenv("GATE"))
		gate_await();
	for (int i = 0; i < count; i++)
		quick(i);
	fclose(fopen("flooded", "w"));
}

/* Floods until its probe has been taken out, and makes the file "probed" once that is back. */
static void scenario_outage(void)
{
	const volatile int *code = (const volatile int *)quick;
	int unprobed = *code;

	gate_await();
	for (int i = 0; *code != unprobed; i++)
		quick(i);
	while (*code == unprobed)
		usleep(1000);
	fclose(fopen("probed", "w"));
	pause();
}

/* One call into each of libplugin.so.1 to libplugin.so.COUNT. */
static void scenario_plugins(void)
{
	void *plugins[64] = { 0 };
	char path[32];

	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "./libplugin.so.%d", i + 1);
		plugins[i] = dlopen(path, RTLD_NOW);
	}
	gate_await();
	for (int i = 0; i < count; i++)
		((int (*)(int64_t))dlsym(plugins[i], "vendor_run"))(i);
}

static void *hog_run(void *unused)
{
	while (!stopped)
		sink++;
	return NULL;
}

static void stage_run(const char *name, void (*work)(void))
{
	stagetrace_stage_t stage = stagetrace_stage(name, name, "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("door");

	for (int i = 0; i < count; i++) {
		stagetrace_begin(stage, stream, i);
		work();
		stagetrace_end(stage, stream, i);
	}
}

static void nap(void)
{
	usleep(20000);
}

static void *spinner_run(void *unused)
{
	stage_run("spins", spin);
	return NULL;
}

static void *sleeper_run(void *unused)
{
	stage_run("sleeps", nap);
	return NULL;
}

/* Three stages of the library: one spins, one sleeps, and one shares its CPU with two hogs. */
static void scenario_scheduler(void)
{
	pthread_t thread, hogs[2];
	cpu_set_t cpu;

	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, i ? sleeper_run : spinner_run, NULL);
		pthread_join(thread, NULL);
	}
	CPU_ZERO(&cpu);
	CPU_SET(sched_getcpu(), &cpu);
	sched_setaffinity(0, sizeof(cpu), &cpu);
	for (int i = 0; i < 2; i++)
		pthread_create(&hogs[i], NULL, hog_run, NULL);
	stage_run("shares", spin);
	stopped = 1;
	for (int i = 0; i < 2; i++)
		pthread_join(hogs[i], NULL);
}

static void vendor_call(void)
{
	vendor_run(0);
}

static void scenario_mixed(void)
{
	stage_run("outer", vendor_call);
}

static void *relay_run(void *unused)
{
	static int left = 2;
	pthread_t thread;

	usleep(300000);
	scenario_steps();
	if (getenv("PLUGIN"))
		scenario_dlopen();
	if (--left)
		pthread_create(&thread, NULL, relay_run, NULL);
	return NULL;
}

/*
 * The main thread ends at once. One thread takes the steps, and ends when it has started another.
 */
static void scenario_relay(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, relay_run, NULL);
	pthread_exit(NULL);
}

static void *service_run(void *unused)
{
	scenario_service();
	return NULL;
}

static void scenario_headless(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, service_run, NULL);
	pthread_exit(NULL);
}

/* A call every 10 ms, and after the first ten, @count calls at once. */
static void scenario_burst(void)
{
	for (int i = 0; i < 200; i++) {
		for (int j = 0; i == 10 && j < count; j++)
			quick(j);
		quick(i);
		usleep(10000);
	}
}

static const struct {
	const char *name;
	void (*play)(void);
} scenarios[] = {
	{ "steps", scenario_steps },	     { "threads", scenario_threads },
	{ "recursion", scenario_recursion }, { "vendor", scenario_vendor },
	{ "wrapper", scenario_wrapper },     { "async", scenario_async },
	{ "usdt", scenario_usdt },	     { "dlopen", scenario_dlopen },
	{ "fork", scenario_fork },	     { "patient", scenario_patient },
	{ "service", scenario_service },     { "flood", scenario_flood },
	{ "scheduler", scenario_scheduler }, { "mixed", scenario_mixed },
	{ "rivals", scenario_rivals },	     { "relay", scenario_relay },
	{ "headless", scenario_headless },   { "burst", scenario_burst },
	{ "outage", scenario_outage },	     { "plugins", scenario_plugins },
};

int main(int argc, char **argv)
{
	count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].play();
			puts("done");
			return 0;
		}
	}
	return 2;
}
