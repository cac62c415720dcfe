// SPDX-License-Identifier: MIT
#include "profile/ends.h"

#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "model/event.h"

#define MIN_CAPACITY 16

void ends_insert(struct ends *ends, int64_t time)
{
	size_t i = ends->count;

	if (ends->count && ends->first < ends->recent[0] && time < ends->recent[0]) {
		/* Its neighbours are forgotten, unless it is the new first. */
		if (time < ends->first) {
			ends->longest_older = MAX(ends->longest_older, ends->first - time);
			ends->first = time;
		}
		return;
	}
	if (!ends->count || time < ends->first)
		ends->first = time;
	for (; i && ends->recent[i - 1] > time; i--)
		ends->recent[i] = ends->recent[i - 1];
	ends->recent[i] = time;
	ends->count++;
}

static int64_t longest_up_to(const struct ends *ends, size_t last)
{
	int64_t longest = ends->longest_older;

	for (size_t i = 0; i < last; i++)
		longest = MAX(longest, ends->recent[i + 1] - ends->recent[i]);
	return longest;
}

int ends_compact(struct ends *ends)
{
	size_t older = ends->count / 2;

	if (!ends->count)
		return array_reserve(ends->recent, ends->capacity, MIN_CAPACITY);
	ends->longest_older = longest_up_to(ends, older);
	ends->count -= older;
	memmove(ends->recent, ends->recent + older, ends->count * sizeof(*ends->recent));
	return 0;
}

void ends_pause(struct ends *ends, int64_t length)
{
	ends->stretch_last = time_shift(ends_last(ends), length);
	ends->stretch_time = time_shift(ends_wait_time(ends), 0);
	ends->longest_older = ends_longest_wait(ends);
	ends->stretches += !!ends->count;
	ends->count = 0;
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
	return ends->count ? ends->recent[ends->count - 1] : ends->stretch_last;
}

int64_t ends_longest_wait(const struct ends *ends)
{
	return longest_up_to(ends, ends->count ? ends->count - 1 : 0);
}
