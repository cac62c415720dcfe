/* SPDX-License-Identifier: MIT */
/*
 * Frees the sites of streams that have closed. Many things point at a site, so it takes two steps:
 * each stream is set aside, and then one pass over everything points them at the sites' heirs.
 */
#ifndef LINEAGE_FORGETTING_H
#define LINEAGE_FORGETTING_H

#include "lineage/lineage.h"

/*
 * Take an EVENT_FORGET. Its frames get their last fates, and each of its sites gets a @heir and
 * goes on the list @lineage->forgotten. Fails like site_look_up().
 */
int lineage_forget(struct lineage *lineage, const struct event *event);

/* Free that list, before any other event is taken. The owner no longer points at its sites. */
void lineage_purge(struct lineage *lineage);

#endif
