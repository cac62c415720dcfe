/* SPDX-License-Identifier: MIT */
/*
 * Attached programs. A uprobe is always tied to one process. Each link is a descriptor, so the
 * kernel takes the probes out however the recorder ends.
 */
#ifndef SOURCE_BPF_LINKS_H
#define SOURCE_BPF_LINKS_H

#include <sys/types.h>

#include "source/bpf/compat.h"

/* All zeroes is an empty set. */
struct links {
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

/* The process need not have mapped the file yet, and keeps the probes when it calls exec. */
int links_add_uprobes(struct links *links, pid_t pid, const struct uprobes *uprobes);

/* At an address in the process, which must be in a file's code. */
int links_add_at(struct links *links, pid_t pid, int program, uint64_t address);

int links_add_tracepoint(struct links *links, int program, int id);
int links_add_raw_tracepoint(struct links *links, int program, const char *name);

/* Leaves an empty set, without waiting for the kernel. */
void links_release(struct links *links);

/* Whether uprobes also fire in other processes that share the memory, as a vfork child does. */
bool links_follow_memory(void);

/* Zero if this kernel has uprobes, and otherwise -EOPNOTSUPP. */
int links_check_uprobes(void);

/* What the user can do about @err from loading or attaching a uprobe. */
const char *links_cause(int err);

#endif
