/* SPDX-License-Identifier: MIT */
/*
 * The traced processes and their descendants. Inherited perf events tell of their forks and
 * mappings as they happen, and see nothing of any other process.
 */
#ifndef SOURCE_PROCESS_TREE_H
#define SOURCE_PROCESS_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum news_kind {
	NEWS_HELD, /* the command, which waits just before its exec */
	NEWS_RUNNING, /* found as it is. This may come again, when nothing else is known. */
	NEWS_FORK,
	NEWS_EXEC,
	NEWS_MAP, /* of a file: of its code, unless the tree is @of_data */
	NEWS_EXIT,
};

struct news {
	enum news_kind kind;
	pid_t pid, parent;
	int64_t time; /* zero for what was so when the recording began */
	char *path;
};

/* All zeroes but for @poll_fd is an empty one. */
struct tree {
	int poll_fd; /* an epoll set, which becomes readable when there is news */
	bool of_data; /* tell of mapped data too, which is frequent */
	bool stirred; /* the latest read found a record, be it news or not */
	struct tree_ring *rings; /* by CPU */
	int cpu_count;
	int *fds;
	size_t fd_count, fd_capacity;
	pid_t *polled;
	size_t polled_count, polled_capacity;
	struct news *ending; /* the exits of main threads, until the others have ended too */
	size_t ending_count, ending_capacity;
	int64_t read_at, polled_at, swept_at;

	struct news *news; /* in time order */
	size_t count, capacity;
};

/* With @follow false, or if the kernel will not, the process is only looked at now and then. */
void tree_add(struct tree *tree, struct news news, bool follow);

/* The same for every process below this one. */
void tree_add_descendants(struct tree *tree, bool follow);

/* Add to the news, which stay until tree_clear(). */
void tree_read(struct tree *tree);
void tree_clear(struct tree *tree);

/* Whether the child of a NEWS_FORK still runs in its parent's memory, as it does after vfork. */
bool tree_shares_memory(const struct news *news);

void tree_release(struct tree *tree);

#endif
