/* SPDX-License-Identifier: MIT */
/* What the hooks of all calls that wait have in common. None of it changes errno. */
#ifndef HOOKS_PRELOAD_WAIT_H
#define HOOKS_PRELOAD_WAIT_H

#include <stdbool.h>

#include "hooks/preload/hook.h"
#include "uapi/wait_table.h"

#pragma GCC visibility push(hidden)

struct wait {
	uint8_t reason;
	uint8_t flags;
	uintptr_t object; /* the address that is waited on, or with @inspect a descriptor */
	uint32_t waker; /* if it is known at the start, as a lock's holder is */
	uint32_t peer;
	/* Fills in the rest of a descriptor's wait. False if the call cannot have waited. */
	bool (*inspect)(struct wait *wait);

	uint32_t thread;
	int64_t since;
};

/* NULL until the process has something to report. From then on it stays mapped at one address. */
extern struct wait_table *wait_table;

static inline bool waits_are_recorded(void)
{
	const struct wait_table *table = __atomic_load_n(&wait_table, __ATOMIC_ACQUIRE);

	return table && __atomic_load_n(&table->lease, __ATOMIC_RELAXED);
}

bool wait_start(struct wait *wait);

static inline bool wait_begin(struct wait *wait)
{
	return waits_are_recorded() && wait_start(wait);
}

void wait_end(struct wait *wait);

#define WAIT_MEMBERS(...) __VA_ARGS__

/*
 * The hook of a call that waits. @members, in brackets, set up its struct wait, @timed_out is an
 * expression of its result, and @arguments, in brackets, name the parameters that follow.
 */
#define WAIT_HOOK(name, members, timed_out, arguments, ...)     \
	LIBC_HOOK(int, name, __VA_ARGS__)                       \
	{                                                       \
		struct wait wait = { WAIT_MEMBERS members };    \
		int result;                                     \
                                                                \
		if (!wait_begin(&wait))                         \
			return NEXT(name) arguments;            \
		result = NEXT(name) arguments;                  \
		wait.flags |= (timed_out) ? WAIT_TIMED_OUT : 0; \
		wait_end(&wait);                                \
		return result;                                  \
	}

/* This thread is about to wake one of the threads that wait for @object, or all. */
void wait_note_waker(const void *object, bool wakes_all);

/*
 * Until wait_scope_leave(), this thread's waits are reported as being for @reason. @outer is on the
 * caller's stack, and the scope applies only to waits that are deeper on that stack. So it does no
 * harm if an exception skips wait_scope_leave().
 */
struct wait_scope {
	const struct wait_scope *at;
	uint8_t reason;
};

void wait_scope_enter(struct wait_scope *outer, enum wait_reason reason);
void wait_scope_leave(const struct wait_scope *outer);

/* In the child of a fork. */
void wait_forget_thread(void);

/* These look for their libraries, which may have been loaded since the last time. */
void locks_find_python(void);
void gstreamer_find(const void *caller);

#pragma GCC visibility pop

#endif
