/* SPDX-License-Identifier: MIT */
/*
 * What the traced processes and their descendants do. Inherited perf events tell of their forks and
 * mappings as they happen, and see nothing of any other process. This keeps no list of the
 * descendants: record/descendants.h has that, also where perf events are forbidden.
 */
#ifndef SOURCE_PROCESS_TREE_H
#define SOURCE_PROCESS_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum process_change_kind {
	CHANGE_HELD, /* the command, which waits just before its exec */
	CHANGE_RUNNING, /* found already running; this repeats for a process that is polled */
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_MAP, /* it mapped a file's code, or with @with_data any part of a file */
	CHANGE_EXIT,
};

struct process_change {
	enum process_change_kind kind;
	pid_t pid, parent;
	int64_t time; /* zero if this was already so when the recording began */
	char *path;
};

/* For an empty tree, set @poll_fd and zero the rest. */
struct tree {
	int poll_fd; /* an epoll set, which becomes readable when there is a change */
	bool with_data; /* tell of mapped data too, which is frequent */
	bool without_maps; /* tell of no mapping at all, so that the rings are slow to fill */
	int64_t lost_since; /* the latest read may lack changes from this time on; or zero */
	bool had_records; /* the latest read found a perf record, even if it was no change */
	struct tree_ring *rings; /* by CPU */
	int cpu_count;
	int *fds;
	size_t fd_count, fd_capacity;
	pid_t *polled;
	size_t polled_count, polled_capacity;
	/* The exits of main threads, until the others have ended too. */
	struct process_change *ending;
	size_t ending_count, ending_capacity;
	int64_t read_at, polled_at, swept_at;

	struct process_change *changes; /* in time order */
	size_t count, capacity;
};

/*
 * Add a process. Without @follow, or if the kernel refuses the perf events, it is only polled now
 * and then.
 */
void tree_add(struct tree *tree, struct process_change change, bool follow);

/* Add a change that the caller has learnt of in another way. The tree takes over its path. */
void tree_add_change(struct tree *tree, struct process_change change);

/* Whether tree_read() would find a perf record. It makes no system call. */
bool tree_has_unread(const struct tree *tree);

/* Add the latest changes to @tree->changes, where they stay until tree_clear(). */
void tree_read(struct tree *tree);
void tree_clear(struct tree *tree);

/* Whether the child of a CHANGE_FORK still runs in its parent's memory, as it does after vfork. */
bool tree_shares_memory(const struct process_change *change);

void tree_release(struct tree *tree);

#endif
