/* SPDX-License-Identifier: MIT */
/* Decides when probes fire so often that they harm the program, and how long they then stay out. */
#ifndef SOURCE_GOVERNOR_H
#define SOURCE_GOVERNOR_H

#include <stdbool.h>

#include "base/table.h"

/* Its limits are in hits a second, and zero for none. The rest starts as zero. */
struct governor {
	int64_t limit, thread_limit;

	int64_t counted_from;
	uint64_t hits, most_of_a_thread;
	struct table threads; /* the hits of each, in place of a pointer */
	int64_t pause, resume_at; /* the latest */
};

/* @thread may be zero. */
void governor_count(struct governor *governor, uint32_t thread, uint64_t hits);

/* Whether the probes must come out now. They may then go back in at @governor->resume_at. */
bool governor_stops(struct governor *governor, int64_t now);

/* Begin a new count, when the probes have gone in. */
void governor_start(struct governor *governor, int64_t now);

void governor_release(struct governor *governor);

#endif
