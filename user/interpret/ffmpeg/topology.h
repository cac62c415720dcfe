/* SPDX-License-Identifier: MIT */
/* The shape of a filter graph: which of its inputs reach an output, and what happens on the way. */
#ifndef INTERPRET_FFMPEG_TOPOLOGY_H
#define INTERPRET_FFMPEG_TOPOLOGY_H

#include <stdbool.h>

#include "base/table.h"
#include "uapi/ffmpeg_record.h"

enum trait {
	/*
	 * These two are for a filter with several inputs. A filter with neither passes on the
	 * frames of its first input, as overlay does.
	 */
	TRAIT_CHOOSES = 1 << 0, /* passes on the frames of any input, as concat does */
	TRAIT_MIXES = 1 << 1, /* makes new frames out of all its inputs, as hstack does */

	TRAIT_RETIMES = 1 << 2, /* changes the time of frames, and may repeat them */
	TRAIT_REBASES = 1 << 3, /* only moves the first frame's time to zero */
	TRAIT_REORDERS = 1 << 4,
	TRAIT_CUTS = 1 << 5, /* may leave out an input's start or end */
	TRAIT_FADES = 1 << 6, /* blends an input's first frames into another's, as xfade does */
	TRAIT_TRIMS = 1 << 7, /* cuts by time, as trim does */
	TRAIT_THINS = 1 << 8, /* leaves out frames by a rule of its own */
	TRAIT_RESAMPLES = 1 << 9, /* gives the nearest frame at each tick of its time base */
	/*
	 * Only for a chain: it discards frames ahead of a mixer, so we cannot tell which frame is
	 * mixed.
	 */
	TRAIT_HIDES = 1 << 10,
};

#define CHAIN_MAX_RESAMPLERS 2

/*
 * The periods in seconds of a chain's filters with TRAIT_RESAMPLES, from the output back to the
 * input. Unused places are zero.
 */
struct resamplers {
	double periods[CHAIN_MAX_RESAMPLERS];
};

struct filter_node {
	struct ffmpeg_node filter;
	unsigned int traits;
	/* What topology_sources() has found between this filter and the sink. */
	bool reached;
	unsigned int chain_traits;
	struct resamplers resamplers;
	struct filter_node *mixer; /* the mixer nearest to the sink, or NULL */
	struct filter_node *next_source;
	/* The caller keeps a mixer's stream here. */
	bool named;
	uint32_t stream;
};

/* All zeroes is an empty one. */
struct topology {
	struct table nodes; /* by address */
	struct filter_node **order; /* as in the graph */
	size_t order_capacity;
	struct table feeders; /* by the address of the link that they feed */
	unsigned int traits; /* of all filters together */
	bool splits;
	bool complete;
};

/* Gives 0 or -ENOMEM. */
int topology_add(struct topology *topology, const struct ffmpeg_node *filter);

/*
 * The sources whose frames may come out of @sink, in the order of the pads, or NULL if they are not
 * known. They are linked by @next_source, which is valid until the next call. With @sides, the list
 * also has the sources whose frames are only drawn over others, and every filter with several
 * inputs counts as a mixer.
 */
struct filter_node *topology_sources(struct topology *topology, struct filter_node *sink,
				     bool sides);

/* The names of the filters that do any work for @sink, joined by commas. */
void topology_describe(struct topology *topology, struct filter_node *sink, char *text,
		       size_t size);

/* Whether frames may come out in another order than they went in. */
bool topology_reorders(const struct topology *topology);

/* Whether a source makes its frames itself, rather than getting them from the program. */
bool node_generates(const struct filter_node *node);

bool node_is_sink(const struct filter_node *node);

/* The seconds in a unit of a source's or a sink's PTS. */
double node_tick(const struct filter_node *node);

void topology_release(struct topology *topology);

#endif
