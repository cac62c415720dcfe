/* SPDX-License-Identifier: MIT */
/* How frames and other events look as Chrome trace events. docs/traces.md lists them. */
#ifndef FORMATS_EXPORT_RENDERER_H
#define FORMATS_EXPORT_RENDERER_H

#include "formats/export/arrows.h"
#include "formats/export/number_writer.h"
#include "formats/export/tracks.h"

#define RENDERER_CACHED_TRACKS 4096

/*
 * The formatted "pid" and "tid" members of a track, ready to be copied into its events. The thread
 * id is enough as a key, since it belongs to only one process.
 */
struct track_ids {
	uint32_t tid, length;
	char text[48];
};

/* To initialize it, set @tracks.names, @arrows and @numbers.out, and zero the rest. */
struct renderer {
	struct tracks tracks;
	struct arrows *arrows;
	uint64_t last_id;
	int status;
	struct track_ids id_cache[RENDERER_CACHED_TRACKS];
	struct number_writer numbers;
};

/* The fields of a frame's begin event that struct visit does not keep. */
struct begin_details {
	int64_t arg;
	uint32_t tie;
	uint8_t flags;
};

/*
 * What our importer needs, beyond struct visit, to rebuild a frame's events. @begin.tie and @rank
 * give the order of its first and last event among the events that have the same time.
 */
struct frame_details {
	struct begin_details begin;
	uint32_t rank;
	uint8_t flags; /* to add to those of its last event */
	bool inferred; /* its fate was inferred, so the importer adds no last event */
};

/* Write the array's first element. Every later one is written with a comma before it. */
void renderer_begin(struct renderer *renderer);

void renderer_frame(struct renderer *renderer, const struct visit *frame,
		    const struct frame_details *details);

/* An arrow_handler. */
void renderer_arrow(void *renderer, struct position one, struct position other);

/* Draw an event that is not a frame's begin or end, such as a gap, a gauge or a wait. */
void renderer_event(struct renderer *renderer, const struct event *event, uint32_t rank);

#endif
