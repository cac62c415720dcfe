/* SPDX-License-Identifier: MIT */
/*
 * The system calls that attach an eBPF program to uprobes and tracepoints. Each attachment is a
 * descriptor, so the kernel removes the probes however the recorder ends.
 */
#ifndef SOURCE_BPF_ATTACH_H
#define SOURCE_BPF_ATTACH_H

#include <sys/types.h>

#include "source/bpf/compat.h"

/* The descriptors of some attachments. A zeroed struct has none. */
struct attached {
	int *fds;
	size_t count, capacity;
};

/* Places in one file that get the same program. */
struct uprobes {
	int program;
	int file;
	const uint64_t *offsets;
	const uint64_t *semaphores; /* their offsets in the file, or NULL */
	size_t count;
};

/* The expected attach type that a uprobe's program must be loaded with. */
enum bpf_attach_type links_attach_type(void);

/*
 * The uprobes fire in every thread of @pid, but the kernel only keeps them for as long as @thread
 * lives.
 */
int attach_uprobes(struct attached *attached, pid_t pid, pid_t thread,
		   const struct uprobes *uprobes);

/* Whether attach_uprobes() needs a program that was loaded without links_attach_type(). */
bool attach_needs_plain_program(pid_t pid, pid_t thread);

/*
 * Whether uprobes that were tied to the main thread, and are already in the process's memory, go on
 * firing when that thread has ended.
 */
bool attach_outlives_main_thread(void);

int attach_tracepoint(struct attached *attached, int program, int id);
int attach_raw_tracepoint(struct attached *attached, int program, const char *name);

/* Detach everything, without waiting for the kernel to finish. */
void attached_release(struct attached *attached);

/* Whether probes that attached_release() is detaching may still fire. */
bool attach_is_closing(void);

/* Whether uprobes also fire in other processes that share the memory, as a vfork child does. */
bool links_follow_memory(void);

/* Zero if this kernel has uprobes, and otherwise -EOPNOTSUPP. */
int links_check_uprobes(void);

#endif
