/* SPDX-License-Identifier: MIT */
/*
 * A spin lock for what happens only as a library or a model is loaded. It holds a pid, so that the
 * child of a fork does not inherit it locked.
 */
#ifndef HOOKS_PRELOAD_PID_LOCK_H
#define HOOKS_PRELOAD_PID_LOCK_H

#include <sched.h>
#include <unistd.h>

static inline void pid_lock(pid_t *holder)
{
	while (__atomic_exchange_n(holder, getpid(), __ATOMIC_ACQUIRE) == getpid())
		sched_yield();
}

static inline void pid_unlock(pid_t *holder)
{
	__atomic_store_n(holder, 0, __ATOMIC_RELEASE);
}

#endif
