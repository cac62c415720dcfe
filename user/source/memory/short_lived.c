// SPDX-License-Identifier: MIT
#include "source/memory/short_lived.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/util.h"
#include "source/memory/region_finder.h"

/* The events take a descriptor for each thread and CPU, and regions need theirs more. */
#define FEWEST_DESCRIPTORS 1024
/* Within this time, every search that a change calls for has been made. */
#define UNREST (2200 * NS_PER_MS)

void sightings_watch(struct sightings *sightings, pid_t pid)
{
	if (sysconf(_SC_OPEN_MAX) < FEWEST_DESCRIPTORS)
		return;
	sightings->tree.of_data = true;
	tree_add(&sightings->tree, (struct news){ .kind = NEWS_RUNNING, .pid = pid }, true);
}

static bool sightings_have(const struct sightings *sightings, pid_t pid)
{
	for (size_t i = sightings->count; i--;)
		if (sightings->list[i].pid == pid)
			return true;
	return false;
}

void sightings_read(struct sightings *sightings)
{
	struct tree *tree = &sightings->tree;

	if (!tree->of_data)
		return;
	tree_read(tree);
	if (tree->count)
		sightings->news_at = tree->read_at;
	for (size_t i = 0; i < tree->count; i++) {
		const struct news *news = &tree->news[i];

		if (news->kind == NEWS_MAP && !strcmp(news->path, REGION_LINK) &&
		    !sightings_have(sightings, news->pid) &&
		    !array_reserve(sightings->list, sightings->capacity, sightings->count + 1))
			sightings->list[sightings->count++] =
				(struct sighting){ news->pid, news->time };
	}
	tree_clear(tree);
}

/* A process that gains privileges loses its perf events, and seems to be ending from then on. */
bool sightings_are_calm(const struct sightings *sightings)
{
	const struct tree *tree = &sightings->tree;

	return tree->of_data && !tree->polled_count && !tree->ending_count && !tree->stirred &&
	       !sightings->count && tree->read_at - sightings->news_at > UNREST;
}

void sightings_release(struct sightings *sightings)
{
	tree_release(&sightings->tree);
	free(sightings->list);
}
