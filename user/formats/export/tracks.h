/* SPDX-License-Identifier: MIT */
/*
 * Assigns the process and thread ids that an export draws on. Each pipeline appears as a process,
 * and each stage as some of its threads. The tracer has a process of its own.
 */
#ifndef FORMATS_EXPORT_TRACKS_H
#define FORMATS_EXPORT_TRACKS_H

#include <stdio.h>

#include "formats/dialect.h"
#include "formats/export/track_packer.h"
#include "model/names.h"
#include "profile/summary.h"

/* The first members of each of our metadata events. */
#define TRACK_METADATA "\"ph\":\"M\",\"cat\":\"" CHROME_OWN_CATEGORY "track\""

struct track {
	uint32_t pid;
	uint32_t tid; /* of the first lane */
	char *label;
	char *quoted; /* @label as JSON */
	struct track_packer lanes;
	bool has_drops, has_notes, printed;
};

/* To initialize it, set @names and zero the rest. */
struct tracks {
	const struct names *names;
	struct track tracer; /* its lanes hold gaps, and its notes the closing of streams */
	struct track *stages;
	char **streams; /* as JSON */
	size_t stage_count, stream_count;
	size_t stage_capacity, stream_capacity;
	struct names pipelines; /* numbers the pipelines, by storing their names as streams */
	uint32_t lane_count;
};

/* Add the stages and streams that @names has gained since the last call. Returns 0 or -ENOMEM. */
int tracks_update(struct tracks *tracks);

/* The thread id of a lane that is free for an interval, -ENOSPC if there is none, or -ENOMEM. */
int tracks_place(struct tracks *tracks, struct track *track, int64_t begin, int64_t end);

/*
 * Write the metadata events that name the tracks in use, and sort them in the order in which frames
 * flow. Each has a comma before it.
 */
void tracks_print(struct tracks *tracks, const struct summary *summary, FILE *out);

void tracks_release(struct tracks *tracks);

#endif
