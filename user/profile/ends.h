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

#include "base/util.h"

struct ends {
	int64_t *recent;
	size_t count, capacity;
	int64_t last; /* a copy of the latest of them, since the array is seldom in the cache */
	int64_t first;
	int64_t longest_older; /* the longest interval between the ends up to recent[0] */
	int64_t longest_end; /* when that wait ended */
	size_t unchecked; /* only the first so many in @recent can have a longer one between them */
	/* An end came late and fell inside that interval, so its length is only an upper bound. */
	bool longest_is_split;
	/*
	 * A pause divides the ends into stretches. These are the number of finished stretches,
	 * their total length, and the last end in them.
	 */
	uint64_t stretches;
	int64_t stretch_time, stretch_last;
};

static inline bool ends_are_full(const struct ends *ends)
{
	return ends->count == ends->capacity;
}

/* The slow path of ends_add(): for the first end, a late one, or one after a long interval. */
void ends_insert(struct ends *ends, int64_t time);

/* Add an end. The caller has made sure that @ends is not full. */
static inline void ends_add(struct ends *ends, int64_t time)
{
	if (likely(ends->count && (uint64_t)(time - ends->last) <= (uint64_t)ends->longest_older))
		ends->recent[ends->count++] = ends->last = time;
	else
		ends_insert(ends, time);
}

/* Make room by forgetting the older half. Gives 0 or -ENOMEM. */
int ends_compact(struct ends *ends);

/*
 * Record a pause of @length, so that it does not count as a wait between two frames. The last end
 * so far is moved later by @length.
 */
void ends_pause(struct ends *ends, int64_t length);

/*
 * The number of intervals between @count ends, and their total length. Those that span a pause are
 * left out: 10 ends with one pause among them have 8.
 */
uint64_t ends_waits(const struct ends *ends, uint64_t count);
int64_t ends_wait_time(const struct ends *ends);

/*
 * ends_last() needs at least one end, and ends_longest_wait() at least two. The latter returns -1
 * if the longest interval is no longer known.
 */
int64_t ends_last(const struct ends *ends);
int64_t ends_longest_wait(const struct ends *ends);

#endif
