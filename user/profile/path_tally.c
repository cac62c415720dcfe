// SPDX-License-Identifier: MIT
#include "profile/path_tally.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/stack_tally.h"
#include "profile/stream_row.h"

/*
 * A frame that was cut into crops reaches the sink once for each. It counts as one frame if the
 * crops arrive within this time of one another.
 */
#define HOLDING_TIME (5 * NS_PER_S)
/*
 * When the table of paths is full and a search found no closed stream's path to evict, the search
 * is repeated only once in this many frames.
 */
#define SEARCH_PERIOD 4096
/*
 * Once a path has this many parts, all streams of a stage share one part. At twice as many, no part
 * is added, and the time goes to a neighbouring one.
 */
#define MAX_PARTS ROUTE_MAX_LEGS

static uint64_t path_key(const struct route *route)
{
	return (uint64_t)route->source->stream << 40 | (uint64_t)route->source->stage << 20 |
	       route->sink->stage;
}

static struct path_tally *path_add(struct path_tallies *tallies, const struct route *route)
{
	struct path_tally *path = malloc(sizeof(*path));

	if (!path || table_put(&tallies->paths, path_key(route), path)) {
		free(path);
		return NULL;
	}
	*path = (struct path_tally){ route->source, route->sink, .tally = TALLY_EMPTY };
	return path;
}

/* The index of the part for @site, which is put at @place if it is new; or -ENOMEM. */
static int part_find(struct path_tally *path, const struct site *site, size_t place)
{
	for (size_t i = 0; i < path->part_count; i++)
		if (path->parts[i].site == site ||
		    (path->part_count >= MAX_PARTS && path->parts[i].site->stage == site->stage))
			return i;
	if (path->part_count == 2 * MAX_PARTS)
		return MIN(place, path->part_count - 1);
	if (array_reserve(path->parts, path->part_capacity, path->part_count + 1))
		return -ENOMEM;
	memmove(path->parts + place + 1, path->parts + place,
		(path->part_count++ - place) * sizeof(*path->parts));
	path->parts[place] = (struct part_tally){ .site = site };
	return place;
}

static void part_add(struct part_tally *part, const struct leg *leg)
{
	part->time += (double)leg->time;
	part->wait += (double)leg->wait;
}

static int parts_add(struct path_tally *path, const struct route *route)
{
	const struct leg *leg = route->legs, *end = leg + route->count;
	size_t place = 0;

	/* Nearly every frame goes the same way as those before it. */
	for (size_t both = MIN(route->count, path->part_count);
	     place < both && path->parts[place].site == leg->site;)
		part_add(&path->parts[place++], leg++);
	for (; leg < end; leg++) {
		int index = place;

		if (place == path->part_count || path->parts[place].site != leg->site) {
			index = part_find(path, leg->site, place);
			if (index < 0)
				return index;
		}
		part_add(&path->parts[index], leg);
		place = MAX(place, (size_t)index + 1);
	}
	return 0;
}

static void path_free(struct path_tally *path)
{
	histogram_release(&path->tally.latencies);
	free(path->ends.recent);
	free(path->parts);
	free(path);
}

/* Free the paths that are @gone. Gives 0 or -ENOMEM. */
static int paths_drop(struct path_tallies *tallies,
		      bool (*gone)(struct path_tallies *tallies, struct path_tally *path))
{
	struct table old = tallies->paths;
	struct path_tally *path;
	int err = 0;

	tallies->paths = (struct table){ 0 };
	table_for_each(&old, path) {
		bool is_gone = gone(tallies, path);

		if (!is_gone && !err)
			err = table_put(&tallies->paths,
					path_key(&(struct route){ .source = path->source,
								  .sink = path->sink }),
					path);
		if (is_gone || err)
			path_free(path);
	}
	table_release(&old);
	return err;
}

static bool source_has_closed(const struct site *source)
{
	return stream_row_of(source)->flow_state.state >= FLOW_CLOSED;
}

static bool give_up_if_closed(struct path_tallies *tallies, struct path_tally *path)
{
	if (!source_has_closed(path->source))
		return false;
	tallies->uncounted += path->tally.fates[FRAME_COMPLETED];
	return true;
}

/* At the limit, closed streams give up their paths to an open one. Gives 0 or -ENOMEM. */
static int paths_make_room(struct path_tallies *tallies, const struct route *route)
{
	if (tallies->paths.count < MAX_PATHS || source_has_closed(route->source) ||
	    tallies->refused++ % SEARCH_PERIOD)
		return 0;
	return paths_drop(tallies, give_up_if_closed);
}

