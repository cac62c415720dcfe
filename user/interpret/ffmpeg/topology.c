// SPDX-License-Identifier: MIT
#include "interpret/ffmpeg/topology.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "interpret/ffmpeg/call.h"

/* This also bounds the depth of walk_visit()'s recursion. */
#define MAX_NODES 4096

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
	{ TRAIT_CUTS | TRAIT_TRIMS, { "*trim", "*segment" } },
	{ TRAIT_CUTS | TRAIT_THINS, { "*select" } },
	{ TRAIT_THINS,
	  { "framestep", "mpdecimate", "thumbnail*", "tile", "interlace", "tinterlace", "weave" } },
	{ TRAIT_RESAMPLES, { "fps" } },
	{ TRAIT_RETIMES,
	  { "setpts", "framerate", "minterpolate", "frc_amf", "fsync", "loop", "tpad", "zoompan",
	    "untile", "freezeframes", "*telecine", "decimate", "dejudder", "repeatfields",
	    "vpp_qsv" } },
};

struct walk {
	const struct topology *topology;
	uint32_t media;
	bool mixes_all; /* every filter with several inputs counts as a mixer */
	struct filter_node *first, **last;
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
	struct filter_node *node;

	if (table_get(&topology->nodes, filter->head.object) || topology->complete ||
	    filter->count > MAX_NODES || topology->nodes.count == MAX_NODES)
		return 0;
	if (array_reserve(topology->order, topology->order_capacity, topology->nodes.count + 1))
		return -ENOMEM;
	node = calloc(1, sizeof(*node));
	if (!node || table_put(&topology->nodes, filter->head.object, node)) {
		free(node);
		return -ENOMEM;
	}
	topology->order[topology->nodes.count - 1] = node;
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

/* Gives whether there was room. */
static bool resamplers_add(struct resamplers *resamplers, double period)
{
	for (size_t i = 0; period && i < CHAIN_MAX_RESAMPLERS; i++)
		if (!resamplers->periods[i]) {
			resamplers->periods[i] = period;
			return true;
		}
	return false;
}

static bool resamplers_equal(const struct resamplers *a, const struct resamplers *b)
{
	for (size_t i = 0; i < CHAIN_MAX_RESAMPLERS; i++)
		if (a->periods[i] != b->periods[i])
			return false;
	return true;
}

/*
 * Visit @node and then the filters that feed it. The other arguments describe the filters between
 * @node and the sink.
 */
static void walk_visit(struct walk *walk, struct filter_node *node, unsigned int traits,
		       struct filter_node *mixer, struct resamplers resamplers)
{
	uint32_t pads = MIN(node->filter.input_count, FFMPEG_MAX_PADS);
	unsigned int own = node->traits | (walk->mixes_all && pads > 1 ? TRAIT_MIXES : 0);

	/* One input reaches the sink by two paths, so its parts can be joined in any order. */
	if (node->reached && !mixer)
		traits |= TRAIT_REORDERS;
	/*
	 * After such a filter, the frame that a later setpts moves to zero may not be the input's
	 * first.
	 */
	if (traits & TRAIT_REBASES && own & (TRAIT_CUTS | TRAIT_MIXES | TRAIT_RESAMPLES))
		traits |= TRAIT_RETIMES;
	if (own & TRAIT_RESAMPLES && !resamplers_add(&resamplers, node_tick(node)))
		traits |= TRAIT_RETIMES;
	if (mixer && own & (TRAIT_CUTS | TRAIT_THINS))
		traits |= TRAIT_HIDES;
	/* An input that comes by two ways may give a picture two of its frames. */
	if (node->reached && !resamplers_equal(&node->resamplers, &resamplers))
		traits |= TRAIT_HIDES;
	traits |= own & ~TRAIT_FADES;
	if (node->reached && !(traits & ~node->chain_traits))
		return;
	if (!node->reached && !pads && node->filter.head.media == walk->media) {
		*walk->last = node;
		walk->last = &node->next_source;
	}
	node->reached = true;
	node->chain_traits |= traits;
	node->resamplers = resamplers;
	node->mixer = mixer ?: own & TRAIT_MIXES ? node : NULL;
	if (!(own & (TRAIT_CHOOSES | TRAIT_MIXES)))
		pads = MIN(pads, 1);
	for (uint32_t i = 0; i < pads; i++) {
		struct filter_node *feeder =
			table_get(&walk->topology->feeders, node->filter.inputs[i]);

		if (feeder)
			walk_visit(walk, feeder, traits | (i ? own & TRAIT_FADES : 0), node->mixer,
				   resamplers);
	}
}

static struct filter_node *topology_walk(struct topology *topology, struct filter_node *sink,
					 bool mixes_all)
{
	struct walk walk = { topology, sink->filter.head.media, mixes_all, .last = &walk.first };
	struct filter_node *node;

	table_for_each(&topology->nodes, node) {
		node->reached = false;
		node->chain_traits = 0;
		node->next_source = NULL;
	}
	walk_visit(&walk, sink, 0, NULL, (struct resamplers){ 0 });
	return walk.first;
}

struct filter_node *topology_sources(struct topology *topology, struct filter_node *sink,
				     bool sides)
{
	struct filter_node *first =
		topology->complete ? topology_walk(topology, sink, sides) : NULL;

	/*
	 * If the only source is a generated background, the inputs that are drawn over it count as
	 * mixed.
	 */
	if (first && !first->next_source && node_generates(first))
		return topology_walk(topology, sink, true);
	return first;
}

/* These only pass frames on. */
static bool node_is_idle(const struct filter_node *node)
{
	static const char *const idle[] = { "buffer", "buffersink", "null", "format", "split" };
	const char *name = node->filter.name;

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		if (!strcmp(name, idle[i]) || (*name == 'a' && !strcmp(name + 1, idle[i])))
			return true;
	return false;
}

static bool list_has(const char *list, const char *name)
{
	for (const char *at = list; *at; at += strcspn(at, ","), at += !!*at)
		if (strcspn(at, ",") == strlen(name) && !strncmp(at, name, strlen(name)))
			return true;
	return false;
}

void topology_describe(struct topology *topology, struct filter_node *sink, char *text, size_t size)
{
	size_t length = 0;

	*text = '\0';
	topology_walk(topology, sink, true);
	for (size_t i = 0; i < topology->nodes.count && length < size; i++) {
		const struct filter_node *node = topology->order[i];

		if (node->reached && !node_is_idle(node) && !list_has(text, node->filter.name))
			length += snprintf(text + length, size - length, "%s%s", length ? "," : "",
					   node->filter.name);
	}
	if (!length)
		snprintf(text, size, "null");
}

bool topology_reorders(const struct topology *topology)
{
	return topology->traits & (TRAIT_REORDERS | (topology->splits ? TRAIT_CHOOSES : 0));
}

bool node_generates(const struct filter_node *node)
{
	return strcmp(node->filter.name, "buffer") != 0 &&
	       strcmp(node->filter.name, "abuffer") != 0;
}

bool node_is_sink(const struct filter_node *node)
{
	return !strcmp(node->filter.name, "buffersink") ||
	       !strcmp(node->filter.name, "abuffersink");
}

double node_tick(const struct filter_node *node)
{
	return rational_value(node->filter.time_base);
}

void topology_release(struct topology *topology)
{
	table_free_all(&topology->nodes);
	table_release(&topology->feeders);
	free(topology->order);
}
