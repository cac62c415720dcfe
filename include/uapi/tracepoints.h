/* SPDX-License-Identifier: MIT */
/* What bpf/tracepoint.bpf.c and bpf/sched.bpf.c share with their loaders. */
#ifndef UAPI_TRACEPOINTS_H
#define UAPI_TRACEPOINTS_H

#include <linux/types.h>

#define TRACEPOINT_DATA_SIZE 128
#define TRACEPOINT_OBJECT_SIZE 64

struct tracepoint_record {
	__s64 time;
	__u32 thread;
	__u32 tag;
	__u32 lost; /* how many records have been lost so far */
	__u32 process;
	char thread_name[16];
	union {
		struct {
			__u64 arguments[2]; /* of a raw tracepoint */
			/* The first bytes of what arguments[0] points to. */
			__u8 object[TRACEPOINT_OBJECT_SIZE];
		};
		__u8 data[TRACEPOINT_DATA_SIZE]; /* as its format file describes */
	};
};

/* Offsets of the tracepoints' fields. */
struct sched_layout {
	__u32 previous_state, next_thread;
	__u32 woken_thread, waking_thread;
	__u32 new_thread, clone_flags;
	__u32 freed_thread;
};

/* Marks a process id as one of the loader's pid namespace, where that is not the initial one. */
#define SCHED_LOCAL_ID 0x80000000u

/* A thread was without a CPU: blocked from @left until @woken, and then waiting until @back. */
struct sched_off_cpu {
	__s64 left, woken, back;
	__u32 thread;
	__u32 waker; /* zero unless a traced thread woke it */
};

#endif
