/* SPDX-License-Identifier: MIT */
/*
 * The one hook that stands in for every entry point. It is in assembly, since C cannot pass on the
 * arguments and the result of a C++ function without knowing their types.
 *
 * Each stub goes to it with a number. It saves the registers that may hold arguments, and calls
 * trampoline_enter(), then the function that this gives, and then trampoline_leave().
 */
#ifndef HOOKS_PRELOAD_RUNTIMES_TRAMPOLINE_H
#define HOOKS_PRELOAD_RUNTIMES_TRAMPOLINE_H

#include <stdint.h>

#if defined(__x86_64__) && defined(__LP64__)
#define ARGUMENT_REGISTERS 6
#define STUB_SIZE 16
#elif defined(__aarch64__) && defined(__LP64__)
#define ARGUMENT_REGISTERS 8
#define STUB_SIZE 16
#elif defined(__arm__) && defined(__ARM_ARCH_ISA_ARM)
#define ARGUMENT_REGISTERS 4
#define STUB_SIZE 12
#else
#define ARGUMENT_REGISTERS 0
#endif

#define HAS_TRAMPOLINE (ARGUMENT_REGISTERS > 0)

#define STACK_ARGUMENTS 8
#define TRAMPOLINE_ROOM 24
/* Stubs with no symbol, numbered from zero. Those of ENTRY_POINTS() follow, in its order. */
#define SPARE_STUBS 256
/* After them come the stubs of hooks/preload/imports.h. */
#define IMPORT_STUBS 4096

/* On the stack, from the stack pointer up. The assembly has the offsets. */
struct trampoline_frame {
	uintptr_t stack[STACK_ARGUMENTS]; /* the arguments that the function finds there */
	uintptr_t registers[8];
	uintptr_t
		indirect; /* arm64's x8, the address of an object that is returned; x86-64's rax */
	uintptr_t number;
	uintptr_t results[2];
	/* Scratch space for trampoline_enter() and trampoline_leave(). */
	uintptr_t room[TRAMPOLINE_ROOM];
	uint64_t floats[16];
};

#pragma GCC visibility push(hidden)

extern const char trampoline_stubs[];

/* @return_address is on the stack too, and the caller's arguments follow it. */
void *trampoline_enter(struct trampoline_frame *frame, const uintptr_t *return_address);
void trampoline_leave(struct trampoline_frame *frame, const uintptr_t *return_address);

/* What the unwinder calls as it passes the trampoline, except on 32-bit ARM. */
int trampoline_personality(int version, int actions);

/* With glibc, dlsym() is a stub too. It jumps to what this gives, as if that had been called. */
void *dlsym_choose(void *handle, const char *name, const void *caller);

#pragma GCC visibility pop

#endif
