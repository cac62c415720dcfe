/* SPDX-License-Identifier: MIT */
/* How frames and other events look as Chrome trace events. docs/traces.md lists them. */
#ifndef FORMATS_EXPORT_RENDERER_H
#define FORMATS_EXPORT_RENDERER_H

#include "formats/export/arrows.h"
#include "formats/export/number_writer.h"
#include "formats/export/tracks.h"

#define RENDERER_PLACES 4096

/* The members that say which track an event is on. A thread id has only one process. */
struct place {
	uint32_t tid, length;
	char text[48];
};

/* All zeroes but the tracks' names, the arrows and the numbers's file is a new one. */
struct renderer {
	struct tracks tracks;
	struct arrows *arrows;
	uint64_t last_id;
	int status;
	struct place places[RENDERER_PLACES]; /* a cache */
	struct number_writer numbers;
};

/* What a frame's outcome does not tell of its begin. */
struct oddity {
	int64_t arg;
	uint32_t tie;
	uint8_t flags;
};

/*
 * What a reader needs beside the outcome. A rank or a tie counts the events of equal time before.
 */
struct frame_details {
	struct oddity begin;
	uint32_t rank;
	uint8_t flags; /* to add to those of its last event */
	bool inferred; /* it gets no last event */
};

/* The first element, which every other follows after a comma. */
void renderer_begin(struct renderer *renderer);

void renderer_frame(struct renderer *renderer, const struct visit *frame,
		    const struct frame_details *details);

/* An arrow_handler. */
void renderer_arrow(void *renderer, struct spot one, struct spot other);

/* One that is no part of a frame. */
void renderer_event(struct renderer *renderer, const struct event *event, uint32_t rank);

#endif
