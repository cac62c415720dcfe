/* SPDX-License-Identifier: MIT */
/*
 * Finds each hop's predecessor: the hop of the same frame that it came from. A declared edge
 * decides. Without one, the predecessor is first inferred from the hops that had ended when the hop
 * began. It is reconsidered when the hops that were still open then have ended too.
 */
#ifndef LINEAGE_PREDECESSOR_H
#define LINEAGE_PREDECESSOR_H

#include "lineage/hop.h"

/* @hop has begun, and is not its frame's first. Gives the hop that it came from, or NULL. */
struct hop *predecessor_begin(struct lineage *lineage, struct hop *hop);

/* @thread has ended @hop, which is HOP_OVERLAPPED. */
void predecessor_end(struct lineage *lineage, struct hop *hop, uint32_t thread);

/* Let @hop come from @from instead, and keep the counts of the sites and edges in step. */
void hop_follow(struct lineage *lineage, struct hop *hop, struct hop *from);

/* @caller waited for @hop, which lies within it. */
void hop_call(struct lineage *lineage, struct hop *hop, struct hop *caller);

#endif
