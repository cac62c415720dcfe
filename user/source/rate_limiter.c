// SPDX-License-Identifier: MIT
#include "source/rate_limiter.h"

#include "base/util.h"

/*
 * The pause doubles while the flood goes on. A short burst then loses only a moment of the
 * recording, and a lasting flood takes only a little of the program's time.
 */
#define SHORTEST_PAUSE NS_PER_S
#define LONGEST_PAUSE (32 * NS_PER_S)

void rate_limiter_count(struct rate_limiter *limiter, uint32_t thread, uint64_t hits)
{
	uintptr_t count;

	limiter->hits += hits;
	if (!thread || !limiter->thread_limit)
		return;
	count = (uintptr_t)table_get(&limiter->threads, thread) + hits;
	table_put(&limiter->threads, thread, (void *)count);
	limiter->most_of_a_thread = MAX(limiter->most_of_a_thread, count);
}

void rate_limiter_start(struct rate_limiter *limiter, int64_t now)
{
	limiter->counted_from = now;
	limiter->hits = limiter->most_of_a_thread = 0;
	table_release(&limiter->threads);
}

static bool exceeds(uint64_t hits, int64_t limit, int64_t time)
{
	return limit && (double)hits > (double)limit * (double)MAX(time, NS_PER_S) / NS_PER_S;
}

bool rate_limiter_stops(struct rate_limiter *limiter, int64_t now)
{
	int64_t time = now - limiter->counted_from;
	bool hot = exceeds(limiter->hits, limiter->limit, time) ||
		   exceeds(limiter->most_of_a_thread, limiter->thread_limit, time);

	if (time >= NS_PER_S)
		rate_limiter_start(limiter, now);
	if (!hot)
		return false;
	if (now - limiter->resume_at > LONGEST_PAUSE)
		limiter->pause = 0;
	limiter->pause = MIN(MAX(2 * limiter->pause, SHORTEST_PAUSE), LONGEST_PAUSE);
	limiter->resume_at = now + limiter->pause;
	return true;
}

void rate_limiter_release(struct rate_limiter *limiter)
{
	table_release(&limiter->threads);
}
