/* SPDX-License-Identifier: MIT */
/*
 * How the preloaded library hooks a function of another library. The rules for every hook:
 *
 * - It passes its arguments on and gives back the result and errno as they were.
 * - It takes no lock and allocates nothing, since it may run in a signal handler or an allocator.
 * - It may never come back from the call that it wraps: the thread may be cancelled, or an
 *   exception, a longjmp() or a switch of coroutines may leave it. So whatever it needs after the
 *   call is on its own stack, and what it has published before must be harmless if it stays.
 * - It may be called before this library's constructor.
 */
#ifndef HOOKS_PRELOAD_HOOK_H
#define HOOKS_PRELOAD_HOOK_H

#include <features.h>
#include <stdbool.h>
#include <stddef.h>

/* Only what the C library has is hooked, or a program's test for it would find the hook. */
#ifdef __GLIBC__
#define HOOK_GLIBC(major, minor) __GLIBC_PREREQ(major, minor)
#else
#define HOOK_GLIBC(major, minor) 0
#endif

/* On 32 bits, programs with a 64-bit time_t call functions of other names, since glibc 2.34. */
/*
 * They are hooked with any glibc, since this library may be built on an older one than it runs on.
 */
#define HOOK_TIME64 (HOOK_GLIBC(2, 0) && __SIZEOF_LONG__ == 4)

/* This library is loaded at the start, so there is always room for it in the static TLS block. */
#define HOOK_TLS __thread __attribute__((tls_model("initial-exec")))

/*
 * Define the exported function @name. In C it is hook_NAME, so that it clashes with no header's
 * declaration, and no header renames it as they do for 64-bit times and offsets.
 */
#define HOOK(type, name, ...)                                                                \
	__attribute__((visibility("default"))) type hook_##name(__VA_ARGS__) __asm__(#name); \
	type hook_##name(__VA_ARGS__)

struct hook_target {
	const char *name;
	void *function;
};

/*
 * The same for a function of the C library, in which NEXT(name) is the one that it stands in for.
 * They are all looked up at load, since that takes a lock of the loader's.
 */
#define LIBC_HOOK(type, name, ...)                                               \
	static struct hook_target target_##name = { #name, NULL };               \
	static struct hook_target *const entry_##name                            \
		__attribute__((used, section("hook_targets"))) = &target_##name; \
	HOOK(type, name, __VA_ARGS__)
#define NEXT(name) ((__typeof__(&hook_##name))hook_next(&target_##name))

void *hook_resolve(struct hook_target *target);

static inline void *hook_next(struct hook_target *target)
{
	return __atomic_load_n(&target->function, __ATOMIC_RELAXED) ?: hook_resolve(target);
}

/*
 * The definition of @name that the code at @caller would have reached without this library, also
 * if it was loaded with RTLD_LOCAL or there are several. NULL if there is none. That library stays
 * loaded from then on. It takes the loader's lock, so keep the result.
 */
void *hook_find(const char *name, const void *caller);

/* Whether anyone records this process. The first call makes its region; see sdk/producer.h. */
bool preload_reports(void);

#endif
