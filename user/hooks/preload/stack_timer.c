// SPDX-License-Identifier: MIT
/*
 * Sampling a program's stacks from inside, where perf events are forbidden. See uapi/stack_table.h.
 * Each thread has a timer, whose signal's handler copies the top of the stack. The program must
 * not be able to tell:
 *
 * - The timer counts only time in user mode. The kernel adds to that, and looks at the timer, in a
 *   tick that has interrupted user code. So the signal never finds a thread in a system call, and
 *   nothing fails with EINTR or comes back short.
 * - The signal is one that the C library keeps for itself. A program cannot catch it, block it or
 *   wait for it, and keeps SIGPROF and every other signal to itself.
 * - The handler runs on a stack of its own, so a thread's may be as small and as full as it likes.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/util.h"
#include "hooks/preload/codec_threads.h"
#include "hooks/preload/hook.h"
#include "sdk/counter.h"
#include "sdk/layout.h"
#include "uapi/stack_table.h"

#if STACKS_ARE_SUPPORTED

/*
 * glibc reserves this signal for setuid(), and musl for cancellation. Both libraries' handlers
 * ignore it when it comes from a timer.
 */
#define TIMER_SIGNAL 33
/* The kernel's number for the calling thread's CPUCLOCK_VIRT. */
#define THREAD_USER_CLOCK (-3)
#define KERNEL_SA_RESTORER 0x04000000
/* A handler of the program's that asks for an alternate stack, and has set none, runs here too. */
#define SIGNAL_STACK_SIZE (256 << 10)
#define HANDLER_ROOM 8192
/* The kernel maps nothing of its own accord this close to the top of the main thread's stack. */
#define MAIN_STACK_SIZE (64 << 20)
#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif
#define USUAL_SIGNAL_FRAME 4096

/* What the system calls take, which the C library's wrappers would refuse for this signal. */
struct kernel_action {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	unsigned long mask[8 / sizeof(long)];
};

struct kernel_event {
	union sigval value;
	int signal, notify, thread;
	char padding[52];
};

/* A new thread finds this at the start of its signal stack. */
struct thread_start {
	void *(*run)(void *);
	void *argument;
};

static struct stack_table *table;
static uint32_t period;
static pthread_key_t exit_key;
static void (*library_handler)(int, siginfo_t *, void *);

static HOOK_TLS struct {
	char *signal_stack; /* NULL in a thread that is not sampled */
	uintptr_t low, high; /* of its own stack */
	uint32_t pid, id;
	int timer;
	bool has_timer;
} self;

static void registers_copy(uint64_t *to, const mcontext_t *from)
{
#if defined(__x86_64__)
	to[STACK_PC] = from->gregs[REG_RIP];
	to[STACK_SP] = from->gregs[REG_RSP];
	to[STACK_FP] = from->gregs[REG_RBP];
#elif defined(__aarch64__)
	to[STACK_PC] = from->pc;
	to[STACK_SP] = from->sp;
	to[STACK_FP] = from->regs[29];
	to[STACK_LINK] = from->regs[30];
#else
	to[STACK_PC] = from->arm_pc;
	to[STACK_SP] = from->arm_sp;
	to[STACK_FP] = from->arm_fp;
	to[STACK_LINK] = from->arm_lr;
	to[STACK_THUMB_FP] = from->arm_r7;
#endif
}

/*
 * Of a stack that is not the thread's own, such as a coroutine's, only the first page is known to
 * be there, and not even that while the stack is empty. It goes word by word, since a sanitizer's
 * memcpy() would object to what it reads.
 */
static uint32_t stack_copy(unsigned long *to, uintptr_t sp)
{
	const volatile unsigned long *from = (const void *)sp;
	uintptr_t end = sp >= self.low && sp < self.high ? self.high : ((sp - 1) | 4095) + 1;
	size_t count = sp % sizeof(long) ? 0 : MIN(end - sp, STACK_COPY_SIZE) / sizeof(long);

	for (size_t i = 0; i < count; i++)
		to[i] = from[i];
	return count * sizeof(long);
}

