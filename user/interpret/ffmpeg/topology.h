/* SPDX-License-Identifier: MIT */
/* The shape of a filter graph: which of its inputs reach an output, and what happens on the way. */
#ifndef INTERPRET_FFMPEG_TOPOLOGY_H
#define INTERPRET_FFMPEG_TOPOLOGY_H

#include <stdbool.h>

#include "base/table.h"
#include "uapi/ffmpeg_probes.h"

enum trait {
	/* Of a filter with several inputs. One with neither passes on its first input's frames. */
	TRAIT_CHOOSES = 1 << 0, /* passes on those of any input */
	TRAIT_MIXES = 1 << 1, /* makes new ones of them all */

	TRAIT_RETIMES = 1 << 2, /* changes the time of frames, and may repeat them */
	TRAIT_REBASES = 1 << 3, /* only moves the first frame's time to zero */
	TRAIT_REORDERS = 1 << 4,
	TRAIT_CUTS = 1 << 5, /* may leave out an input's start or end */
	TRAIT_FADES = 1 << 6, /* spends an input's first frames on another's */
};

struct node {
	struct ffmpeg_node filter;
	unsigned int traits;
	/* What topology_routes() has found between it and the sink. */
	bool reached;
	unsigned int route_traits;
	struct node *mixer; /* the last one, or NULL */
	struct node *next_route;
	/* For the caller: a mixer's stream. */
	bool named;
	uint32_t stream;
};

/* All zeroes is an empty one. */
struct topology {
	struct table nodes; /* by address */
	struct table feeders; /* by the address of the link that they feed */
	unsigned int traits; /* of all filters together */
	bool splits;
	bool complete;
};

/* Gives 0 or -ENOMEM. */
int topology_add(struct topology *topology, const struct ffmpeg_node *filter);

/*
 * The sources whose frames may come out of @sink, in the order of the pads, chained by @next_route
 * until the next call. NULL if they are not known.
 */
struct node *topology_routes(struct topology *topology, uint64_t sink);

/* Whether frames may come out in another order than they went in. */
bool topology_reorders(const struct topology *topology);

/* Whether a source makes its frames itself, rather than getting them from the program. */
bool node_generates(const struct node *node);

/* The seconds in a unit of a source's or a sink's PTS. */
double node_tick(const struct node *node);

void topology_release(struct topology *topology);

#endif
