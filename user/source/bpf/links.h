/* SPDX-License-Identifier: MIT */
/*
 * Attached programs. A uprobe is always tied to one process. Uprobes are remembered, so that they
 * can be put back after a pause, or when the thread that the kernel tied them to has ended.
 */
#ifndef SOURCE_BPF_LINKS_H
#define SOURCE_BPF_LINKS_H

#include "base/list.h"
#include "source/bpf/attach.h"

/* The sets of uprobes that write to one ring. A zeroed group is empty. */
struct link_group {
	struct list sets;
	bool paused;
	/* The copy of @program that attach_needs_plain_program() asks for, or a negative errno. */
	int (*plain_program)(struct link_group *group, int program);
};

/* A zeroed struct is an empty set. Uprobes are only attached again if it has a @group. */
struct links {
	struct link_group *group;
	struct list_link in_group;
	struct attached tracepoints;
	struct link *uprobes;
	size_t count, capacity;
	pid_t pid, thread; /* the thread is zero once the process has ended */
};

/* The process need not have mapped the file yet, and keeps the probes when it calls exec. */
int links_add_uprobes(struct links *links, pid_t pid, const struct uprobes *uprobes);

/* At an address in the process, which must be in a file's code. */
int links_add_at(struct links *links, pid_t pid, int program, uint64_t address);

int links_add_tracepoint(struct links *links, int program, int id);
int links_add_raw_tracepoint(struct links *links, int program, const char *name);

/* Leaves an empty set of the same group, without waiting for the kernel. */
void links_release(struct links *links);

/*
 * Detach all the group's uprobes. Any that are added during the pause also wait for
 * link_group_resume().
 */
void link_group_pause(struct link_group *group);

/*
 * End the pause, so that link_group_repair() attaches them again. False if it is too soon, since
 * the old ones may still fire.
 */
bool link_group_resume(struct link_group *group);

enum link_health {
	LINKS_OK,
	LINKS_MISSING, /* some are detached, and a later call will try to attach them */
	LINKS_RESTORED, /* some were detached until now */
};

/*
 * Attach the uprobes that are out, and tie those of threads that have ended to other threads of the
 * process. Call it regularly.
 */
enum link_health link_group_repair(struct link_group *group);

/* What the user can do about @err from loading or attaching a uprobe. */
const char *links_cause(int err);

#endif
