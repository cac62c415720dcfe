/* SPDX-License-Identifier: MIT */
/*
 * A child that has lost the recorder's variable can come and go between two passes. The kernel
 * still tells us, afterwards, that it mapped a region, so that its events are not missed in
 * silence. Where perf events are forbidden, nothing is sighted.
 */
#ifndef SOURCE_MEMORY_SHORT_LIVED_H
#define SOURCE_MEMORY_SHORT_LIVED_H

#include "source/process/tree.h"

/* All zeroes but for the tree's @poll_fd is one that watches nothing. */
struct sightings {
	struct tree tree;
	struct sighting {
		pid_t pid;
		int64_t time;
	} * list;
	size_t count, capacity;
	int64_t news_at; /* when a process last came, went or mapped a file */
};

/* Watch @pid, and all that it starts from now on. */
void sightings_watch(struct sightings *sightings, pid_t pid);

/* Add the processes that have mapped a region since the last call, each once. */
void sightings_read(struct sightings *sightings);

/* Whether no process has changed for a while, and the tree's @poll_fd will tell when one does. */
bool sightings_are_calm(const struct sightings *sightings);

void sightings_release(struct sightings *sightings);

#endif
