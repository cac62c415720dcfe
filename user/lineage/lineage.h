/* SPDX-License-Identifier: MIT */
/*
 * Lineage: which frame this is, where it has been, and what it was made from. Events go in, and
 * visits, routes and the graph come out. docs/reference/figures.md states the rules. It does no
 * I/O.
 *
 * A visit is one frame in one stage. A site is one stream in one stage. The parts are:
 *
 *	pairing		begins and ends become visits, and fates are inferred
 *	history		the latest visits, as hops: each knows its frame and the hop before it
 *	links		the evidence that one frame was made from another
 *	route		a frame's critical path, from a source to a sink
 *	graph		the edges between stages
 *
 * Evidence may come late, so a hop is only followed back once it has been over for SETTLING_TIME.
 */
#ifndef LINEAGE_LINEAGE_H
#define LINEAGE_LINEAGE_H

#include "lineage/site.h"

/*
 * @lineage is all zeroes. @names outlives it, and may grow. With a @history_length of zero, it only
 * pairs. Gives 0 or -ENOMEM. lineage_release() follows in any case.
 */
int lineage_init(struct lineage *lineage, const struct names *names, struct window window,
		 uint32_t history_length, struct lineage_owner owner);
void lineage_release(struct lineage *lineage);

/* Before each batch of events, catch up with the names. Gives 0 or -ENOMEM. */
int lineage_follow_names(struct lineage *lineage);

/*
 * Take one event. Its ids and times are trusted. Begins, ends, spans and drops may go to the calls
 * of pairing.h instead, which give their visits. Fails like site_look_up().
 */
int lineage_take(struct lineage *lineage, const struct event *event);

/* After each batch: every event up to @now has been taken. Gives 0 or -ENOMEM. */
int lineage_advance(struct lineage *lineage, int64_t now);

/* No more evidence is to come for the hops so far, so follow them all. Gives 0 or -ENOMEM. */
int lineage_settle(struct lineage *lineage);

/*
 * The earliest time that later results can depend on. It is the earliest begin of any frame that is
 * open, or that has ended since the last call, followed back to its sources. Returns INT64_MAX if
 * there is no such frame.
 */
int64_t lineage_reach(struct lineage *lineage);

#endif
