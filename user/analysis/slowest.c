// SPDX-License-Identifier: MIT
/*
 * A frame's latency is that of its pipeline's overall stage. Without one it runs from its first
 * begin, and grows with each visit. Only a frame that beats the least of the list has its hops
 * copied out of the history.
 */
#include "analysis/slowest.h"

#include <errno.h>
#include <stdlib.h>

#include "lineage/history.h"

struct slowest {
	const struct lineage *lineage;
	struct window window;
	struct journey *journeys;
	size_t count, wanted;
	size_t least; /* once the list is full, the index of its fastest frame */
	struct table listed; /* the journeys, by their frames */
	struct table timed_wholly; /* the pipelines whose overall stage has timed a frame */
	int status;
};

struct slowest *slowest_new(struct window window, size_t wanted)
{
	struct slowest *slowest = calloc(1, sizeof(*slowest));

	if (!slowest)
		return NULL;
	slowest->window = window;
	slowest->wanted = wanted;
	slowest->journeys = calloc(wanted, sizeof(*slowest->journeys));
	if (slowest->journeys)
		return slowest;
	free(slowest);
	return NULL;
}

void slowest_free(struct slowest *slowest)
{
	if (!slowest)
		return;
	table_release(&slowest->listed);
	table_release(&slowest->timed_wholly);
	free(slowest->journeys);
	free(slowest);
}

void slowest_follow(struct slowest *slowest, const struct lineage *lineage)
{
	slowest->lineage = lineage;
}

static const struct vertex *vertex_of(const struct slowest *slowest, uint32_t stage)
{
	return slowest->lineage->graph.vertices[stage];
}

static void journey_add(struct journey *journey, struct journey_step step)
{
	if (journey->hop_count < JOURNEY_MAX_HOPS && step.begin >= journey->begin &&
	    step.begin <= journey->end)
		journey->hops[journey->hop_count++] = step;
}

static void journey_fill(struct journey *journey, const struct history *history,
			 const struct hop *newest)
{
	const struct hop *hop;

	for_each_hop(history, hop, newest)
		if (hop->end != HOP_OPEN && !hop_is(hop, HOP_FAILED | HOP_UNTIMED))
			journey_add(journey, (struct journey_step){ hop->begin, hop->end,
								    hop->site->stage });
}

static void find_least(struct slowest *slowest)
{
	for (size_t i = 0; i < slowest->count; i++)
		if (journey_latency(&slowest->journeys[i]) <
		    journey_latency(&slowest->journeys[slowest->least]))
			slowest->least = i;
}

static bool has_room_for(const struct slowest *slowest, int64_t latency)
{
	return slowest->count < slowest->wanted ||
	       latency > journey_latency(&slowest->journeys[slowest->least]);
}

/*
 * Put the frame that @visit has ended into @journey, or if that is NULL in the place of the least.
 */
static struct journey *list_frame(struct slowest *slowest, struct journey *journey,
				  const struct visit *visit, int64_t begin,
				  const struct hop *newest)
{
	if (!journey)
		journey = &slowest->journeys[slowest->count < slowest->wanted ? slowest->count++ :
										slowest->least];
	if (table_get(&slowest->listed, journey->frame) == journey)
		table_remove(&slowest->listed, journey->frame);
	journey->begin = begin;
	journey->end = visit->end;
	journey->key = visit->key;
	journey->stage = visit->stage;
	journey->stream = visit->stream;
	journey->frame = newest ? newest->root : 0;
	journey->hop_count = 0;
	journey_fill(journey, &slowest->lineage->history, newest);
	if (newest && table_put(&slowest->listed, journey->frame, journey))
		slowest->status = -ENOMEM;
	find_least(slowest);
	return journey;
}

/*
 * Until a pipeline's overall stage has timed a frame, its frames are timed from their first begins.
 * Once it has, discard those entries, by giving them a negative latency.
 */
