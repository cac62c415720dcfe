// SPDX-License-Identifier: MIT
#include "lineage/site_sweep.h"

#include <stdlib.h>
#include <string.h>

#include "lineage/links.h"
#include "lineage/pairing.h"

int lineage_forget(struct lineage *lineage, const struct event *event)
{
	struct stream_lineage *stream = &lineage->streams[event->stream];
	struct site *site;

	while ((site = stream->sites)) {
		struct event heir = { .stage = site->stage, .stream = (uint32_t)event->heir };
		int err = site_look_up(lineage, &heir, &site->heir);

		if (err)
			return err;
		pairing_clear(lineage, site, event->time);
		table_remove(&lineage->sites, (uint64_t)site->stage << 32 | site->stream);
		stream->sites = site->next_of_stream;
		site->next_of_stream = lineage->forgotten;
		lineage->forgotten = site;
	}
	*stream = (struct stream_lineage){ .highest_key = INT64_MIN };
	return 0;
}

static void vertex_purge(struct vertex *vertex)
{
	struct site **link = &vertex->sites, *site;

	while ((site = *link)) {
		if (site->heir) {
			*link = site->next_of_stage;
			continue;
		}
		if (site->usual.from && site->usual.from->heir)
			site->usual.from = NULL;
		link = &site->next_of_stage;
	}
}

/* A hop that has yet to settle fails, since its stream has no path any more. */
static void history_purge(struct history *history)
{
	for (struct hop *hop = history->hops; hop < history->hops + history->length; hop++) {
		if (hop->site && hop->site->heir) {
			hop->site = hop->site->heir;
			hop->shape.flags |= HOP_FAILED;
		}
	}
}

static void links_purge(struct links *links)
{
	for (struct link *link = links->ring; link < links->ring + links->length; link++) {
		if (link->site && link->site->heir) {
			link->site = link->site->heir;
			link->stream = link->site->stream;
		}
	}
}

void lineage_purge(struct lineage *lineage)
{
	struct site *site;

	for (size_t i = 0; i < lineage->graph.count; i++)
		vertex_purge(lineage->graph.vertices[i]);
	history_purge(&lineage->history);
	if (lineage->links)
		links_purge(lineage->links);
	memset(lineage->cached_sites, 0, sizeof(lineage->cached_sites));
	while ((site = lineage->forgotten)) {
		lineage->forgotten = site->next_of_stream;
		free(site);
	}
}
