/* SPDX-License-Identifier: MIT */
/* What bpf/kernel.bpf.c and its loader share. Its records are struct probe_hit. */
#ifndef UAPI_KERNEL_PROBES_H
#define UAPI_KERNEL_PROBES_H

#include "uapi/user_probes.h"

/*
 * A key for a task, from its id in the initial pid namespace. Every CPU's idle task has the id 0,
 * so those are told apart by their CPU.
 */
#define KERNEL_TASK(id, cpu) ((__u32)(id) ?: 0x80000000u | (cpu))

/* A field of a tracepoint's record. */
struct kernel_field {
	__u16 offset;
	__u16 size; /* or zero if there is nothing to get */
	__u8 is_signed;
	__u8 is_text;
	__u8 is_placed; /* the field holds the offset of the text, as a __data_loc does */
	__u8 is_relative; /* that offset counts from the field's end, as in a __rel_loc */
};

/* As with uprobes, each site gets a copy of the program. */
struct kernel_rule {
	struct probe_fetch frame, stream; /* at a function */
	struct kernel_field frame_field, stream_field; /* at a tracepoint */
	__u32 role;
	__u32 unused;
};

#endif