static void forget_pipeline(struct slowest *slowest, uint32_t pipeline)
{
	for (struct journey *journey = slowest->journeys;
	     journey < slowest->journeys + slowest->count; journey++)
		if (vertex_of(slowest, journey->stage)->pipeline == pipeline)
			journey->end = journey->begin - 1;
	find_least(slowest);
	if (table_put(&slowest->timed_wholly, pipeline, slowest))
		slowest->status = -ENOMEM;
}

static void see_whole(struct slowest *slowest, const struct visit *visit)
{
	const struct vertex *vertex = vertex_of(slowest, visit->stage);

	if (!table_get(&slowest->timed_wholly, vertex->pipeline))
		forget_pipeline(slowest, vertex->pipeline);
	if (window_holds(slowest->window, visit->end) &&
	    has_room_for(slowest, visit->end - visit->begin))
		list_frame(slowest, NULL, visit, visit->begin,
			   history_find(slowest->lineage, vertex, visit));
}

static void see_step(struct slowest *slowest, const struct visit *visit)
{
	const struct history *history = &slowest->lineage->history;
	struct journey_step step = { visit->begin, visit->end, visit->stage };
	struct hop *hop = hop_at(history, visit->hop);
	const struct hop *root = hop ? hop_at(history, hop->root) : NULL;
	struct journey *journey = hop ? table_get(&slowest->listed, hop->root) : NULL;
	int64_t begin = root ? MIN(root->begin, visit->begin) : visit->begin;

	if (table_get(&slowest->timed_wholly, vertex_of(slowest, visit->stage)->pipeline)) {
		/* The last stage may end just after the overall one does. */
		if (journey)
			journey_add(journey, step);
		return;
	}
	if (!window_holds(slowest->window, visit->end) ||
	    !(journey || has_room_for(slowest, visit->end - begin)))
		return;
	journey = list_frame(slowest, journey, visit, journey ? MIN(journey->begin, begin) : begin,
			     hop ? frame_newest(history, hop) : NULL);
	if (!hop)
		journey_add(journey, step);
}

void slowest_see(void *context, const struct visit *visit)
{
	struct slowest *slowest = context;
	const struct stage_name *stage = &slowest->lineage->names->stages[visit->stage];

	if (visit->fate != FRAME_COMPLETED || !visit->timed ||
	    stage->flags & (STAGE_LOAD | STAGE_SUMMARY))
		return;
	if (stage->module)
		see_step(slowest, visit);
	else
		see_whole(slowest, visit);
}

static int by_latency(const void *left, const void *right)
{
	int64_t a = journey_latency(left), b = journey_latency(right);
	const struct journey *one = left, *other = right;

	return (a < b) - (a > b) ?: (one->end > other->end) - (one->end < other->end);
}

static int by_begin(const void *left, const void *right)
{
	const struct journey_step *a = left, *b = right;

	return (a->begin > b->begin) - (a->begin < b->begin) ?:
							       (a->end > b->end) - (a->end < b->end);
}

int slowest_finish(struct slowest *slowest, const struct journey **journeys)
{
	qsort(slowest->journeys, slowest->count, sizeof(*slowest->journeys), by_latency);
	while (slowest->count && journey_latency(&slowest->journeys[slowest->count - 1]) < 0)
		slowest->count--;
	for (struct journey *journey = slowest->journeys;
	     journey < slowest->journeys + slowest->count; journey++)
		qsort(journey->hops, journey->hop_count, sizeof(*journey->hops), by_begin);
	*journeys = slowest->journeys;
	return slowest->status ?: (int)slowest->count;
}

int64_t journey_between(const struct journey *journey)
{
	int64_t reached = journey->begin, between = 0;

	for (const struct journey_step *hop = journey->hops;
	     hop < journey->hops + journey->hop_count; hop++) {
		between += MAX(hop->begin - reached, 0);
		reached = MAX(reached, hop->end);
	}
	return between + MAX(journey->end - reached, 0);
}
