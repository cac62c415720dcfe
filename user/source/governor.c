// SPDX-License-Identifier: MIT
#include "source/governor.h"

#include "base/util.h"

/* A burst costs a moment of the recording, and a lasting flood only a little of the program's time.
 */
#define SHORTEST_PAUSE NS_PER_S
#define LONGEST_PAUSE (32 * NS_PER_S)

void governor_count(struct governor *governor, uint32_t thread, uint64_t hits)
{
	uintptr_t count;

	governor->hits += hits;
	if (!thread || !governor->thread_limit)
		return;
	count = (uintptr_t)table_get(&governor->threads, thread) + hits;
	table_put(&governor->threads, thread, (void *)count);
	governor->most_of_a_thread = MAX(governor->most_of_a_thread, count);
}

void governor_start(struct governor *governor, int64_t now)
{
	governor->counted_from = now;
	governor->hits = governor->most_of_a_thread = 0;
	table_release(&governor->threads);
}

static bool exceeds(uint64_t hits, int64_t limit, int64_t time)
{
	return limit && (double)hits > (double)limit * (double)MAX(time, NS_PER_S) / NS_PER_S;
}

bool governor_stops(struct governor *governor, int64_t now)
{
	int64_t time = now - governor->counted_from;
	bool hot = exceeds(governor->hits, governor->limit, time) ||
		   exceeds(governor->most_of_a_thread, governor->thread_limit, time);

	if (time >= NS_PER_S)
		governor_start(governor, now);
	if (!hot)
		return false;
	if (now - governor->resume_at > LONGEST_PAUSE)
		governor->pause = 0;
	governor->pause = MIN(MAX(2 * governor->pause, SHORTEST_PAUSE), LONGEST_PAUSE);
	governor->resume_at = now + governor->pause;
	return true;
}

void governor_release(struct governor *governor)
{
	table_release(&governor->threads);
}
