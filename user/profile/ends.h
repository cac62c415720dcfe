/* SPDX-License-Identifier: MIT */
/*
 * The times at which a row's frames ended: the first, the last, and the longest wait between two.
 * The recent ones are kept sorted, so that one reported late still splits the wait that it falls
 * in.
 */
#ifndef PROFILE_ENDS_H
#define PROFILE_ENDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ends {
	int64_t *recent;
	size_t count, capacity;
	int64_t first;
	int64_t longest_older; /* among those up to recent[0] */
};

static inline bool ends_are_full(const struct ends *ends)
{
	return ends->count == ends->capacity;
}

void ends_insert(struct ends *ends, int64_t time);

/* They are not full. */
static inline void ends_add(struct ends *ends, int64_t time)
{
	if (ends->count && time >= ends->recent[ends->count - 1])
		ends->recent[ends->count++] = time;
	else
		ends_insert(ends, time);
}

/* Make room by forgetting the older half. Gives 0 or -ENOMEM. */
int ends_compact(struct ends *ends);

/* These need one end, and two. */
int64_t ends_last(const struct ends *ends);
int64_t ends_longest_wait(const struct ends *ends);

#endif
