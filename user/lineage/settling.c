// SPDX-License-Identifier: MIT
#include "lineage/settling.h"

#include "lineage/links.h"
#include "lineage/route.h"

/* A site is no sink for good once this many frames have gone on, and they are not just a few. */
#define PASSED_FRAMES 32
/* At a high rate, a hop does not wait while more than this part of the history is overwritten. */
#define PATIENCE_DIVISOR 8
#define FETCH_AHEAD 32
#define MAX_FETCHED 64U

/* The visits of a stage that is all of its pipeline would only repeat its row. */
static bool is_alone(const struct lineage *lineage, const struct hop *hop)
{
	const struct vertex *vertex = hop->site->vertex;

	return !hop->from && !hop_is(hop, HOP_CALLS) && !lineage->links && !vertex->inputs &&
	       !vertex->declared_outputs;
}

static void site_review(const struct lineage *lineage, struct site *site)
{
	if (site->continued + site->linked + site->called >= PASSED_FRAMES && site_passes_on(site))
		site->is_passed = true;
	site->is_watched = !site->is_passed || site_may_have_parents(lineage, site) ||
			   lineage->hop_observer.see;
}

void settle_later(struct lineage *lineage, struct hop *hop)
{
	struct history *history = &lineage->history;

	if (hop_is(hop, HOP_UNSETTLED))
		return;
	if (!is_alone(lineage, hop)) {
		/* Each hop comes here once, and settles long before it is overwritten. */
		hop->shape.flags |= HOP_UNSETTLED;
		history->unsettled[history->past_unsettled++ & (history->length - 1)] =
			hop_number(history, hop);
	} else if (!hop->site->continued) {
		return;
	}
	site_review(lineage, hop->site);
}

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
 * A walk back goes from hop to hop, and each has left the cache during the wait. Fetched in the
 * order of the ring, they cost a fraction of that.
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
		uint32_t number =
			history->unsettled[history->first_unsettled & (history->length - 1)];
		struct hop *hop = hop_at(history, number);

		if (hop && hop->end > time &&
		    history->newest - number < history->length / PATIENCE_DIVISOR)
			break;
		history->first_unsettled++;
		hops_fetch(history, number + FETCH_AHEAD);
		if (hop)
			hop_settle(lineage, hop);
	}
}
