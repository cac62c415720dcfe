/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Whether a BPF program runs in an interrupt, in which case the current task has nothing to do with
 * the event. No helper says so, and boards have no BTF. But the start of struct task_struct is
 * never randomized, and little in it depends on the configuration. A mistake would be a wrong
 * "yes", which only loses the link from the event to its thread's frame.
 */
#ifndef BPF_INTERRUPT_H
#define BPF_INTERRUPT_H

#include "channel.h"
#include "registers.h"

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

#ifdef TARGET_aarch64

/* NMI_MASK, HARDIRQ_MASK and SOFTIRQ_OFFSET. */
#define INTERRUPT_BITS 0xff0100

/* The preempt count follows the flags and up to two addresses. Its high half is 0 or 1. */
static __always_inline bool in_interrupt(const __u64 *registers)
{
	__u64 task = bpf_get_current_task();

#pragma unroll
	for (int i = 1; i <= 3; i++) {
		__u64 word = kernel_word(task + 8 * i);

		if (word >> 32 <= 1 && word & INTERRUPT_BITS)
			return true;
	}
	return false;
}

#else

#define TASK_HEAD_WORDS 12
#define THREAD_SIZE (16 << 10) /* and twice that under KASAN */
/* Words of struct pt_regs. */
#define SYSTEM_CALL 15
#define STACK_SEGMENT 20
#define REGISTERS_SIZE (21 * 8)
#define USER_SEGMENT 0x2b
#define FRED_PADDING 16

/* The base of the current task's kernel stack, or zero if @pointer is not in that stack. */
static __always_inline __u64 task_stack(__u64 pointer)
{
	__u64 task = bpf_get_current_task();

#pragma unroll
	for (int i = 0; i < TASK_HEAD_WORDS; i++) {
		__u64 word = kernel_word(task + 8 * i);

		if (!(word & 4095) && pointer - word < 2 * THREAD_SIZE)
			return word;
	}
	return 0;
}

/*
 * An interrupt that arrives in kernel mode runs on a separate stack. One that arrives in user mode
 * runs on the task's kernel stack. The user registers that are saved at the top of that stack then
 * have -1 in place of a system call's number.
 */
static __always_inline bool in_interrupt(const __u64 *registers)
{
	__u64 pointer = kernel_word((__u64)&STACK(registers)), stack;

	/* A system call's tracepoint has the program's registers. */
	if ((__s64)pointer > 0)
		return false;
	stack = task_stack(pointer);
	if (!stack)
		return true;
#pragma unroll
	for (int i = 0; i < 4; i++) {
		__u64 saved =
			stack + (THREAD_SIZE << i / 2) - i % 2 * FRED_PADDING - REGISTERS_SIZE;

		if (saved > pointer &&
		    (__u16)kernel_word(saved + 8 * STACK_SEGMENT) == USER_SEGMENT)
			return (__s64)kernel_word(saved + 8 * SYSTEM_CALL) < 0;
	}
	return false;
}

#endif
#endif