static void sample_take(const ucontext_t *context, uint32_t periods)
{
	for (struct stack_slot *slot = table->slots; slot < table->slots + STACK_SLOTS; slot++) {
		uint32_t none = 0;

		if (load_relaxed(&slot->owner) ||
		    !__atomic_compare_exchange_n(&slot->owner, &none, self.pid, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		slot->thread = self.id;
		slot->periods = periods;
		slot->time = monotonic_read();
		registers_copy(slot->registers, &context->uc_mcontext);
		slot->size = stack_copy(slot->copy, slot->registers[STACK_SP]);
		store_release(&slot->is_full, 1);
		__atomic_fetch_add(&table->filled, 1, __ATOMIC_RELAXED);
		if (load_relaxed(&table->wakes))
			syscall(SYS_futex, &table->filled, FUTEX_WAKE, 1);
		return;
	}
	__atomic_fetch_add(&table->lost, periods, __ATOMIC_RELAXED);
}

static void timer_stop(void)
{
	if (self.has_timer)
		syscall(SYS_timer_delete, self.timer);
	self.has_timer = false;
}

static void timer_start(void)
{
	struct kernel_event event = { .signal = TIMER_SIGNAL, .notify = SIGEV_THREAD_ID };
	long times[4] = { period / NS_PER_S, period % NS_PER_S };

	if (self.has_timer)
		return;
	self.pid = getpid();
	self.id = event.thread = (int)syscall(SYS_gettid);
	/*
	 * The first period has a random length. A thread that lives for less than a period then
	 * still has a fair chance of being sampled.
	 */
	times[3] = 1 + (long)(monotonic_read() % period);
	self.has_timer = !syscall(SYS_timer_create, THREAD_USER_CLOCK, &event, &self.timer);
	if (self.has_timer)
		syscall(SYS_timer_settime, self.timer, 0, times, NULL);
}

static void signal_handle(int number, siginfo_t *info, void *context)
{
	void (*handler)(int, siginfo_t *, void *) = load_relaxed(&library_handler);
	uint32_t state = load_relaxed(&table->state);
	int saved_errno = errno;

	if (info->si_code != SI_TIMER && handler)
		handler(number, info, context);
	else if (info->si_code == SI_TIMER && state == STACK_TABLE_ON)
		sample_take(context, 1 + info->si_overrun);
	else if (info->si_code == SI_TIMER && state == STACK_TABLE_OVER)
		timer_stop();
	errno = saved_errno;
}

#ifdef __x86_64__
/* rt_sigreturn. On ARM, the kernel supplies it. */
void signal_return(void) __attribute__((visibility("hidden")));
__asm__(".pushsection .text\nsignal_return:\n\tmovq $15, %rax\n\tsyscall\n.popsection");
#endif

/*
 * The C library installs its own handler when it first needs the signal, which replaces ours. So
 * this is called again whenever a thread is made.
 */
static bool handler_install(void)
{
	struct kernel_action before, ours = { signal_handle, SA_SIGINFO | SA_RESTART | SA_ONSTACK };

	if (syscall(SYS_rt_sigaction, TIMER_SIGNAL, NULL, &before, sizeof(before.mask)))
		return false;
	if (before.handler == signal_handle)
		return true;
	if (before.flags & SA_SIGINFO && (uintptr_t)before.handler > (uintptr_t)SIG_IGN)
		store_release(&library_handler, before.handler);
	memset(ours.mask, 0xff, sizeof(ours.mask));
#ifdef __x86_64__
	ours.flags |= KERNEL_SA_RESTORER;
	ours.restorer = signal_return;
#endif
	return !syscall(SYS_rt_sigaction, TIMER_SIGNAL, &ours, NULL, sizeof(ours.mask));
}

/* With a page below it that catches an overflow. */
static char *signal_stack_map(void)
{
	char *guard = mmap(NULL, getpagesize() + SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

	if (guard == MAP_FAILED)
		return NULL;
	mprotect(guard, getpagesize(), PROT_NONE);
	return guard + getpagesize();
}

static void signal_stack_unmap(char *stack)
{
	munmap(stack - getpagesize(), getpagesize() + SIGNAL_STACK_SIZE);
}

/*
 * The thread uses our signal stack unless the program has set one. On that, our signal may come on
 * top of one of the program's, so a thread is not sampled while it has a small one.
 */
static void thread_resume(void)
{
	size_t frame = MAX(getauxval(AT_MINSIGSTKSZ), USUAL_SIGNAL_FRAME);
	stack_t stack, ours = { .ss_sp = self.signal_stack, .ss_size = SIGNAL_STACK_SIZE };

	if (syscall(SYS_sigaltstack, NULL, &stack))
		return;
	if (stack.ss_flags & SS_DISABLE ? !syscall(SYS_sigaltstack, &ours, NULL) :
					  stack.ss_size >= 2 * frame + HANDLER_ROOM)
		timer_start();
}

static void thread_end(void *signal_stack)
{
	int saved_errno = errno;
	stack_t stack;

	timer_stop();
	self.signal_stack = NULL;
	if (!syscall(SYS_sigaltstack, NULL, &stack) &&
	    (stack.ss_sp != signal_stack ||
	     !syscall(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL)))
		signal_stack_unmap(signal_stack);
	errno = saved_errno;
}

static void thread_begin(char *signal_stack)
{
	if (!handler_install() || pthread_setspecific(exit_key, signal_stack)) {
		signal_stack_unmap(signal_stack);
		return;
	}
	self.signal_stack = signal_stack;
	thread_resume();
}

static __attribute__((noinline)) void thread_prepare(char *signal_stack)
{
	int saved_errno = errno;
	pthread_attr_t attributes;
	size_t size = 0;
	void *low = NULL;

	if (!pthread_getattr_np(pthread_self(), &attributes)) {
		pthread_attr_getstack(&attributes, &low, &size);
		pthread_attr_destroy(&attributes);
	}
	self.low = (uintptr_t)low;
	self.high = self.low + size;
	thread_begin(signal_stack);
	errno = saved_errno;
}

static void *thread_run(void *signal_stack)
{
	struct thread_start start = *(struct thread_start *)signal_stack;

	thread_prepare(signal_stack);
	return start.run(start.argument);
}

LIBC_HOOK(int, pthread_create, void *thread, void *attributes, void *(*run)(void *), void *argument)
{
	int saved_errno = errno, result;
	char *stack = table && load_relaxed(&table->state) != STACK_TABLE_OVER ?
			      signal_stack_map() :
			      NULL;

	errno = saved_errno;
	if (stack)
		*(struct thread_start *)stack = (struct thread_start){ run, argument };
	result = NEXT(pthread_create)(thread, attributes, stack ? thread_run : run,
				      stack ?: argument);
	if (!result)
		codec_threads_note(thread, attributes);
	if (!stack)
		return result;
	saved_errno = errno;
	if (result)
		signal_stack_unmap(stack);
	handler_install();
	errno = saved_errno;
	return result;
}

/* To the program, our signal stack looks like none. */
LIBC_HOOK(int, sigaltstack, const stack_t *stack, stack_t *before)
{
	bool changes = stack && self.signal_stack && self.pid == (uint32_t)getpid();
	int result, saved_errno;

	if (changes)
		timer_stop();
	result = NEXT(sigaltstack)(stack, before);
	saved_errno = errno;
	if (!result && before && self.signal_stack && before->ss_sp == self.signal_stack)
		*before = (stack_t){ .ss_flags = SS_DISABLE };
	if (changes)
		thread_resume();
	errno = saved_errno;
	return result;
}

/* A child has none of its parent's timers. */
static void child_begin(void)
{
	int saved_errno = errno;

	self.has_timer = false;
	if (self.signal_stack)
		thread_resume();
	errno = saved_errno;
}

/*
 * The path is under /proc/PID/fd. If the recorder has gone and its pid is reused, it may name
 * another process's file, so the link's target is checked before it is opened.
 */
static struct stack_table *table_map(const char *path)
{
	static const char name[] = "/memfd:" STACK_TABLE_NAME;
	struct stack_table *mapped = MAP_FAILED;
	char target[sizeof(name) - 1];
	int fd;

	if (readlink(path, target, sizeof(target)) != sizeof(target) ||
	    memcmp(target, name, sizeof(target)) != 0)
		return NULL;
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (lseek(fd, 0, SEEK_END) == sizeof(*mapped))
		mapped = mmap(NULL, sizeof(*mapped), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (mapped == MAP_FAILED)
		return NULL;
	period = mapped->period;
	if (mapped->magic == STACK_TABLE_MAGIC && period && period <= NS_PER_S)
		return mapped;
	munmap(mapped, sizeof(*mapped));
	return NULL;
}

__attribute__((constructor)) static void stack_timer_setup(void)
{
	const char *path = secure_getenv(STACK_TABLE_VARIABLE);
	int saved_errno = errno;
	struct stack_table *mapped = path ? table_map(path) : NULL;
	char *stack = mapped ? signal_stack_map() : NULL;

	if (stack && !pthread_key_create(&exit_key, thread_end) &&
	    !pthread_atfork(NULL, NULL, child_begin)) {
		table = mapped;
		/* The program's file name is stored at the very top of the main thread's stack. */
		self.high = getauxval(AT_EXECFN);
		self.low = self.high - MIN(self.high, MAIN_STACK_SIZE);
		thread_begin(stack);
	}
	errno = saved_errno;
}

#endif
