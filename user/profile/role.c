// SPDX-License-Identifier: MIT
#include "profile/role.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Stages with both these flags are named by a framework, which numbers them: queue0, queue1. */
#define STAGE_OF_FRAMEWORK (STAGE_TRACKED | STAGE_OWN_TIME)

/* Sums of hashes, so that the order of the edges does not matter. */
struct neighbours {
	uint64_t kind;
	uint64_t before, after; /* the kinds of its neighbours */
	uint64_t upstream; /* the sum of role.place over the stages that feed it */
	bool is_branch; /* it is one of several that a stage feeds */
};

static bool is_word_at(const char *text, const char *at, const char *word, size_t length)
{
	return length && !strncmp(at, word, length) && !isalnum((unsigned char)at[length]) &&
	       (at == text || !isalpha((unsigned char)at[-1]));
}

static const char *only_stream(const struct node *node, const struct names *names)
{
	size_t position = 0;
	const struct stream_row *stream_row = table_next(&node->stage->stream_rows, &position);

	return node->stage->stream_rows.count == 1 ? names->streams[stream_row->stream] : "";
}

/*
 * A hash of what kind of stage @node is. Without a factory, only its name can tell. The name of its
 * only stream is left out of that, so "decode_door" and "decode_yard" are of one kind if their
 * streams are "door" and "yard". But "resnet18" and "resnet152" are different kinds.
 */
static uint64_t kind_of(const struct node *node, const struct names *names)
{
	const struct stage_name *name = node->name;
	const char *module = name->module ?: "", *stream = only_stream(node, names);
	bool numbered = (name->flags & STAGE_OF_FRAMEWORK) == STAGE_OF_FRAMEWORK;
	size_t length = strcspn(stream, ":/"), kept = 0;
	char stem[NAMES_MAX_LENGTH + 1];

	if (name->factory)
		return hash_text(hash_text(2, name->factory), name->process);
	for (const char *at = module; *at; at++) {
		if (is_word_at(module, at, stream, length))
			at += length - 1;
		else if (!numbered || !isdigit((unsigned char)*at))
			stem[kept++] = *at;
	}
	stem[kept] = '\0';
	return hash_text(hash_text(1, stem), name->process);
}

static void note_bin_edge(struct node *from, struct node *to)
{
	if (!from->name->bin)
		return;
	if (!to->name->bin || strcmp(from->name->bin, to->name->bin) != 0) {
		from->role.leaves_bin = true;
	} else if (figures_are_used(&from->figures) && figures_are_used(&to->figures)) {
		from->role.outputs_in_bin++;
		to->role.inputs_in_bin++;
	}
}

/*
 * Only the edges between tracked stages count for a role. The others are inferred from the frames,
 * and so differ between runs by chance.
 */
static void note_edges(struct neighbours *all, struct node *from)
{
	from->role.is_last = !from->next_count;
	for (size_t i = 0; i < from->next_count; i++) {
		struct node *to = from->next[i];

		note_bin_edge(from, to);
		if (!(to->name->flags & from->name->flags & STAGE_TRACKED))
			continue;
		all[from->id].after += all[to->id].kind;
		all[to->id].before += all[from->id].kind;
		all[to->id].is_branch |= from->next_count > 1;
	}
}

/*
 * What follows a stage counts only where it tells the branches of a tee apart. Otherwise a decoder
 * that never got to link its output would have no peers.
 */
static void node_place(struct node *node, struct neighbours *all)
{
	const struct neighbours *own = &all[node->id];

	node->role.by_name = !node->name->factory && !(node->name->flags & STAGE_TRACKED);
	node->role.job =
		hash_mix(hash_mix(own->kind, own->before), own->is_branch ? own->after : 0);
	node->role.place = hash_mix(node->role.job, own->upstream);
	for (size_t i = 0; i < node->next_count; i++)
		if (node->next[i]->name->flags & node->name->flags & STAGE_TRACKED)
			all[node->next[i]->id].upstream += node->role.place;
}

int roles_find(struct graph *graph, const struct names *names)
{
	struct neighbours *all = calloc(graph->count + 1, sizeof(*all));

	if (!all)
		return -ENOMEM;
	for (size_t i = 0; i < graph->count; i++)
		all[i].kind = kind_of(&graph->nodes[i], names);
	for (size_t i = 0; i < graph->count; i++)
		note_edges(all, &graph->nodes[i]);
	for (size_t i = 0; i < graph->count; i++)
		node_place(graph->order[i], all);
	free(all);
	return 0;
}
