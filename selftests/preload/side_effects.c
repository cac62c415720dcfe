// SPDX-License-Identifier: MIT
/*
 * side_effects SCENARIO: does something that a hook could get wrong, and prints what came of it.
 * The output is the same with and without the hooks.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <stagetrace.h>

#define UNTOUCHED 1234
#define SHOW(call)                                              \
	do {                                                    \
		long result_;                                   \
                                                                \
		errno = UNTOUCHED;                              \
		result_ = (call);                               \
		printf("%s: %ld, %d\n", #call, result_, errno); \
	} while (0)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int fds[2];
static sem_t semaphore;

static struct timespec *soon(void)
{
	static struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_sec += (time.tv_nsec + 3000000) / 1000000000;
	time.tv_nsec = (time.tv_nsec + 3000000) % 1000000000;
	return &time;
}

static void *write_later(void *unused)
{
	usleep(5000);
	return (void *)write(fds[1], "x", 1);
}

static void *die_holding(void *robust)
{
	pthread_mutex_lock(robust);
	sem_post(&semaphore);
	usleep(5000);
	return NULL;
}

static void results(void)
{
	pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, robust;
	struct pollfd entry = { fds[0], POLLIN, 0 }, *volatile nowhere = (void *)8;
	pthread_mutexattr_t attributes;
	pthread_t thread;
	int word = 0;

	dlopen("/no/such/library.so", RTLD_NOW);
	SHOW(read(-1, &word, 1));
	SHOW(poll(&entry, 1, 3));
	SHOW(poll(nowhere, 1, 3));
	SHOW(ioctl(fds[0], TCGETS, &word));
	SHOW(usleep(3000));
	SHOW(sem_timedwait(&semaphore, soon()));
	SHOW(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){ 0, 3000000 }));
	SHOW(syscall(SYS_futex, NULL, FUTEX_WAIT, 0, NULL));
	SHOW(pthread_mutex_lock(&checked));
	SHOW(pthread_mutex_lock(&checked));
	SHOW(pthread_cond_timedwait(&condition, &checked, soon()));
	pthread_create(&thread, NULL, write_later, NULL);
	SHOW(read(fds[0], &word, 4));
	SHOW(pthread_join(thread, NULL));
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	pthread_create(&thread, NULL, die_holding, &robust);
	SHOW(sem_wait(&semaphore));
	SHOW(pthread_mutex_lock(&robust));
	puts(dlerror());
}

static void unlock(void *how)
{
	printf("%s cleaned up: %d\n", (char *)how, pthread_mutex_unlock(&mutex));
}

static void *wait_for_ever(void *how)
{
	char byte;

	pthread_mutex_lock(&mutex);
	pthread_cleanup_push(unlock, how);
	if (!strcmp(how, "condition"))
		pthread_cond_wait(&condition, &mutex);
	else if (!strcmp(how, "semaphore"))
		sem_wait(&semaphore);
	else if (!strcmp(how, "read"))
		SHOW(read(fds[0], &byte, 1));
	else
		poll(NULL, 0, -1);
	pthread_cleanup_pop(0);
	return NULL;
}

/* Locking is no cancellation point, and a hook must not make it one. */
static void *lock_while_cancelled(void *unused)
{
	pthread_cancel(pthread_self());
	pthread_mutex_lock(&mutex);
	pthread_cond_signal(&condition);
	sem_post(&semaphore);
	pthread_mutex_unlock(&mutex);
	return "returned";
}

static void cancel(void)
{
	char *const ways[] = { "condition", "semaphore", "read", "poll" };
	pthread_t thread;
	void *value;

	for (int i = 0; i < 4; i++) {
		pthread_create(&thread, NULL, wait_for_ever, ways[i]);
		usleep(5000);
		pthread_cancel(thread);
		pthread_join(thread, &value);
		printf("cancelled: %d\n", value == PTHREAD_CANCELED);
	}
	pthread_mutex_lock(&mutex);
	pthread_create(&thread, NULL, lock_while_cancelled, NULL);
	usleep(5000);
	pthread_mutex_unlock(&mutex);
	pthread_join(thread, &value);
	puts(value == PTHREAD_CANCELED ? "cancelled" : value);
}

