/* SPDX-License-Identifier: MIT */
/*
 * Frees the sites of streams that have closed. Many things point at a site, so this takes two
 * steps. First lineage_forget() sets each stream aside. Then lineage_purge() makes one pass that
 * redirects every pointer to the site's heir: the site that takes over its counts.
 */
#ifndef LINEAGE_SITE_SWEEP_H
#define LINEAGE_SITE_SWEEP_H

#include "lineage/lineage.h"

/*
 * Handle an EVENT_FORGET. The stream's frames get their final fates. Each of its sites gets a @heir
 * and moves to the list @lineage->forgotten. Fails like site_look_up().
 */
int lineage_forget(struct lineage *lineage, const struct event *event);

/*
 * Free the sites on @lineage->forgotten. Call it before the next event, once the lineage's owner
 * has dropped its own pointers to them.
 */
void lineage_purge(struct lineage *lineage);

#endif
