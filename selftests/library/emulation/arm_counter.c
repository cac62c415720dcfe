// SPDX-License-Identifier: MIT
/*
 * With EMULATE_COUNTER in the environment, gives a 32-bit ARM program the virtual counter, which
 * qemu-user 7.2 lacks, by handling the SIGILL of each read. Link it with
 * -Wl,--wrap=getauxval. The handler calls no function, so that a count of
 * instructions can leave it out by its name.
 */
#ifdef __thumb2__

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>

#include "sdk/counter.h"

/* Far from the clock in rate and offset, so that a stamp by the wrong one cannot pass. */
#define TICKS_AT(ns) ((ns) / 4 + (1ULL << 55))

static unsigned long added_hwcap;

unsigned long __real_getauxval(unsigned long type);
unsigned long __wrap_getauxval(unsigned long type);

unsigned long __wrap_getauxval(unsigned long type)
{
	return __real_getauxval(type) | (type == AT_HWCAP ? added_hwcap : 0);
}

static void counter_emulate(int signal, siginfo_t *info, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
	const uint16_t *code = (const uint16_t *)machine->arm_pc;
	unsigned long *registers = &machine->arm_r0;
	uint64_t now[2], ticks;
	register long clock __asm__("r0") = CLOCK_MONOTONIC;
	register uint64_t *result __asm__("r1") = now;
	register long number __asm__("r7") = SYS_clock_gettime64;

	__asm__ volatile("svc 0" : "+r"(clock) : "r"(result), "r"(number) : "memory");
	/* mrrc p15, 1, LOW, HIGH, c14 */
	if ((code[0] & 0xfff0) != 0xec50 || (code[1] & 0x0fff) != 0x0f1e)
		__builtin_trap();
	ticks = TICKS_AT(now[0] * 1000000000 + (uint32_t)now[1]);
	registers[code[1] >> 12] = (uint32_t)ticks;
	registers[code[0] & 15] = ticks >> 32;
	machine->arm_pc += 4;
}

/*
 * This runs before the library's constructor, which has the lowest priority that programs may use.
 */
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"
static __attribute__((constructor(100))) void counter_start(void)
{
	struct sigaction action = { .sa_sigaction = counter_emulate, .sa_flags = SA_SIGINFO };

	/* A handler that interrupted this one could not read the counter itself. */
	sigfillset(&action.sa_mask);
	if (getenv("EMULATE_COUNTER") && !sigaction(SIGILL, &action, NULL))
		added_hwcap = COUNTER_HWCAP;
}

#endif
