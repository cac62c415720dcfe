// SPDX-License-Identifier: MIT
#include "lineage/settling_queue.h"

/*
 * Once this many frames have gone on from a site, and site_passes_on() holds, it is never again
 * treated as a sink.
 */
#define PASSED_FRAMES 32

/*
 * Whether the hop's stage is connected to no other. Its route would only repeat the stage's own
 * figures, so none is made.
 */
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
		history->unsettled[history->past_unsettled++ & history->mask] =
			hop_number(history, hop);
	} else if (!hop->site->continued) {
		return;
	}
	site_review(lineage, hop->site);
}
