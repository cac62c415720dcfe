/* SPDX-License-Identifier: MIT */
/* What /proc says of one thread. */
#ifndef SOURCE_WAITS_TASK_H
#define SOURCE_WAITS_TASK_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/proc.h"
#include "model/event.h"

struct task {
	pid_t pid, id;
	int fd; /* of its schedstat, or -1 if that is opened each time */
	int call_fd; /* of its "syscall" file, plus one; or zero if that is opened each time */
	int64_t cpu, cpu_wait; /* ns in all */
};

/* Bring the two times up to date. False if it has gone. */
bool task_update(struct task *task);
void task_close(struct task *task);

/* Its id in its own pid namespace. */
uint32_t task_own_id(const struct task *task);

/*
 * Whether it sleeps. If so, and we may see its system call, this fills in the reason and the flags
 * of @wait, and for a mutex the holder, by its id in the task's namespace.
 */
bool task_find_wait(const struct task *task, struct event *wait);

/* Where a thread sleeps. It is all zeroes if we may not see that. */
struct task_call {
	uintptr_t arguments[3];
	uintptr_t sp, pc;
	uint8_t reason; /* enum wait_reason, as far as the call alone tells */
};

/*
 * False unless the thread sleeps. This is cheap to repeat, but it blocks while the process is in an
 * exec, which may hang.
 */
bool task_read_call(struct task *task, struct task_call *call);

/* Whether @call is a futex wait of the kind that the locks of glibc, GLib and Rust make. */
bool task_call_is_for_lock(const struct task_call *call);

bool task_stat(const struct task *task, struct proc_stat *stat);

/* What the descriptor @fd of @pid is. It never waits for a file system. */
enum wait_reason descriptor_reason(pid_t pid, int fd);

/* The inode of that descriptor if it is a pipe or a socket, and otherwise zero. */
uint32_t descriptor_inode(pid_t pid, int fd);

#endif
