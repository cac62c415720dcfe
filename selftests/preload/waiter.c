// SPDX-License-Identifier: MIT
/*
 * waiter SCENARIO: waits inside the stage "wait" for something that a thread named on standard
 * output brings about after a known time.
 */
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <stagetrace.h>

#define DELAY_US 150000
#define IS(name) (!strcmp(scenario, name))

static const char *scenario;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore, turn;
static int fds[2], word;

static int64_t clock_read(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void *wake_in_vain(void *unused)
{
	usleep(DELAY_US / 2);
	pthread_cond_broadcast(&condition);
	return NULL;
}

/* It signals the condition again, before the thread that was woken has got its mutex back. */
static void *echo(void *unused)
{
	pthread_cond_broadcast(&condition);
	return NULL;
}

static void *wake_with_echo(void *unused)
{
	pthread_t thread;

	printf("waker %ld\n", syscall(SYS_gettid));
	for (int round = 1; !sem_wait(&turn); round++) {
		usleep(DELAY_US / 10);
		pthread_mutex_lock(&mutex);
		word = round;
		pthread_cond_broadcast(&condition);
		pthread_create(&thread, NULL, echo, NULL);
		pthread_join(thread, NULL);
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

static void wait_with_echoes(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, wake_with_echo, NULL);
	pthread_mutex_lock(&mutex);
	for (int round = 1; round <= 20; round++) {
		sem_post(&turn);
		while (word != round)
			pthread_cond_wait(&condition, &mutex);
	}
	pthread_mutex_unlock(&mutex);
}

/* A lock like GLib's, which does not say who has it. */
static void bare_lock(int *lock)
{
	while (__atomic_exchange_n(lock, 2, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, lock, FUTEX_WAIT, 2, NULL);
}

/* The main thread and one other each take two locks, in opposite orders. */
static void *take_both(void *is_other)
{
	static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER,
					      PTHREAD_MUTEX_INITIALIZER };
	static int locks[2];

	if (is_other)
		printf("waker %ld\n", syscall(SYS_gettid));
	for (int step = 0; step < 2; step++) {
		int which = step ^ !!is_other;

		if (IS("bare_deadlock"))
			bare_lock(&locks[which]);
		else
			pthread_mutex_lock(&mutexes[which]);
		fflush(stdout);
		sem_post(is_other ? &turn : &semaphore);
		sem_wait(is_other ? &semaphore : &turn);
	}
	return NULL;
}

static void *wake(void *unused)
{
	if (IS("lock"))
		pthread_mutex_lock(&mutex);
	printf("waker %ld\n", syscall(SYS_gettid));
	fflush(stdout);
	sem_post(&turn);
	usleep(DELAY_US);
	if (!IS("lock"))
		pthread_mutex_lock(&mutex);
	__atomic_store_n(&word, 3, __ATOMIC_RELAXED);
	pthread_mutex_unlock(&mutex);
	pthread_cond_broadcast(&condition);
	sem_post(&semaphore);
	syscall(SYS_futex, &word, FUTEX_WAKE, 1);
	if (write(fds[1], "x", 1) != 1)
		abort();
	/* The recorder asks another process who wrote while that is alive. */
	usleep(IS("process") ? 4 * DELAY_US : 0);
	return NULL;
}

static void wait_once(void)
{
	char byte;

	if (IS("condition") || IS("vain")) {
		pthread_mutex_lock(&mutex);
		while (!word)
			pthread_cond_wait(&condition, &mutex);
		pthread_mutex_unlock(&mutex);
	} else if (IS("echo")) {
		wait_with_echoes();
	} else if (strstr(scenario, "deadlock")) {
		pthread_create(&(pthread_t){ 0 }, NULL, take_both, &word);
		take_both(NULL);
	} else if (IS("lock")) {
		pthread_mutex_lock(&mutex);
	} else if (IS("semaphore")) {
		sem_wait(&semaphore);
	} else if (IS("futex") || IS("futex_lock")) {
		syscall(SYS_futex, &word, FUTEX_WAIT, word, NULL);
	} else if (IS("poll")) {
		poll(&(struct pollfd){ fds[0], POLLIN, 0 }, 1, -1);
	} else if (read(fds[0], &byte, 1) != 1) {
		abort();
	}
}

static void *answer(void *unused)
{
	while (!sem_wait(&turn))
		sem_post(&semaphore);
	return NULL;
}

/* Each frame has a hundred short waits. */
static void flood(stagetrace_stage_t stage, stagetrace_stream_t stream)
{
	pthread_t thread;

	pthread_create(&thread, NULL, answer, NULL);
	for (int frame = 0; frame < 100; frame++) {
		stagetrace_begin(stage, stream, frame);
		for (int i = 0; i < 100; i++)
			usleep(30);
		sem_post(&turn);
		sem_wait(&semaphore);
		stagetrace_end(stage, stream, frame);
	}
}

static void *detect(void *unused)
{
	stagetrace_stage_t stage = stagetrace_stage("waiter", "detect", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("only");

	for (int frame = 0; !sem_wait(&turn); frame++) {
		stagetrace_begin(stage, stream, frame);
		usleep(DELAY_US / 3);
		stagetrace_end(stage, stream, frame);
		sem_post(&semaphore);
	}
	return NULL;
}

/* Each frame waits for the stage "detect" on another thread, until the program is killed. */
static _Noreturn void call(stagetrace_stage_t stage, stagetrace_stream_t stream)
{
	pthread_t thread;

	pthread_create(&thread, NULL, detect, NULL);
	for (int frame = 0;; frame++) {
		stagetrace_begin(stage, stream, frame);
		sem_post(&turn);
		sem_wait(&semaphore);
		stagetrace_end(stage, stream, frame);
	}
}

int main(int argc, char **argv)
{
	stagetrace_stage_t stage = stagetrace_stage("waiter", "wait", "PROCESS", 0);
	stagetrace_stream_t stream = stagetrace_stream_open("only");
	pthread_t thread;
	int64_t start;

	scenario = argc == 2 ? argv[1] : "";
	word = IS("futex_lock") ? 2 : 0;
	if (IS("socket") ? socketpair(AF_UNIX, SOCK_STREAM, 0, fds) : pipe(fds))
		return 1;
	sem_init(&semaphore, 0, 0);
	sem_init(&turn, 0, 0);
	if (IS("calls"))
		call(stage, stream);
	if (IS("flood")) {
		flood(stage, stream);
		return 0;
	}
	/* Until the recorder has come. */
	while (!IS("hang") && !IS("deadlock") && !stagetrace_enabled())
		usleep(1000);
	usleep(DELAY_US);
	if (IS("process")) {
		if (!fork())
			_exit(wake(NULL) != NULL);
		close(fds[1]);
	} else if (!IS("hang") && !IS("stdio") && !IS("compute") && !IS("echo") &&
		   !strstr(scenario, "deadlock")) {
		pthread_create(&thread, NULL, wake, NULL);
		sem_wait(&turn);
	}
	if (IS("vain"))
		pthread_create(&thread, NULL, wake_in_vain, NULL);
	start = clock_read(CLOCK_MONOTONIC);
	stagetrace_begin(stage, stream, 0);
	if (IS("stdio"))
		fgetc(fdopen(fds[0], "r"));
	else if (IS("compute"))
		while (clock_read(CLOCK_THREAD_CPUTIME_ID) < 200000000)
			;
	else
		wait_once();
	stagetrace_end(stage, stream, 0);
	printf("waited %lld\n", (long long)(clock_read(CLOCK_MONOTONIC) - start) / 1000);
	usleep(IS("compute") ? 5 * DELAY_US : DELAY_US);
	return 0;
}
