/* SPDX-License-Identifier: MIT */
/*
 * The time for which a stage had at least one frame: the length of a union of intervals, in bounded
 * memory.
 *
 * The union is kept as sorted, disjoint pieces. When they fill their array, neighbours among the
 * older ones are merged. A merged piece, called a lump, remembers how much of it was busy but not
 * where. That loses nothing unless a later interval starts inside a lump, so the owner first pins
 * the begin of each frame that may still end. Only an EVENT_SPAN, whose begin is not known in
 * advance, can then start in a lump. Its overlap is estimated from the lump's density, and a bound
 * on the error is kept. Younger lumps are shorter, which keeps that bound small compared with the
 * length of a span that reaches back to them.
 */
#ifndef PROFILE_BUSY_TIME_H
#define PROFILE_BUSY_TIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/util.h"

struct busy_piece {
	int64_t begin, end;
	int64_t covered; /* the busy ns; in a lump, less than end - begin */
	bool pinned;
};

struct busy_time {
	struct busy_piece *pieces;
	size_t count, capacity;
	int64_t last_end; /* a copy of the last piece's, since the array is seldom in the cache */
	double max_error; /* the length is wrong by no more than this */
};

static inline bool busy_time_is_full(const struct busy_time *busy)
{
	return busy->count == busy->capacity;
}

void busy_time_insert(struct busy_time *busy, int64_t begin, int64_t end);

/* Add an interval. The caller has made sure that @busy is not full. */
static inline void busy_time_add(struct busy_time *busy, int64_t begin, int64_t end)
{
	struct busy_piece *next = &busy->pieces[busy->count];
	bool overlaps;

	if (unlikely(!busy->count || begin < next[-1].begin)) {
		busy_time_insert(busy, begin, end);
		return;
	}
	__builtin_prefetch(next + 2, 1);
	/* Frames overlap at random, so this has no branch. The last piece is never a lump. */
	overlaps = begin <= busy->last_end;
	end = busy->last_end = MAX(end, busy->last_end);
	next->begin = begin;
	next -= overlaps;
	*next = (struct busy_piece){ next->begin, end, end - next->begin, false };
	busy->count += !overlaps;
}

/* The same, but quicker where intervals seldom overlap, as those of one stream. */
static inline void busy_time_append(struct busy_time *busy, int64_t begin, int64_t end)
{
	struct busy_piece *next = &busy->pieces[busy->count];

	if (unlikely(!busy->count || begin <= busy->last_end)) {
		busy_time_add(busy, begin, end);
		return;
	}
	__builtin_prefetch(next + 2, 1);
	*next = (struct busy_piece){ begin, end, end - begin, false };
	busy->count++;
	busy->last_end = end;
}

/*
 * Mark @time as the begin of a frame that is still open. The next busy_time_compact() then keeps
 * enough detail there to add that frame's interval exactly.
 */
void busy_time_pin(struct busy_time *busy, int64_t time);

/* Leave room for at least @room more pieces. Gives 0 or -ENOMEM. */
int busy_time_compact(struct busy_time *busy, size_t room);

int64_t busy_time_length(const struct busy_time *busy);

#endif
