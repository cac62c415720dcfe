/* SPDX-License-Identifier: MIT */
/*
 * The routes of a profile, added up for each source and each stage that they end in. Which of those
 * are a pipeline's paths is for analysis/paths.h to say, since only the whole trace shows that.
 */
#ifndef PROFILE_PATH_TALLY_H
#define PROFILE_PATH_TALLY_H

#include "lineage/route.h"
#include "profile/state.h"
#include "profile/trend.h"

#define MAX_PATHS 4096
#define MAX_HELD_ROUTES 256

/* In ns, over the timed frames. */
struct part_tally {
	const struct site *site;
	double time, wait;
};

struct path_tally {
	const struct site *source;
	/* The first that was seen; crops may reach the same stage in other streams. */
	const struct site *sink;
	struct tally tally;
	struct ends ends;
	struct trend trend; /* of the latency, by when a frame began */
	struct part_tally *parts; /* from the sink back */
	size_t part_count, part_capacity;
};

/* To initialize, set @window and zero the rest. */
struct path_tallies {
	struct window window;
	struct stack_tally *stacks; /* is given each timed route that counts; or NULL */
	struct table paths;
	uint64_t uncounted; /* the frames of the paths past MAX_PATHS */
	uint64_t refused; /* the frames of open streams among those, since a path was last added */
	/* A ring of the routes that a later crop of the same frame may yet replace. */
	struct held_route {
		struct route route;
		struct leg *legs;
		size_t capacity;
	} held[MAX_HELD_ROUTES];
	uint32_t first_held, past_held;
};

/* These give 0 or -ENOMEM. */
int path_tallies_add(struct path_tallies *tallies, const struct route *route);

/* Count the held routes that no crop is expected to replace after @now. */
int path_tallies_advance(struct path_tallies *tallies, int64_t now);

/* Drop the paths that start at a site that is being forgotten, and point the rest at its heir. */
int path_tallies_forget(struct path_tallies *tallies);

/* As stage_pause(), for the paths that end on one board. */
void path_tallies_pause(struct path_tallies *tallies, uint8_t origin, int64_t length);

/* The same for the paths that a GAP_WAS_BLIND hid, because their sink's probes were out. */
void path_tallies_blind(struct path_tallies *tallies, const struct event *gap);

void path_tallies_release(struct path_tallies *tallies);

#endif
