// SPDX-License-Identifier: MIT
#include "profile/ends.h"

#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "model/event.h"

#define MIN_CAPACITY 16

static void ends_note_wait(struct ends *ends, int64_t from, int64_t to)
{
	if (to - from <= ends->longest_older)
		return;
	ends->longest_older = to - from;
	ends->longest_end = to;
	ends->longest_is_split = false;
}

void ends_insert(struct ends *ends, int64_t time)
{
	size_t i = ends->count;

	if (ends->count && ends->first < ends->recent[0] && time < ends->recent[0]) {
		/*
		 * @time is older than all the ends that are still kept, so its neighbours are not
		 * known, unless it is earlier than the very first end.
		 */
		if (time < ends->first) {
			ends_note_wait(ends, time, ends->first);
			ends->first = time;
		} else if (time < ends->longest_end &&
			   ends->longest_end - time < ends->longest_older) {
			ends->longest_is_split = true;
		}
		return;
	}
	if (!ends->count || time < ends->first)
		ends->first = time;
	for (; i && ends->recent[i - 1] > time; i--)
		ends->recent[i] = ends->recent[i - 1];
	ends->recent[i] = time;
	ends->last = ends->recent[ends->count++];
	ends->unchecked = ends->count;
}

static void ends_note_waits(struct ends *ends, size_t count)
{
	for (size_t i = 1; i < MIN(count, ends->unchecked); i++)
		ends_note_wait(ends, ends->recent[i - 1], ends->recent[i]);
}

int ends_compact(struct ends *ends)
{
	size_t older = ends->count / 2;

	if (!ends->count)
		return array_reserve(ends->recent, ends->capacity, MIN_CAPACITY);
	ends_note_waits(ends, older + 1);
	ends->count -= older;
	ends->unchecked -= MIN(older, ends->unchecked);
	memmove(ends->recent, ends->recent + older, ends->count * sizeof(*ends->recent));
	return 0;
}

void ends_pause(struct ends *ends, int64_t length)
{
	ends->stretch_last = time_shift(ends_last(ends), length);
	ends->stretch_time = time_shift(ends_wait_time(ends), 0);
	ends_note_waits(ends, ends->count);
	ends->stretches += !!ends->count;
	ends->count = ends->unchecked = 0;
}

uint64_t ends_waits(const struct ends *ends, uint64_t count)
{
	return count - ends->stretches - !!ends->count;
}

int64_t ends_wait_time(const struct ends *ends)
{
	return ends->stretch_time + (ends->count ? ends_last(ends) - ends->first : 0);
}

int64_t ends_last(const struct ends *ends)
{
	return ends->count ? ends->last : ends->stretch_last;
}

int64_t ends_longest_wait(const struct ends *ends)
{
	struct ends all = *ends;

	ends_note_waits(&all, all.count);
	return all.longest_is_split ? -1 : all.longest_older;
}
