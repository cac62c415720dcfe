/* SPDX-License-Identifier: MIT */
/*
 * Remembers where each hop was drawn, so that arrows can follow the frames as their lineage does.
 */
#ifndef FORMATS_EXPORT_ARROWS_H
#define FORMATS_EXPORT_ARROWS_H

#include "lineage/lineage.h"

/* Where a slice begins. */
struct spot {
	int64_t time;
	uint32_t pid; /* one for each pipeline */
	uint32_t tid;
};

typedef void arrow_handler(void *context, struct spot from, struct spot to);

struct arrows;

/* @lineage outlives them. NULL when out of memory. free() frees them. */
struct arrows *arrows_new(const struct lineage *lineage, arrow_handler *draw, void *context);

/* The hop @number was drawn at @spot. */
void arrows_note(struct arrows *arrows, uint32_t number, struct spot spot);

/* A hop_observer.see: draw the arrows that lead to the hop. */
void arrows_see(void *arrows, uint32_t number);

#endif
