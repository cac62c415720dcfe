// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/route.h"

#include "base/util.h"

static struct route *routes_end(const struct routes *routes)
{
	return routes->count ? routes->all + routes->count : NULL;
}

static bool routes_differ(const struct route *a, const struct route *b)
{
	return !a->inlet->named || !b->inlet->named ||
	       a->inlet->latest.stream != b->inlet->latest.stream;
}

/*
 * Raw video from two inputs can be alike in all that a frame carries. concat takes its inputs in
 * turn, which settles it, unless something on the way decides where an input starts or ends.
 */
static struct match routes_match_stamp(const struct routes *routes, const struct ffmpeg_call *call)
{
	struct match best = { 0 };
	unsigned int most = 0, likeness;
	bool doubtful = false;

	for (struct route *route = routes->all; route < routes_end(routes); route++) {
		bool repeats = route->traits & TRAIT_RETIMES;
		uint64_t due = route->traits & TRAIT_REORDERS ? 0 : route->next;
		struct inlet_frame *frame;

		if (!route->inlet || route->mixer)
			continue;
		frame = inlet_find(route->inlet, call, due - (due && repeats),
				   repeats && route == routes->current ? 0 : routes->bit,
				   &likeness);
		likeness &= ~LIKE_PTS;
		if (!frame || likeness < most)
			continue;
		doubtful = best.route && likeness == most &&
			   (doubtful || (routes_differ(route, best.route) &&
					 (route->traits | best.route->traits) & TRAIT_CUTS));
		if (likeness > most || route == routes->current)
			best = (struct match){ route, frame, false };
		most = likeness;
	}
	return doubtful ? (struct match){ 0 } : best;
}

/* The route that every output takes, or the first of those that are all mixed into it. */
static struct route *routes_only(const struct routes *routes)
{
	for (struct route *route = routes->all; route < routes_end(routes); route++)
		if (routes->count > 1 && (!route->mixer || route->mixer != routes->all->mixer))
			return NULL;
	return routes->all;
}

/* A mix is timed from the frame that waited longest. */
static struct match routes_match_time(const struct routes *routes, const struct ffmpeg_call *call,
				      bool whole)
{
	unsigned int unknown = TRAIT_RETIMES | TRAIT_REORDERS | TRAIT_CHOOSES;
	struct match none = { .route = routes_only(routes) }, best = none;

	if (!none.route || call->media != FFMPEG_VIDEO || call->pts == FFMPEG_NO_PTS)
		return none;
	for (struct route *route = routes->all; route < routes_end(routes); route++) {
		double pts = (double)call->pts * route->ticks;
		struct inlet_frame *frame;

		if (!route->inlet)
			continue;
		if (route->traits & (unknown | (whole ? 0 : TRAIT_REBASES)))
			return none;
		if (route->traits & TRAIT_REBASES)
			pts += (double)route->inlet->first_pts;
		/* The output's PTS has been rounded. */
		frame = inlet_find_pts(route->inlet, pts, route->ticks * 0.501);
		if (frame && (!best.frame || frame->time < best.frame->time))
			best = (struct match){ route, frame, true };
	}
	return best;
}

struct match routes_match(const struct routes *routes, const struct ffmpeg_call *call, bool whole)
{
	struct match match = routes_match_stamp(routes, call);

	return match.frame ? match : routes_match_time(routes, call, whole);
}

/* The frames before @index that have not come out never will. */
static void route_catch_up(struct route *route, uint64_t index, struct lineage *lineage,
			   const struct ffmpeg_call *call)
{
	if (!route->astray && route->next + route->strays < index)
		station_drop(route->station, lineage, index - route->next - route->strays, call);
	route->next = MAX(route->next, index);
	route->strays = 0;
	route->astray = false;
}

void routes_advance(struct routes *routes, struct match match, struct station *station,
		    struct lineage *lineage, const struct ffmpeg_call *call)
{
	struct route *route = match.route;
	bool repeated = match.frame && match.frame->taken & routes->bit;

	if (!route) {
		routes_lose(routes);
		return;
	}
	if (!match.frame) {
		route->strays++;
		return;
	}
	match.frame->taken |= routes->bit;
	routes->current = route;
	/* Audio is cut up anew, and a mixer's inputs all go into its pictures. */
	if (call->media != FFMPEG_VIDEO || route->mixer)
		return;
	route->astray |= !route->station && route->traits & TRAIT_FADES;
	route->station = station;
	if (match.by_time || route->traits & TRAIT_REORDERS) {
		/* Which are missing shows only at the end, by their number. */
		route->strays += match.by_time || !repeated;
	} else {
		route_catch_up(route, match.frame->index, lineage, call);
		route->next = MAX(route->next, match.frame->index + 1);
	}
}

void routes_lose(struct routes *routes)
{
	for (struct route *route = routes->all; route < routes_end(routes); route++)
		route->astray = true;
}

void routes_finish(struct routes *routes, struct lineage *lineage, const struct ffmpeg_call *call)
{
	for (struct route *route = routes->all; route < routes_end(routes); route++)
		if (route->station)
			route_catch_up(route, route->inlet->count, lineage, call);
}
