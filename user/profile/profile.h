/* SPDX-License-Identifier: MIT */
/*
 * The aggregator: events in, figures out, by the rules in docs/reference/figures.md.
 * It serves every source, live or from a file. It does no I/O and reads no clock.
 */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include <stdbool.h>

#include "lineage/lineage.h"
#include "lineage/route.h"
#include "profile/summary.h"

struct profile;

/* @names outlives the profile, and may grow between writes. NULL when out of memory. */
struct profile *profile_new(const struct names *names, struct window window);
/* The same, with one of the shorter histories that lineage.h lists. */
struct profile *profile_new_live(const struct names *names, struct window window,
				 uint32_t history_length);
void profile_free(struct profile *profile);

/* Before any event: also sum the time of nested spans by their callers, for a module's calls. */
void profile_keep_calls(struct profile *profile);

/*
 * Limit how many frames that were taken for dropped are remembered in case their end comes late.
 * @limit is at least 1. Call it before any write.
 */
void profile_limit_missing(struct profile *profile, uint32_t limit);

void profile_observe(struct profile *profile, struct visit_observer observer);

/*
 * Say how many CPUs the traced processes may use, as in struct trace_info. Without this call, no
 * finding reports a shortage of CPUs.
 */
void profile_set_cores(struct profile *profile, uint32_t millicores);

/* Before any write: be told of each hop that has settled, and of each route. */
void profile_observe_hops(struct profile *profile, struct hop_observer observer);
void profile_observe_routes(struct profile *profile, struct route_observer observer);

/* The lineage, which pairs the profile's events into the visits that the figures add up. */
const struct lineage *profile_lineage(const struct profile *profile);

/*
 * Take the next events, those outside the window included. It has the shape of event_sink.write.
 * Ids and times are trusted: whoever read them from outside has checked them.
 * Fails with -ENOMEM, or with -E2BIG past LINEAGE_MAX_SITES pairs of a stage and a stream.
 */
int profile_write(void *profile, const struct event *events, size_t count);

/*
 * Say that all events up to @now have been written, so that older frames can be finished. Returns 0
 * or -ENOMEM.
 */
int profile_advance(struct profile *profile, int64_t now);

/* Count the paths of the last frames too, without waiting for more evidence. Gives 0 or -ENOMEM. */
int profile_settle(struct profile *profile);

/* See lineage_reach(). */
int64_t profile_reach(struct profile *profile);

/* Tell the observer about the frames whose fate is still pending. No event may follow. */
void profile_finish(struct profile *profile);

/*
 * Move the profile's time on to @now without an event. A program that hangs sends no events, but
 * its stall must still grow.
 */
void profile_pass_time(struct profile *profile, int64_t now);

#endif