static int route_count(struct path_tallies *tallies, const struct route *route)
{
	struct path_tally *path;

	if (!window_holds(tallies->window, route->end))
		return 0;
	path = table_get(&tallies->paths, path_key(route));
	if (!path && paths_make_room(tallies, route))
		return -ENOMEM;
	if (!path && tallies->paths.count == MAX_PATHS) {
		tallies->uncounted++;
		return 0;
	}
	if (!path) {
		tallies->refused = 0;
		path = path_add(tallies, route);
	}
	if (!path)
		return -ENOMEM;
	if (route->is_copy) {
		path->tally.repeated++;
		return 0;
	}
	if (ends_are_full(&path->ends) && ends_compact(&path->ends))
		return -ENOMEM;
	ends_add(&path->ends, route->end);
	path->tally.fates[FRAME_COMPLETED]++;
	if (!route->timed)
		return 0;
	if (unlikely(tallies->stacks) && stack_tally_take_route(tallies->stacks, route))
		return -ENOMEM;
	trend_add(&path->trend, route->begin, (double)(route->end - route->begin));
	tally_add_latency(&path->tally, route->begin, route->end);
	return histogram_add(&path->tally.latencies, route->end - route->begin) ?:
		       parts_add(path, route);
}

static struct held_route *held_at(struct path_tallies *tallies, uint32_t number)
{
	return &tallies->held[number % MAX_HELD_ROUTES];
}

static int held_set(struct held_route *held, const struct route *route)
{
	if (array_reserve(held->legs, held->capacity, route->count))
		return -ENOMEM;
	memcpy(held->legs, route->legs, route->count * sizeof(*route->legs));
	held->route = *route;
	held->route.legs = held->legs;
	return 0;
}

/*
 * A frame has reached the sink only when its last crop has. So hold its route back, and replace it
 * if a later crop of the same frame arrives.
 */
static int route_hold(struct path_tallies *tallies, const struct route *route)
{
	int err = 0;

	for (uint32_t i = tallies->past_held; i != tallies->first_held; i--) {
		struct held_route *held = held_at(tallies, i - 1);

		if (held->route.first_hop == route->first_hop &&
		    held->route.sink->stage == route->sink->stage)
			return route->end > held->route.end ? held_set(held, route) : 0;
	}
	if (tallies->past_held - tallies->first_held == MAX_HELD_ROUTES)
		err = route_count(tallies, &held_at(tallies, tallies->first_held++)->route);
	err = err ?: held_set(held_at(tallies, tallies->past_held), route);
	tallies->past_held += !err;
	return err;
}

int path_tallies_add(struct path_tallies *tallies, const struct route *route)
{
	return route->may_recur && !route->is_copy ? route_hold(tallies, route) :
						     route_count(tallies, route);
}

int path_tallies_advance(struct path_tallies *tallies, int64_t now)
{
	int err = 0;

	while (!err && tallies->first_held != tallies->past_held &&
	       held_at(tallies, tallies->first_held)->route.end + HOLDING_TIME <= now)
		err = route_count(tallies, &held_at(tallies, tallies->first_held++)->route);
	return err;
}

static bool pass_to_heirs(struct path_tallies *tallies, struct path_tally *path)
{
	path->sink = path->sink->heir ?: path->sink;
	for (size_t i = 0; i < path->part_count; i++)
		path->parts[i].site = path->parts[i].site->heir ?: path->parts[i].site;
	return path->source->heir;
}

/* The held routes are counted first, since they may point to sites that are being forgotten. */
int path_tallies_forget(struct path_tallies *tallies)
{
	int err = path_tallies_advance(tallies, INT64_MAX);

	tallies->first_held = tallies->past_held;
	return paths_drop(tallies, pass_to_heirs) ?: err;
}

void path_tallies_pause(struct path_tallies *tallies, uint8_t origin, int64_t length)
{
	struct path_tally *path;

	table_for_each(&tallies->paths, path)
		if (path->sink->vertex->origin == origin)
			ends_pause(&path->ends, length);
}

void path_tallies_blind(struct path_tallies *tallies, const struct event *gap)
{
	struct path_tally *path;

	table_for_each(&tallies->paths, path)
		if (path->sink->vertex->origin == gap->origin &&
		    path->sink->vertex->domain == gap->domain &&
		    ends_last(&path->ends) <= gap->time)
			ends_pause(&path->ends, gap->until - gap->time);
}

void path_tallies_release(struct path_tallies *tallies)
{
	struct path_tally *path;

	table_for_each(&tallies->paths, path)
		path_free(path);
	table_release(&tallies->paths);
	for (size_t i = 0; i < MAX_HELD_ROUTES; i++)
		free(tallies->held[i].legs);
}
