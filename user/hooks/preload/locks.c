// SPDX-License-Identifier: MIT
/* Waits for another thread: conditions, locks, semaphores, futexes and joins. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/table.h"
#include "hooks/preload/lookup.h"
#include "hooks/preload/wait.h"
#include "sdk/layout.h"

#define CALL_SITES 256

static uintptr_t python_start, python_size;

/*
 * The GIL's condition variable lies inside _PyRuntime, so a wait on an address there is for the
 * GIL.
 */
void locks_find_python(void)
{
	struct symbol runtime;

	if (load_relaxed(&python_size))
		return;
	runtime = lookup_symbol("_PyRuntime", true);
	store_relaxed(&python_start, (uintptr_t)runtime.address);
	store_relaxed(&python_size, runtime.size);
}

static enum wait_reason condition_reason(const void *condition)
{
	return (uintptr_t)condition - load_relaxed(&python_start) < load_relaxed(&python_size) ?
		       WAIT_GIL :
		       WAIT_CONDITION;
}

#define CONDITION_HOOK(name, ...)                                                          \
	WAIT_HOOK(name, (.reason = condition_reason(object), .object = (uintptr_t)object), \
		  result == ETIMEDOUT, __VA_ARGS__)
#define SEMAPHORE_HOOK(name, ...)                                                \
	WAIT_HOOK(name, (.reason = WAIT_SEMAPHORE, .object = (uintptr_t)object), \
		  result &&errno == ETIMEDOUT, __VA_ARGS__)

CONDITION_HOOK(pthread_cond_wait, (object, mutex), void *object, void *mutex)
CONDITION_HOOK(pthread_cond_timedwait, (object, mutex, until), void *object, void *mutex,
	       void *until)
SEMAPHORE_HOOK(sem_wait, (object), void *object)
SEMAPHORE_HOOK(sem_timedwait, (object, until), void *object, void *until)

#if HOOK_GLIBC(2, 30)
CONDITION_HOOK(pthread_cond_clockwait, (object, mutex, clock, until), void *object, void *mutex,
	       int clock, void *until)
SEMAPHORE_HOOK(sem_clockwait, (object, clock, until), void *object, int clock, void *until)
#endif

#if HOOK_TIME64
CONDITION_HOOK(__pthread_cond_timedwait64, (object, mutex, until), void *object, void *mutex,
	       void *until)
CONDITION_HOOK(__pthread_cond_clockwait64, (object, mutex, clock, until), void *object, void *mutex,
	       int clock, void *until)
SEMAPHORE_HOOK(__sem_timedwait64, (object, until), void *object, void *until)
SEMAPHORE_HOOK(__sem_clockwait64, (object, clock, until), void *object, int clock, void *until)
#endif

#define WAKE_HOOK(name, wakes_all)                          \
	LIBC_HOOK(int, name, void *object)                  \
	{                                                   \
		if (waits_are_recorded())                   \
			wait_note_waker(object, wakes_all); \
		return NEXT(name)(object);                  \
	}

WAKE_HOOK(pthread_cond_signal, false)
WAKE_HOOK(pthread_cond_broadcast, true)
WAKE_HOOK(sem_post, false)

static __attribute__((noinline)) int lock_wait(int (*lock)(void *), void *object, uint32_t holder)
{
	struct wait wait = { .reason = WAIT_LOCK, .waker = holder };
	bool timed = wait_begin(&wait);
	int result = lock(object);

	if (timed)
		wait_end(&wait);
	return result;
}

/*
 * Only a mutex that is already held is timed. Reading its word is cheaper than reading the clock,
 * and unlike a trylock it changes nothing.
 */
