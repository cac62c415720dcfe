/* SPDX-License-Identifier: MIT */
/*
 * The arrows of an export, which follow a frame from stage to stage. A hop is the lineage's record
 * of one frame in one stage. This remembers where each hop was drawn, so that it can be joined to
 * the hops that it came from.
 */
#ifndef FORMATS_EXPORT_ARROWS_H
#define FORMATS_EXPORT_ARROWS_H

#include "lineage/lineage.h"

/* Where a slice begins. */
struct position {
	int64_t time;
	uint32_t pid; /* one for each pipeline */
	uint32_t tid;
};

typedef void arrow_handler(void *context, struct position from, struct position to);

struct arrows;

/* @lineage must outlive the result, which is freed with free(). Returns NULL when out of memory. */
struct arrows *arrows_new(const struct lineage *lineage, arrow_handler *draw, void *context);

/* The hop @number was drawn at @position. */
void arrows_note(struct arrows *arrows, uint32_t number, struct position position);

/* A hop_observer.see: draw the arrows that lead to the hop. */
void arrows_see(void *arrows, uint32_t number);

#endif
