/* SPDX-License-Identifier: MIT */
/* The hops that are over, and wait for late evidence before they are followed back. */
#ifndef LINEAGE_SETTLING_QUEUE_H
#define LINEAGE_SETTLING_QUEUE_H

#include "lineage/hop.h"

/* Queue @hop, which has ended, to be settled. A second call for it does nothing. */
void settle_later(struct lineage *lineage, struct hop *hop);

/*
 * Whether links may lead to the hops of @site. A frame may be received in a stage where it has no
 * visit, as a mixer's output is. The link then leads to the later site where the frame starts.
 */
static inline bool site_may_have_parents(const struct lineage *lineage, const struct site *site)
{
	const struct stream_lineage *stream = &lineage->streams[site->stream];

	return site->receives || stream->has_parents || (site->starts && stream->is_received);
}

#endif
