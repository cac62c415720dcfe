// SPDX-License-Identifier: MIT
#include "profile/busy_time.h"

#include <string.h>

#include "base/array.h"
#include "base/util.h"

#define MIN_CAPACITY ((size_t)16)
/*
 * With an array of this many pieces, a lump may be as long as it is old: one that began 10 s ago
 * spans up to 10 s. With an array twice as large it spans up to 5 s, and so on.
 */
#define COARSEST 128

/* The first piece that ends after @time. */
static size_t busy_time_search(const struct busy_time *busy, int64_t time)
{
	size_t low = 0, high = busy->count;

	/* Even when frames end out of order, the piece that is wanted is nearly always the last. */
	if (high >= 2 && busy->pieces[high - 2].end <= time)
		low = high - 1;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (busy->pieces[middle].end > time)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool is_lump(const struct busy_piece *piece)
{
	return piece->covered < piece->end - piece->begin;
}

/* How much of a stretch of @length inside a lump is likely to be covered. */
static int64_t lump_share(const struct busy_piece *lump, int64_t length)
{
	double density = (double)lump->covered / (double)(lump->end - lump->begin);

	return MIN((int64_t)(density * (double)length), length);
}

/*
 * A lump does not record where its busy time lies, so cutting @length off it needs an estimate. Add
 * the most that the estimate can be wrong by to the bound on the error.
 */
static void busy_time_add_error(struct busy_time *busy, const struct busy_piece *lump,
				int64_t length)
{
	int64_t whole = lump->end - lump->begin;

	busy->max_error +=
		(double)MIN(MIN(length, whole - length), MIN(lump->covered, whole - lump->covered));
}

static void lump_trim(struct busy_time *busy, struct busy_piece *lump, int64_t begin, int64_t end)
{
	busy_time_add_error(busy, lump, end - begin);
	*lump = (struct busy_piece){ begin, end, lump_share(lump, end - begin), false };
}

void busy_time_insert(struct busy_time *busy, int64_t begin, int64_t end)
{
	struct busy_piece *pieces = busy->pieces;
	size_t first = busy_time_search(busy, begin), past;

	if (first < busy->count && is_lump(&pieces[first]) && pieces[first].begin < begin) {
		struct busy_piece *lump = &pieces[first++];

		if (end < lump->end) {
			busy_time_add_error(busy, lump, end - begin);
			lump->covered += end - begin - lump_share(lump, end - begin);
			lump->covered = MIN(lump->covered, lump->end - lump->begin);
			return;
		}
		lump_trim(busy, lump, lump->begin, begin);
	}
	for (past = first; past < busy->count && pieces[past].begin < end; past++) {
		if (is_lump(&pieces[past]) && pieces[past].end > end) {
			lump_trim(busy, &pieces[past], end, pieces[past].end);
			break;
		}
		begin = MIN(begin, pieces[past].begin);
		end = MAX(end, pieces[past].end);
	}
	if (past < busy->count)
		memmove(&pieces[first + 1], &pieces[past], (busy->count - past) * sizeof(*pieces));
	busy->count = first + 1 + (busy->count - past);
	pieces[first] = (struct busy_piece){ begin, end, end - begin, false };
	busy->last_end = pieces[busy->count - 1].end;
}

void busy_time_pin(struct busy_time *busy, int64_t time)
{
	size_t older = busy->count / 2;

	/* The newer half stays as it is anyway. */
	if (older && time < busy->pieces[older - 1].end)
		busy->pieces[busy_time_search(busy, time)].pinned = true;
}

int busy_time_compact(struct busy_time *busy, size_t room)
{
	struct busy_piece *pieces = busy->pieces;
	size_t older = busy->count / 2, newer = busy->count - older, kept = 0;
	int64_t fineness = (int64_t)(busy->capacity / COARSEST);

	for (size_t i = 0; i < older;) {
		struct busy_piece lump = pieces[i++];
		int64_t limit = INT64_MAX;

		if (fineness && kept < older / 2)
			limit = lump.begin + (pieces[busy->count - 1].end - lump.begin) / fineness;
		if (!lump.pinned) {
			for (; i < older && !pieces[i].pinned && pieces[i].end <= limit; i++)
				lump.covered += pieces[i].covered;
			lump.end = pieces[i - 1].end;
		}
		lump.pinned = false;
		pieces[kept++] = lump;
	}
	if (newer)
		memmove(&pieces[kept], &pieces[older], newer * sizeof(*pieces));
	kept += newer;
	busy->count = kept;
	/* Leave at least a quarter of the array free, so that the pass above runs seldom. */
	room = MAX(room, busy->capacity / 4);
	return array_reserve(busy->pieces, busy->capacity, MAX(kept + room, MIN_CAPACITY));
}

int64_t busy_time_length(const struct busy_time *busy)
{
	int64_t length = 0;

	for (size_t i = 0; i < busy->count; i++)
		length += busy->pieces[i].covered;
	return length;
}
