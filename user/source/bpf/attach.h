/* SPDX-License-Identifier: MIT */
/*
 * The kernel's ways to attach a program. Each attachment is a descriptor, so the kernel takes the
 * probes out however the recorder ends.
 */
#ifndef SOURCE_BPF_ATTACH_H
#define SOURCE_BPF_ATTACH_H

#include <sys/types.h>

#include "source/bpf/compat.h"

/* All zeroes is none. */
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

/* What a uprobe's program must be loaded with. */
enum bpf_attach_type links_attach_type(void);

/*
 * They fire in all of the process, but the kernel only keeps them in for as long as @thread lives.
 */
int attach_uprobes(struct attached *attached, pid_t pid, pid_t thread,
		   const struct uprobes *uprobes);

/* Whether that takes a program which was loaded without links_attach_type(). */
bool attach_needs_plain_program(pid_t pid, pid_t thread);

/* Whether such uprobes, where they are in already, go on firing when the main thread has ended. */
bool attach_outlives_main_thread(void);

int attach_tracepoint(struct attached *attached, int program, int id);
int attach_raw_tracepoint(struct attached *attached, int program, const char *name);

/* Leaves none, without waiting for the kernel. */
void attached_release(struct attached *attached);

/* Whether some that were released may still fire. */
bool attach_is_closing(void);

/* Whether uprobes also fire in other processes that share the memory, as a vfork child does. */
bool links_follow_memory(void);

/* Zero if this kernel has uprobes, and otherwise -EOPNOTSUPP. */
int links_check_uprobes(void);

#endif
