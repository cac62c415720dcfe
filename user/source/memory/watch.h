/* SPDX-License-Identifier: MIT */
/* The processes that may have a region which they will not hand over, and when to search each. */
#ifndef SOURCE_MEMORY_WATCH_H
#define SOURCE_MEMORY_WATCH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct watch {
	pid_t pid; /* zero once it has gone, since the number may be reused */
	bool is_child; /* the user did not name it, so it may be another recorder's or user's */
	int64_t since; /* from when it may have had a region unseen, or zero if that is no loss */
	int64_t period;
	int64_t due;
	bool may_have_mapped; /* the kernel has told of a region, or has lost what it had to tell */
};

/* A zeroed struct is an empty list. */
struct watches {
	struct watch *list;
	size_t count, capacity;
};

/* Add a process, whose first search is due at once. NULL when out of memory. */
struct watch *watches_add(struct watches *watches, pid_t pid, bool is_child, int64_t since);

/*
 * @pid has lost or made a region after @since, and is searched like a new process. False if it is
 * not watched.
 */
bool watches_renew(struct watches *watches, pid_t pid, int64_t since);

/* Any process may have made a region, so make the next search of each due at once. */
void watches_hurry(struct watches *watches);

/*
 * Whether to search now. No process has mapped a region since @settled_at, so a child that has been
 * searched since then is only searched at the longest interval.
 */
bool watch_is_due(struct watch *watch, int64_t now, int64_t settled_at);

/* Schedule the next search, after one that began at @time. The interval doubles up to a limit. */
void watch_postpone(struct watch *watch, int64_t time);

/* Whether the process has been watched for only a few seconds. */
bool watch_is_new(const struct watch *watch);

void watches_release(struct watches *watches);

#endif
