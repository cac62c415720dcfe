/* SPDX-License-Identifier: MIT */
/* Stores the links between frames that events report, and binds them to hops. See link.h. */
#ifndef LINEAGE_LINKS_H
#define LINEAGE_LINKS_H

#include "lineage/link.h"

static inline bool event_is_link(const struct event *event)
{
	return event->kind == EVENT_LINK_FROM || event->kind == EVENT_LINK_TO ||
	       event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE ||
	       event->kind == EVENT_PARENT || event->kind == EVENT_CHILD;
}

/* Fails like site_look_up(). */
int links_take(struct lineage *lineage, const struct event *event);

/*
 * Bind the links to @hop's parents, and check whether its frame came back from a batch. Call it
 * only if @lineage->links is set.
 */
void links_bind(struct lineage *lineage, struct hop *hop);

void links_free(struct links *links);

#endif
