// SPDX-License-Identifier: MIT
/*
 * side_effects MODE: what a program could notice of being sampled by timers. It prints what it saw.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define OWN_FUNCTION __attribute__((noinline, no_sanitize("address", "undefined")))
#define BUSY_NS 80000000
#define SMALL_STACK (128 << 10)
/* Enough for the loop, and far too little for a signal's frame. */
#define ROOM_LEFT 400

static volatile sig_atomic_t ticks, strays, was_on_stack;
static char own_signal_stack[1 << 16];

static long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static OWN_FUNCTION void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		;
}

static void *busy(void *unused)
{
	for (long start = cpu_time(); cpu_time() - start < BUSY_NS;)
		spin(1000000);
	return NULL;
}

static void thread_run(void *(*run)(void *), size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (pthread_attr_init(&attributes) ||
	    (stack_size && pthread_attr_setstacksize(&attributes, stack_size)) ||
	    pthread_create(&thread, &attributes, run, NULL) || pthread_join(thread, NULL))
		abort();
}

/* None of these calls is restarted after a handler. The reads spend long in the kernel. */
static void calls(void)
{
	static char buffer[1 << 20];
	FILE *zero = fopen("/dev/zero", "re");
	int events = epoll_create1(0), failures = 0;
	sigset_t none;

	sigemptyset(&none);
	for (long start = cpu_time(); cpu_time() - start < 2 * BUSY_NS;) {
		struct timespec moment = { 0, 1000 };

		errno = 0;
		spin(400000);
		failures += !!errno;
		failures += read(fileno(zero), buffer, sizeof(buffer)) != sizeof(buffer);
		failures += !!nanosleep(&moment, NULL) + !!ppoll(NULL, 0, &moment, &none);
		failures += !!epoll_wait(events, &(struct epoll_event){ 0 }, 1, 0);
	}
	printf("%d failures\n", failures);
}

static void tick(int number, siginfo_t *info, void *context)
{
	ticks++;
	strays += info->si_code == SI_TIMER;
}

static void signals(void)
{
	struct sigaction action = { .sa_sigaction = tick, .sa_flags = SA_SIGINFO }, before;
	struct itimerval timer = { { 0, 1000 }, { 0, 1000 } };
	int handlers = 0;
	sigset_t all;

	for (int number = 1; number <= SIGRTMAX; number++)
		handlers += !sigaction(number, &action, &before) && before.sa_flags & SA_SIGINFO;
	setitimer(ITIMER_PROF, &timer, NULL);
	while (!ticks)
		busy(NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ 0 }, NULL);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	thread_run(busy, 0);
	busy(NULL);
	printf("%d handlers, %d strays, pending %d\n", handlers, strays,
	       sigtimedwait(&all, NULL, &(struct timespec){ 0 }));
}

static OWN_FUNCTION void spin_at(const char *bottom)
{
	volatile char fill[(char *)__builtin_frame_address(0) - bottom - ROOM_LEFT];

	fill[0] = 0;
	spin(10000000 + fill[0]);
	fill[1] = 0;
}

static void *nearly_overflow(void *unused)
{
	pthread_attr_t attributes;
	void *bottom;
	size_t size;

	if (pthread_getattr_np(pthread_self(), &attributes) ||
	    pthread_attr_getstack(&attributes, &bottom, &size))
		abort();
	for (long start = cpu_time(); cpu_time() - start < BUSY_NS;)
		spin_at(bottom);
	return NULL;
}

static void coroutine(void)
{
	busy(NULL);
}

/* As a switch of stacks does for a moment, before anything is pushed. */
static OWN_FUNCTION void spin_on_empty(char *top)
{
#ifdef __x86_64__
	long rounds = 10000000;

	__asm__ volatile("xchg %0, %%rsp\n1: dec %1\njnz 1b\nxchg %0, %%rsp"
			 : "+r"(top), "+r"(rounds));
#endif
}

/* The coroutine's stack ends just below a page that cannot be read. */
static void stacks(void)
{
	char *memory = mmap(NULL, 2 * SMALL_STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t outer, inner;

	thread_run(nearly_overflow, SMALL_STACK);
	mprotect(memory, SMALL_STACK, PROT_READ | PROT_WRITE);
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = SMALL_STACK };
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	for (long start = cpu_time(); cpu_time() - start < BUSY_NS;)
		spin_on_empty(memory + SMALL_STACK);
	puts("came back");
}

static void note_stack(int number)
{
	was_on_stack = (size_t)((char *)__builtin_frame_address(0) - own_signal_stack) <
		       sizeof(own_signal_stack);
}

static void alternate(void)
{
	stack_t own = { .ss_sp = own_signal_stack, .ss_size = sizeof(own_signal_stack) }, seen;

	sigaltstack(&own, &seen);
	printf("at first %d %zu\n", seen.ss_flags, seen.ss_size);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = note_stack, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &seen);
	printf("handled on it %d, then %d\n", was_on_stack, seen.ss_sp == own_signal_stack);
	busy(NULL);
	sigaltstack(NULL, &seen);
	printf("at last %d\n", seen.ss_flags);
}

static void *work_for_ever(void *unused)
{
	for (;;) {
		spin(1000000);
		pthread_testcancel();
	}
	return NULL;
}

/* The C library uses the timers' signal itself, to change the user of every thread. */
static void library(void)
{
	pthread_t thread;
	void *result;
	int status;

	pthread_create(&thread, NULL, work_for_ever, NULL);
	printf("setuid %d\n", setuid(getuid()));
	busy(NULL);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	printf("cancelled %d\n", result == PTHREAD_CANCELED);
	fflush(stdout);
	if (!fork()) {
		busy(NULL);
		execlp("true", "true", NULL);
	}
	wait(&status);
	printf("child %d\n", status);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "calls"))
		calls();
	else if (!strcmp(argv[1], "signals"))
		signals();
	else if (!strcmp(argv[1], "stacks"))
		stacks();
	else if (!strcmp(argv[1], "alternate"))
		alternate();
	else
		library();
	/* A recorder that is held up finds the names only while the process is there. */
	sleep(1);
	return 0;
}