LIBC_HOOK(int, pthread_mutex_lock, void *object)
{
	pthread_mutex_t *mutex = object;

#ifdef __GLIBC__
	if (waits_are_recorded() && load_relaxed(&mutex->__data.__lock))
		return lock_wait(NEXT(pthread_mutex_lock), mutex,
				 load_relaxed(&mutex->__data.__owner));
#else
	if (waits_are_recorded() && load_relaxed(&mutex->__u.__vi[1]))
		return lock_wait(NEXT(pthread_mutex_lock), mutex, 0);
#endif
	return NEXT(pthread_mutex_lock)(mutex);
}

static uint32_t rwlock_writer(pthread_rwlock_t *lock)
{
#ifdef __GLIBC__
	return load_relaxed(&lock->__data.__cur_writer);
#else
	return 0;
#endif
}

LIBC_HOOK(int, pthread_rwlock_rdlock, void *lock)
{
	if (waits_are_recorded() && rwlock_writer(lock))
		return lock_wait(NEXT(pthread_rwlock_rdlock), lock, rwlock_writer(lock));
	return NEXT(pthread_rwlock_rdlock)(lock);
}

LIBC_HOOK(int, pthread_rwlock_wrlock, void *lock)
{
	if (waits_are_recorded())
		return lock_wait(NEXT(pthread_rwlock_wrlock), lock, rwlock_writer(lock));
	return NEXT(pthread_rwlock_wrlock)(lock);
}

LIBC_HOOK(int, pthread_join, pthread_t thread, void **value)
{
	struct wait wait = { .reason = WAIT_EXIT };
	clockid_t clock;
	int result;

	/* The id of a thread's CPU clock encodes its tid, which a pthread_t does not reveal. */
	if (waits_are_recorded() && !pthread_getcpuclockid(thread, &clock))
		wait.waker = ~clock >> 3;
	if (!wait_begin(&wait))
		return NEXT(pthread_join)(thread, value);
	result = NEXT(pthread_join)(thread, value);
	wait_end(&wait);
	return result;
}

/*
 * Tells a lock from a condition by the value that the futex is expected to have. A lock always
 * waits with FUTEX_CONTENDED. A condition waits with the value of a counter, which is seldom that.
 * So the code at @caller is taken for a lock until it waits with any other value.
 */
static enum wait_reason futex_reason(const void *caller, uint32_t expected)
{
	static const void *conditions[CALL_SITES];
	const void **site = &conditions[hash_u64((uintptr_t)caller) % CALL_SITES];

	if (load_relaxed(site) == caller)
		return WAIT_CONDITION;
	if (expected == FUTEX_CONTENDED)
		return WAIT_LOCK;
	store_relaxed(site, caller);
	return WAIT_CONDITION;
}

static long futex_call(const void *caller, long number, const long arguments[6]);

static bool is_futex(long number)
{
#ifdef SYS_futex_time64
	if (number == SYS_futex_time64)
		return true;
#endif
	return number == SYS_futex;
}

/*
 * GLib, GStreamer's clock, libstdc++ and Rust all reach the futex through this. A hook here runs
 * only on their slow paths, also sees the locking inside each library, and needs none of their
 * symbols.
 */
LIBC_HOOK(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
	if (!is_futex(number) || !waits_are_recorded())
		return NEXT(syscall)(number, a, b, c, d, e, f);
	return futex_call(__builtin_return_address(0), number, (long[]){ a, b, c, d, e, f });
}

static long futex_call(const void *caller, long number, const long arguments[6])
{
	int command = (int)arguments[1] & FUTEX_CMD_MASK;
	struct wait wait = { .object = arguments[0] };
	bool timed = false;
	long result;

	if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
		wait.reason = futex_reason(caller, arguments[2]);
		timed = wait_begin(&wait);
	} else if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
		wait_note_waker((const void *)arguments[0],
				command == FUTEX_WAKE && (int)arguments[2] == INT_MAX);
	}
	result = NEXT(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
			       arguments[4], arguments[5]);
	if (timed) {
		wait.flags |= result < 0 && errno == ETIMEDOUT ? WAIT_TIMED_OUT : 0;
		wait_end(&wait);
	}
	return result;
}