static void alarm_every(long microseconds, void (*handler)(int))
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, microseconds }, { 0, microseconds } },
		  NULL);
}

static void wait_in_handler(int number)
{
	poll(NULL, 0, 0);
	sem_post(&semaphore);
}

static void signals(void)
{
	char byte;
	int woken = 0;

	alarm_every(200, wait_in_handler);
	SHOW(read(fds[0], &byte, 1));
	while (woken < 500)
		woken += !sem_wait(&semaphore);
	alarm_every(0, SIG_IGN);
	printf("woken %d times\n", woken);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
	alarm_every(0, SIG_IGN);
	siglongjmp(escape, 1);
}

static void jumps(void)
{
	static int count;
	char byte;

	sigsetjmp(escape, 1);
	if (count++ < 20) {
		alarm_every(1000, jump_out);
		SHOW(read(fds[0], &byte, 1));
	}
	results();
}

static ucontext_t contexts[2];
static int running;

static void switch_over(int number)
{
	running = !running;
	swapcontext(&contexts[!running], &contexts[running]);
}

static void sleeper(void)
{
	for (;;)
		usleep(100000);
}

/* Each is switched away from in the middle of a hook, and comes back to it. */
static void coroutines(void)
{
	static char stack[1 << 18];
	int interrupted = 0;

	getcontext(&contexts[1]);
	contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&contexts[1], sleeper, 0);
	alarm_every(1000, switch_over);
	while (interrupted < 20)
		interrupted += poll(NULL, 0, 10000) < 0 && errno == EINTR;
	alarm_every(0, SIG_IGN);
	printf("interrupted %d times\n", interrupted);
}

static void *contend(void *unused)
{
	for (;;) {
		pthread_mutex_lock(&mutex);
		usleep(50);
		pthread_mutex_unlock(&mutex);
	}
	return NULL;
}

static pid_t forked = -1;

static void fork_in_handler(int number)
{
	alarm_every(0, SIG_IGN);
	forked = fork();
}

static void forks(void)
{
	int failures = 0, status;
	pthread_t thread;

	alarm_every(2000, fork_in_handler);
	while (forked < 0)
		usleep(100000);
	if (!forked)
		_exit(usleep(3000));
	failures += wait(&status) < 0 || status;
	for (int i = 0; i < 3; i++)
		pthread_create(&thread, NULL, contend, NULL);
	for (int i = 0; i < 20; i++) {
		if (!fork()) {
			usleep(100);
			execlp("true", "true", NULL);
			_exit(1);
		}
		failures += wait(&status) < 0 || status;
	}
	printf("%d failures\n", failures);
}

#if defined(__x86_64__) && defined(__GLIBC__)
int old_init(pthread_cond_t *condition, void *attributes);
int old_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, struct timespec *until);
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_wait, pthread_cond_timedwait@GLIBC_2.2.5");

/* The old condition is one pointer, and the new functions would write past it. */
static void versions(void)
{
	union {
		pthread_cond_t condition;
		unsigned char bytes[sizeof(pthread_cond_t)];
	} old = { 0 };

	old_init(&old.condition, NULL);
	pthread_mutex_lock(&mutex);
	SHOW(old_wait(&old.condition, &mutex, soon()));
	for (size_t i = sizeof(void *); i < sizeof(old); i++)
		printf("%02x", old.bytes[i]);
	printf("\n");
	SHOW(pthread_cond_timedwait(&condition, &mutex, soon()));
}
#else
#define versions results
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenarios[] = { { "results", results },  { "cancel", cancel },
			  { "signals", signals },  { "coroutines", coroutines },
			  { "jumps", jumps },	   { "forks", forks },
			  { "versions", versions } };

	/*
	 * With a region, it gets a wait table, which the recorder needs a moment to find. No hook
	 * sees this sleep, so any wait in the trace is the scenario's.
	 */
	stagetrace_stream_open("unused");
	syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 100000000 }, NULL);
	if (argc != 2 || pipe(fds) || sem_init(&semaphore, 0, 0))
		return 2;
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (!strcmp(argv[1], scenarios[i].name))
			scenarios[i].play();
	return 0;
}
