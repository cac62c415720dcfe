// SPDX-License-Identifier: MIT
#include "formats/export/arrows.h"

#include <stdlib.h>

#include "lineage/links.h"

#define MAX_PENDING 4096
/*
 * An arrow can skip up to this many hops that were not drawn as a slice, such as a network
 * source's.
 */
#define MAX_SKIPPED 2

struct drawing {
	struct position position;
	uint32_t hop; /* the number of the hop that was drawn there */
	uint32_t awaited; /* the number of a hop that a pending arrow will start from */
};

struct arrows {
	const struct lineage *lineage;
	arrow_handler *draw;
	void *context;
	/*
	 * A ring of arrows that cannot be drawn yet, because the hop that they start from has not
	 * ended. A stage that submits a job and waits for it is an example.
	 */
	struct drawing pending[MAX_PENDING];
	uint32_t next_pending;
	struct drawing drawings[]; /* indexed like the lineage's ring of hops */
};

struct arrows *arrows_new(const struct lineage *lineage, arrow_handler *draw, void *context)
{
	struct arrows *arrows =
		calloc(1, sizeof(*arrows) + lineage->history.length * sizeof(arrows->drawings[0]));

	if (arrows) {
		arrows->lineage = lineage;
		arrows->draw = draw;
		arrows->context = context;
	}
	return arrows;
}

static struct drawing *drawing_of(struct arrows *arrows, uint32_t number)
{
	return &arrows->drawings[number & (arrows->lineage->history.length - 1)];
}

void arrows_note(struct arrows *arrows, uint32_t number, struct position position)
{
	struct drawing *drawing = drawing_of(arrows, number);

	if (!hop_at(&arrows->lineage->history, number))
		return;
	for (size_t i = 0; drawing->awaited == number && i < MAX_PENDING; i++)
		if (arrows->pending[i].awaited == number)
			arrows->draw(arrows->context, position, arrows->pending[i].position);
	*drawing = (struct drawing){ .position = position, .hop = number };
}

static void draw_inputs(struct arrows *arrows, const struct hop *hop, struct position to,
			int skipped);

/* NOLINTNEXTLINE(misc-no-recursion): MAX_SKIPPED bounds it. */
static void draw_from(struct arrows *arrows, uint32_t number, struct position to, int skipped)
{
	const struct hop *hop = hop_at(&arrows->lineage->history, number);
	struct drawing *drawing = drawing_of(arrows, number);

	if (!hop)
		return;
	if (drawing->hop == number) {
		arrows->draw(arrows->context, drawing->position, to);
	} else if (hop->end == HOP_OPEN) {
		drawing->awaited = number;
		arrows->pending[arrows->next_pending++ % MAX_PENDING] =
			(struct drawing){ .position = to, .awaited = number };
	} else if (skipped < MAX_SKIPPED) {
		draw_inputs(arrows, hop, to, skipped + 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): see draw_from(). */
static void draw_inputs(struct arrows *arrows, const struct hop *hop, struct position to,
			int skipped)
{
	const struct link *link;

	draw_from(arrows, hop->from, to, skipped);
	for_each_parent(arrows->lineage, link, hop)
		if (link->parent != hop->from)
			draw_from(arrows, link->parent, to, skipped);
}

void arrows_see(void *context, uint32_t number)
{
	struct arrows *arrows = context;
	const struct drawing *drawing = drawing_of(arrows, number);

	if (drawing->hop == number)
		draw_inputs(arrows, hop_at(&arrows->lineage->history, number), drawing->position,
			    0);
}
