/* SPDX-License-Identifier: MIT */
/* The two clocks that stamp records: the raw cycle counter, and CLOCK_MONOTONIC. */
#ifndef SDK_COUNTER_H
#define SDK_COUNTER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <time.h>

/*
 * COUNTER_CLOCKSOURCE is the kernel's name for the counter. Only while the kernel keeps time by it
 * is it known to be steady, and the same on every CPU.
 *
 * COUNTER_TYPE keeps a 32-bit or emulated program from using a counter that its recorder lacks.
 *
 * COUNTER_PRESENT means that every CPU of the architecture has it. With COUNTER_OPTIONAL only some
 * do, and reading it on the others raises SIGILL: see counter_is_readable().
 *
 * A read may run ahead of the loads before it, and so ahead of an event that this thread has
 * already seen another one cause. counter_fence() before the read prevents that.
 */
#if defined(__x86_64__)
#define COUNTER_TYPE 1
#define COUNTER_CLOCKSOURCE "tsc"

static inline int64_t counter_read(void)
{
	return (int64_t)__builtin_ia32_rdtsc();
}

static inline void counter_fence(void)
{
	__asm__ volatile("lfence" ::: "memory");
}
#elif defined(__aarch64__)
#define COUNTER_TYPE 2
#define COUNTER_CLOCKSOURCE "arch_sys_counter"

static inline int64_t counter_read(void)
{
	int64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

static inline void counter_fence(void)
{
	__asm__ volatile("isb" ::: "memory");
}
#elif defined(__arm__) && __ARM_ARCH >= 7
#define COUNTER_TYPE 3
#define COUNTER_CLOCKSOURCE "arch_sys_counter"

static inline int64_t counter_read(void)
{
	int64_t ticks;

	/* CNTVCT */
	__asm__ volatile("mrrc p15, 1, %Q0, %R0, c14" : "=r"(ticks));
	return ticks;
}

static inline void counter_fence(void)
{
	__asm__ volatile("isb" ::: "memory");
}
#else
#define COUNTER_TYPE 0
#define COUNTER_CLOCKSOURCE ""

static inline int64_t counter_read(void)
{
	return 0;
}

static inline void counter_fence(void)
{
}
#endif

#define COUNTER_OPTIONAL (COUNTER_TYPE == 3)
#define COUNTER_PRESENT (COUNTER_TYPE != 0 && !COUNTER_OPTIONAL)

/* HWCAP_EVTSTRM, which 32-bit ARM has once the kernel has set up the CPU's generic timer. */
#define COUNTER_HWCAP (1UL << 21)

static inline bool counter_is_readable(void)
{
	return COUNTER_PRESENT || (COUNTER_OPTIONAL && getauxval(AT_HWCAP) & COUNTER_HWCAP);
}

static inline int64_t monotonic_read(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

#endif
