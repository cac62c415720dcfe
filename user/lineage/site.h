/* SPDX-License-Identifier: MIT */
/*
 * A site holds the state of one stream in one stage: see state.h. These functions find a site, and
 * say whether its frames come from other stages and go on to others.
 */
#ifndef LINEAGE_SITE_H
#define LINEAGE_SITE_H

#include "lineage/state.h"

/* The site of @event, which is added if it is new. Fails with -ENOMEM, or -E2BIG for too many. */
int site_look_up(struct lineage *lineage, const struct event *event, struct site **site);

/* The same, by way of a cache. */
static inline int site_find(struct lineage *lineage, const struct event *event, struct site **site)
{
	struct site **cached =
		&lineage->cached_sites[(event->stage * SITE_CACHE_STRIDE + event->stream) %
				       SITE_CACHE_SIZE];
	int err = 0;

	if (unlikely(!*cached || (*cached)->stage != event->stage ||
		     (*cached)->stream != event->stream))
		err = site_look_up(lineage, event, cached);
	*site = *cached;
	return err;
}

/* Whether the frames of @site go on to other stages, or return to a stage that waits for them. */
bool site_passes_on(const struct site *site);

/* Whether most frames of @site are known to have come from other stages. */
static inline bool site_is_fed(const struct site *site)
{
	return site->unfed * 2 < site->hops;
}

/* Forget what was learnt from a graph that has changed. */
void site_follow_graph(struct lineage *lineage, struct site *site);

#endif
