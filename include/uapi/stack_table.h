/* SPDX-License-Identifier: MIT */
/*
 * The stack table: where perf events are forbidden, the preloaded library samples the threads of a
 * launched program itself, and leaves the samples here. It is a sealed memfd of the recorder's,
 * which every process of the command maps.
 *
 *	word		written by				release pairs with
 *	slot.owner	a thread, from 0 by compare-and-swap;	the next thread's swap
 *			the recorder, back to 0
 *	slot.is_full	the owner, to 1; the recorder, to 0	the recorder, before its copy
 *	filled, lost	threads, by fetch_add			nothing: they guard no data
 *	the rest	the recorder				nothing: likewise
 *
 * No thread ever waits. One that finds no free slot counts its sample as lost.
 */
#ifndef UAPI_STACK_TABLE_H
#define UAPI_STACK_TABLE_H

#include <stdint.h>

#define STACK_TABLE_NAME "stagetrace-stacks"
#define STACK_TABLE_MAGIC (0x31535400U + sizeof(long))

/* The path under /proc by which the table can be opened. */
#define STACK_TABLE_VARIABLE "STAGETRACE_STACKS"

#if defined(__x86_64__) || defined(__aarch64__) || defined(__arm__)
#define STACKS_ARE_SUPPORTED 1
#else
#define STACKS_ARE_SUPPORTED 0
#endif

/* How much of a stack is copied with a sample. A perf record cannot hold much more. */
#define STACK_COPY_SIZE (63 << 10)
#define STACK_SLOTS 128

/* The registers that unwinding needs. */
enum stack_register {
	STACK_PC,
	STACK_SP,
	STACK_FP, /* rbp, x29 or r11 */
	STACK_LINK, /* the return address, on ARM */
	STACK_THUMB_FP, /* r7 */
	STACK_REGISTER_COUNT,
};

enum stack_table_state {
	STACK_TABLE_WAITING, /* the recording has yet to begin */
	STACK_TABLE_ON,
	STACK_TABLE_OVER,
};

struct stack_slot {
	uint32_t owner; /* the pid of the process that has taken it, or zero */
	uint32_t is_full;
	uint32_t thread;
	uint32_t periods; /* how many sampling periods this sample stands for */
	int64_t time;
	uint32_t size; /* of the copy, which starts at the stack pointer */
	uint32_t padding;
	uint64_t registers[STACK_REGISTER_COUNT];
	unsigned long copy[STACK_COPY_SIZE / sizeof(long)];
};

struct stack_table {
	uint32_t magic;
	uint32_t period; /* in ns of a thread's time in user mode */
	uint32_t state;
	uint32_t wakes; /* the recorder waits on the futex @filled, and is to be woken each time */
	uint32_t filled, lost;
	struct stack_slot slots[STACK_SLOTS];
};

#endif
