// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/topology.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* From libavfilter's sources. The patterns take in the variants for audio and for hardware. */
static const struct {
	unsigned int traits;
	const char *patterns[17];
} kinds[] = {
	{ TRAIT_CHOOSES, { "concat", "acrossfade" } },
	{ TRAIT_CHOOSES | TRAIT_FADES, { "xfade*" } },
	{ TRAIT_CHOOSES | TRAIT_CUTS, { "*interleave", "*streamselect", "framepack" } },
	{ TRAIT_MIXES,
	  { "[hvx]stack*", "mix", "amix", "amerge", "join", "xmedian", "mergeplanes" } },
	{ TRAIT_REORDERS, { "*reverse", "shuffleframes", "random" } },
	{ TRAIT_CUTS, { "*trim", "*select", "*segment" } },
	{ TRAIT_RETIMES,
	  { "setpts", "fps", "framerate", "minterpolate", "frc_amf", "fsync", "loop", "tpad",
	    "zoompan", "untile", "freezeframes", "*telecine", "decimate", "dejudder",
	    "repeatfields", "vpp_qsv" } },
};

struct walk {
	const struct topology *topology;
	uint32_t media;
	bool mixes_all; /* every filter with several inputs counts as a mixer */
	struct node *first, **last;
};

static unsigned int filter_traits(const struct ffmpeg_node *filter)
{
	if (!strcmp(filter->name, "setpts") && !strcmp(filter->expression, "PTS-STARTPTS"))
		return TRAIT_REBASES;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		for (const char *const *pattern = kinds[i].patterns; *pattern; pattern++)
			if (!fnmatch(*pattern, filter->name, 0))
				return kinds[i].traits;
	/* Such as scale2ref: nothing tells which input goes to which output. */
	return filter->input_count > 1 && filter->output_count > 1 ? TRAIT_CHOOSES | TRAIT_CUTS : 0;
}

int topology_add(struct topology *topology, const struct ffmpeg_node *filter)
{
	struct node *node;

	if (table_get(&topology->nodes, filter->object))
		return 0;
	node = calloc(1, sizeof(*node));
	if (!node || table_put(&topology->nodes, filter->object, node)) {
		free(node);
		return -ENOMEM;
	}
	node->filter = *filter;
	node->traits = filter_traits(filter);
	topology->traits |= node->traits;
	topology->splits |= filter->input_count == 1 && filter->output_count > 1;
	topology->complete = topology->nodes.count == filter->count;
	for (uint32_t i = 0; i < MIN(filter->output_count, FFMPEG_MAX_PADS); i++)
		if (table_put(&topology->feeders, filter->outputs[i], node))
			return -ENOMEM;
	return 0;
}

/* Against the flow. @traits are those of the filters after @node. */
static void walk_visit(struct walk *walk, struct node *node, unsigned int traits,
		       struct node *mixer)
{
	uint32_t pads = MIN(node->filter.input_count, FFMPEG_MAX_PADS);
	unsigned int own = node->traits | (walk->mixes_all && pads > 1 ? TRAIT_MIXES : 0);

	/* Pieces of one input can be joined in any order. */
	if (node->reached && !mixer)
		traits |= TRAIT_REORDERS;
	/* Zero is then the time of some other frame than the input's first. */
	if (traits & TRAIT_REBASES && own & (TRAIT_CUTS | TRAIT_MIXES))
		traits |= TRAIT_RETIMES;
	traits |= own & ~TRAIT_FADES;
	if (node->reached && !(traits & ~node->route_traits))
		return;
	if (!node->reached && !pads && node->filter.media == walk->media) {
		*walk->last = node;
		walk->last = &node->next_route;
	}
	node->reached = true;
	node->route_traits |= traits;
	node->mixer = mixer ?: own & TRAIT_MIXES ? node : NULL;
	if (!(own & (TRAIT_CHOOSES | TRAIT_MIXES)))
		pads = MIN(pads, 1);
	for (uint32_t i = 0; i < pads; i++) {
		struct node *feeder = table_get(&walk->topology->feeders, node->filter.inputs[i]);

		if (feeder)
			walk_visit(walk, feeder, traits | (i ? own & TRAIT_FADES : 0), node->mixer);
	}
}

static struct node *topology_walk(struct topology *topology, struct node *sink, bool mixes_all)
{
	struct walk walk = { topology, sink->filter.media, mixes_all, .last = &walk.first };
	struct node *node;

	table_for_each(&topology->nodes, node) {
		node->reached = false;
		node->route_traits = 0;
		node->next_route = NULL;
	}
	walk_visit(&walk, sink, 0, NULL);
	return walk.first;
}

struct node *topology_routes(struct topology *topology, uint64_t sink)
{
	struct node *end = topology->complete ? table_get(&topology->nodes, sink) : NULL;
	struct node *first = end ? topology_walk(topology, end, false) : NULL;

	/* What is laid over a blank background is a mosaic. */
	if (first && !first->next_route && node_generates(first))
		return topology_walk(topology, end, true);
	return first;
}

bool topology_reorders(const struct topology *topology)
{
	return topology->traits & (TRAIT_REORDERS | (topology->splits ? TRAIT_CHOOSES : 0));
}

bool node_generates(const struct node *node)
{
	return strcmp(node->filter.name, "buffer") != 0 &&
	       strcmp(node->filter.name, "abuffer") != 0;
}

double node_tick(const struct node *node)
{
	return (double)node->filter.time_base[0] / MAX(node->filter.time_base[1], 1);
}

void topology_release(struct topology *topology)
{
	table_free_all(&topology->nodes);
	table_release(&topology->feeders);
}
