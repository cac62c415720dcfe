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
	struct slow_frame *slow_frames;
	size_t count, wanted;
	size_t least; /* once the list is full, the index of its fastest frame */
	struct table listed; /* the slow frames, by their first hops */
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
	slowest->slow_frames = calloc(wanted, sizeof(*slowest->slow_frames));
	if (slowest->slow_frames)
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
	free(slowest->slow_frames);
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

static void slow_frame_add(struct slow_frame *slow_frame, struct slow_frame_hop step)
{
	if (slow_frame->hop_count < SLOW_FRAME_MAX_HOPS && step.begin >= slow_frame->begin &&
	    step.begin <= slow_frame->end)
		slow_frame->hops[slow_frame->hop_count++] = step;
}

static void slow_frame_fill(struct slow_frame *slow_frame, const struct history *history,
			    const struct hop *newest)
{
	const struct hop *hop;

	for_each_hop(history, hop, newest)
		if (hop->end != HOP_OPEN && !hop_is(hop, HOP_FAILED | HOP_UNTIMED))
			slow_frame_add(slow_frame, (struct slow_frame_hop){ hop->begin, hop->end,
									    hop->site->stage });
}

static void find_least(struct slowest *slowest)
{
	for (size_t i = 0; i < slowest->count; i++)
		if (slow_frame_latency(&slowest->slow_frames[i]) <
		    slow_frame_latency(&slowest->slow_frames[slowest->least]))
			slowest->least = i;
}

static bool has_room_for(const struct slowest *slowest, int64_t latency)
{
	return slowest->count < slowest->wanted ||
	       latency > slow_frame_latency(&slowest->slow_frames[slowest->least]);
}

/*
 * Put the frame that @visit has ended into @slow_frame, or if that is NULL in the place of the
 * least.
 */
static struct slow_frame *list_frame(struct slowest *slowest, struct slow_frame *slow_frame,
				     const struct visit *visit, int64_t begin,
				     const struct hop *newest)
{
	if (!slow_frame)
		slow_frame =
			&slowest->slow_frames[slowest->count < slowest->wanted ? slowest->count++ :
										 slowest->least];
	if (table_get(&slowest->listed, slow_frame->frame) == slow_frame)
		table_remove(&slowest->listed, slow_frame->frame);
	slow_frame->begin = begin;
	slow_frame->end = visit->end;
	slow_frame->key = visit->key;
	slow_frame->stage = visit->stage;
	slow_frame->stream = visit->stream;
	slow_frame->frame = newest ? newest->root : 0;
	slow_frame->hop_count = 0;
	slow_frame_fill(slow_frame, &slowest->lineage->history, newest);
	if (newest && table_put(&slowest->listed, slow_frame->frame, slow_frame))
		slowest->status = -ENOMEM;
	find_least(slowest);
	return slow_frame;
}

/*
 * Until a pipeline's overall stage has timed a frame, its frames are timed from their first begins.
 * Once it has, discard those entries, by giving them a negative latency.
 */
static void forget_pipeline(struct slowest *slowest, uint32_t pipeline)
{
	for (struct slow_frame *slow_frame = slowest->slow_frames;
	     slow_frame < slowest->slow_frames + slowest->count; slow_frame++)
		if (vertex_of(slowest, slow_frame->stage)->pipeline == pipeline)
			slow_frame->end = slow_frame->begin - 1;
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
	struct slow_frame_hop step = { visit->begin, visit->end, visit->stage };
	struct hop *hop = hop_at(history, visit->hop);
	const struct hop *root = hop ? hop_at(history, hop->root) : NULL;
	struct slow_frame *slow_frame = hop ? table_get(&slowest->listed, hop->root) : NULL;
	int64_t begin = root ? MIN(root->begin, visit->begin) : visit->begin;

	if (table_get(&slowest->timed_wholly, vertex_of(slowest, visit->stage)->pipeline)) {
		/* The last stage may end just after the overall one does. */
		if (slow_frame)
			slow_frame_add(slow_frame, step);
		return;
	}
	if (!window_holds(slowest->window, visit->end) ||
	    !(slow_frame || has_room_for(slowest, visit->end - begin)))
		return;
	slow_frame = list_frame(slowest, slow_frame, visit,
				slow_frame ? MIN(slow_frame->begin, begin) : begin,
				hop ? frame_newest(history, hop) : NULL);
	if (!hop)
		slow_frame_add(slow_frame, step);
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
	int64_t a = slow_frame_latency(left), b = slow_frame_latency(right);
	const struct slow_frame *one = left, *other = right;

	return (a < b) - (a > b) ?: (one->end > other->end) - (one->end < other->end);
}

static int by_begin(const void *left, const void *right)
{
	const struct slow_frame_hop *a = left, *b = right;

	return (a->begin > b->begin) - (a->begin < b->begin) ?:
							       (a->end > b->end) - (a->end < b->end);
}

int slowest_finish(struct slowest *slowest, const struct slow_frame **slow_frames)
{
	qsort(slowest->slow_frames, slowest->count, sizeof(*slowest->slow_frames), by_latency);
	while (slowest->count && slow_frame_latency(&slowest->slow_frames[slowest->count - 1]) < 0)
		slowest->count--;
	for (struct slow_frame *slow_frame = slowest->slow_frames;
	     slow_frame < slowest->slow_frames + slowest->count; slow_frame++)
		qsort(slow_frame->hops, slow_frame->hop_count, sizeof(*slow_frame->hops), by_begin);
	*slow_frames = slowest->slow_frames;
	return slowest->status ?: (int)slowest->count;
}

int64_t slow_frame_between(const struct slow_frame *slow_frame)
{
	int64_t reached = slow_frame->begin, between = 0;

	for (const struct slow_frame_hop *hop = slow_frame->hops;
	     hop < slow_frame->hops + slow_frame->hop_count; hop++) {
		between += MAX(hop->begin - reached, 0);
		reached = MAX(reached, hop->end);
	}
	return between + MAX(slow_frame->end - reached, 0);
}
