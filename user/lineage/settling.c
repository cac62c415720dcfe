// SPDX-License-Identifier: MIT
#include "lineage/settling.h"

#include "lineage/links.h"
#include "lineage/route.h"

/*
 * At a high event rate a hop settles early, once 1/8 of the ring has been written after it.
 * Otherwise the hops that it came from could be overwritten.
 */
#define EARLY_SETTLING_DIVISOR 8
#define FETCH_AHEAD 32
#define MAX_FETCHED 64U

static void hop_settle(struct lineage *lineage, struct hop *hop)
{
	if (lineage->links)
		links_bind(lineage, hop);
	if (hop_is(hop, HOP_FAILED))
		return;
	if (lineage->hop_observer.see)
		lineage->hop_observer.see(lineage->hop_observer.context,
					  hop_number(&lineage->history, hop));
	if (!hop->site->is_passed && !hop->shape.successors && !hop_is(hop, HOP_CALLED) &&
	    lineage->owner.arrive && !lineage->status)
		lineage->status = routes_find(lineage, hop);
}

/*
 * A walk back goes from hop to hop, and each has left the cache during the wait. Prefetching them
 * in the order of the ring costs a fraction of those cache misses.
 */
static void hops_fetch(struct history *history, uint32_t number)
{
	uint32_t count = number - history->fetched;

	if ((int32_t)count <= 0)
		return;
	for (uint32_t i = MIN(count, MAX_FETCHED); i--;)
		__builtin_prefetch(hop_slot(history, number - i));
	history->fetched = number;
}

void settle_until(struct lineage *lineage, int64_t time)
{
	struct history *history = &lineage->history;

	while (history->first_unsettled != history->past_unsettled) {
		uint32_t number = history->unsettled[history->first_unsettled & history->mask];
		struct hop *hop = hop_at(history, number);

		if (hop && hop->end > time &&
		    history->newest - number < history->length / EARLY_SETTLING_DIVISOR)
			break;
		history->first_unsettled++;
		hops_fetch(history, number + FETCH_AHEAD);
		if (hop)
			hop_settle(lineage, hop);
	}
}
