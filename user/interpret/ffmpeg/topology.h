/* SPDX-License-Identifier: MIT */
/* The shape of a filter graph: which of its inputs reach an output, and what happens on the way. */
#ifndef INTERPRET_FFMPEG_TOPOLOGY_H
#define INTERPRET_FFMPEG_TOPOLOGY_H

#include <stdbool.h>

#include "base/table.h"
#include "uapi/ffmpeg_record.h"

enum trait {
	/* Of a filter with several inputs. One with neither passes on its first input's frames. */
	TRAIT_CHOOSES = 1 << 0, /* passes on those of any input */
	TRAIT_MIXES = 1 << 1, /* makes new ones of them all */

	TRAIT_RETIMES = 1 << 2, /* changes the time of frames, and may repeat them */
	TRAIT_REBASES = 1 << 3, /* only moves the first frame's time to zero */
	TRAIT_REORDERS = 1 << 4,
	TRAIT_CUTS = 1 << 5, /* may leave out an input's start or end */
	TRAIT_FADES = 1 << 6, /* spends an input's first frames on another's */
	TRAIT_TRIMS = 1 << 7, /* does so by the time */
	TRAIT_THINS = 1 << 8, /* leaves out frames by a rule of its own */
	TRAIT_RESAMPLES = 1 << 9, /* gives the nearest frame at each tick of its time base */
	/* Of a chain: it discards frames ahead of a mixer, so nothing tells which one is mixed. */
	TRAIT_HIDES = 1 << 10,
};

#define CHAIN_MAX_RESAMPLERS 2

/* The periods in seconds of the filters with TRAIT_RESAMPLES, against the flow; then zeroes. */
struct resamplers {
	double periods[CHAIN_MAX_RESAMPLERS];
};

struct node {
	struct ffmpeg_node filter;
	unsigned int traits;
	/* What topology_sources() has found between it and the sink. */
	bool reached;
	unsigned int chain_traits;
	struct resamplers resamplers;
	struct node *mixer; /* the last one, or NULL */
	struct node *next_source;
	/* For the caller: a mixer's stream. */
	bool named;
	uint32_t stream;
};

/* All zeroes is an empty one. */
struct topology {
	struct table nodes; /* by address */
	struct node **order; /* as in the graph */
	size_t order_capacity;
	struct table feeders; /* by the address of the link that they feed */
	unsigned int traits; /* of all filters together */
	bool splits;
	bool complete;
};

/* Gives 0 or -ENOMEM. */
int topology_add(struct topology *topology, const struct ffmpeg_node *filter);

/*
 * The sources whose frames may come out of @sink, in the order of the pads, linked by @next_source
 * until the next call. NULL if they are not known. With @sides, also those whose frames are only
 * laid over another's, and then every filter with several inputs counts as a mixer.
 */
struct node *topology_sources(struct topology *topology, struct node *sink, bool sides);

/* The names of the filters that do any work for @sink, joined by commas. */
void topology_describe(struct topology *topology, struct node *sink, char *text, size_t size);

/* Whether frames may come out in another order than they went in. */
bool topology_reorders(const struct topology *topology);

/* Whether a source makes its frames itself, rather than getting them from the program. */
bool node_generates(const struct node *node);

bool node_is_sink(const struct node *node);

/* The seconds in a unit of a source's or a sink's PTS. */
double node_tick(const struct node *node);

void topology_release(struct topology *topology);

#endif
