/* SPDX-License-Identifier: MIT */
/*
 * The wait between a hop's end and following it back. A link, the end of a caller, or a send from
 * a board whose clock is behind may all come after the hops that they explain.
 */
#ifndef LINEAGE_SETTLING_H
#define LINEAGE_SETTLING_H

#include "lineage/hop.h"

/* @hop is over. A second call for it does nothing. */
void settle_later(struct lineage *lineage, struct hop *hop);

/* Follow the hops that were over by @time. */
void settle_until(struct lineage *lineage, int64_t time);

/* A frame may be received in a stage that it has no visit to, as a mixer's is. It then starts
 * later. */
static inline bool site_may_have_parents(const struct lineage *lineage, const struct site *site)
{
	const struct stream_lineage *stream = &lineage->streams[site->stream];

	return site->receives || stream->has_parents || (site->starts && stream->is_received);
}

#endif
