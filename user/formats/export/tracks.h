/* SPDX-License-Identifier: MIT */
/* Where an export draws things. A pipeline is a process, and the tracer has one of its own. */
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

/* All zeroes but @names is a new one. */
struct tracks {
	const struct names *names;
	struct track tracer; /* its lanes hold gaps, and its notes the closing of streams */
	struct track *stages;
	char **streams; /* as JSON */
	size_t stage_count, stream_count;
	size_t stage_capacity, stream_capacity;
	struct names pipelines; /* their names, held as streams */
	uint32_t lane_count;
};

/* Catch up with the names. Gives 0 or -ENOMEM. */
int tracks_update(struct tracks *tracks);

/* The thread id of a lane that is free for an interval, -ENOSPC if there is none, or -ENOMEM. */
int tracks_place(struct tracks *tracks, struct track *track, int64_t begin, int64_t end);

/* The events, each after a comma, that name the tracks in use and put them in flow order. */
void tracks_print(struct tracks *tracks, const struct summary *summary, FILE *out);

void tracks_release(struct tracks *tracks);

#endif
