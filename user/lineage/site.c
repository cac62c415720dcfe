// SPDX-License-Identifier: MIT
#include "lineage/site.h"

#include <errno.h>
#include <stdlib.h>

/* If at most a tenth of a site's frames go on to other stages, it still counts as a sink. */
#define ONWARD_DIVISOR 10

void site_follow_graph(struct lineage *lineage, struct site *site)
{
	site->usual.from = NULL;
	site->is_followed = site->vertex->is_step && lineage->history.length;
	lineage->history.reuses_keys |=
		site->is_followed && site->vertex->flags & STAGE_REUSED_KEYS;
}

int site_look_up(struct lineage *lineage, const struct event *event, struct site **found)
{
	uint64_t key = (uint64_t)event->stage << 32 | event->stream;
	struct stream_lineage *stream = &lineage->streams[event->stream];
	size_t count = lineage->sites.count;
	struct site *site;

	*found = table_get(&lineage->sites, key);
	if (*found)
		return 0;
	if (count == LINEAGE_MAX_SITES)
		return -E2BIG;
	site = calloc(1, lineage->owner.site_size);
	if (!site || table_put(&lineage->sites, key, site)) {
		free(site);
		return -ENOMEM;
	}
	site->stage = event->stage;
	site->stream = event->stream;
	site->vertex = lineage->graph.vertices[event->stage];
	site->shard = site->vertex->shard;
	stream->shards |= 1ULL << site->shard;
	site->open.site = site->missing.site = site;
	site->open.salt = hash_u64(2 * count);
	site->missing.salt = hash_u64(2 * count + 1);
	site->is_watched = true;
	site_follow_graph(lineage, site);
	site->next_of_stream = stream->sites;
	site->next_of_stage = site->vertex->sites;
	*found = stream->sites = site->vertex->sites = site;
	return lineage->owner.add_site ? lineage->owner.add_site(lineage->owner.context, site) : 0;
}

bool site_passes_on(const struct site *site)
{
	uint64_t onward = site->continued + site->linked;
	/*
	 * With tokens or declared edges, a single frame that goes on is proof. Only with stages
	 * that the program marks itself can one follow another by coincidence.
	 */
	bool certain = site->sends ||
		       (site->vertex->flags & STAGE_TRACKED && site->vertex->declared_outputs);

	return site->is_passed || onward > (certain ? 0 : site->hops / ONWARD_DIVISOR) ||
	       site->called * 2 > site->hops;
}
