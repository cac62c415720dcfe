// SPDX-License-Identifier: MIT
/*
 * Completed frames go into a ring of visits, each chained to the last with the same hash of stream
 * and key. A frame's latency is that of its pipeline's overall stage. Without one it runs from the
 * first begin on its chain, and grows with each visit. Only a frame that beats the least of the
 * list has its path copied out.
 */
#include "analysis/slowest.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define RING_LENGTH (1u << 17)
/* Bounds the work for a program that gives every frame one key. */
#define MAX_STEPS 128

struct visit {
	struct hop hop;
	uint32_t stream;
	int64_t key;
	int64_t since; /* the first begin of its journey */
	uint32_t earlier; /* the number of the next in the chain */
	uint32_t first_stage;
	uint16_t opening;
	uint16_t listed; /* its journey's place in the list plus one, if it may still be there */
};

struct slowest {
	const struct names *names;
	struct window window;
	struct journey *journeys;
	size_t count, wanted;
	size_t least; /* among a full list */
	int status;

	struct names pipelines; /* their names, held as streams */
	size_t stage_count;
	uint16_t pipeline_of[NAMES_MAX_STAGES];
	bool has_overall[NAMES_MAX_STAGES]; /* by pipeline: it has timed a frame */

	uint32_t newest;
	uint32_t chains[RING_LENGTH];
	struct visit visits[RING_LENGTH];
};

struct slowest *slowest_new(const struct names *names, struct window window, size_t wanted)
{
	struct slowest *slowest = calloc(1, sizeof(*slowest));

	if (!slowest)
		return NULL;
	slowest->names = names;
	slowest->window = window;
	slowest->wanted = wanted;
	slowest->newest = RING_LENGTH;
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
	names_release(&slowest->pipelines);
	free(slowest->journeys);
	free(slowest);
}

static void follow_names(struct slowest *slowest)
{
	for (; slowest->stage_count < slowest->names->stage_count; slowest->stage_count++) {
		int pipeline = names_stream(&slowest->pipelines,
					    slowest->names->stages[slowest->stage_count].pipeline);

		if (pipeline < 0)
			slowest->status = pipeline;
		slowest->pipeline_of[slowest->stage_count] = MAX(pipeline, 0);
	}
}

static bool is_overall(const struct slowest *slowest, uint32_t stage)
{
	return !slowest->names->stages[stage].module;
}

/* The visit of the same frame that came before @visit. Each step costs one of @steps. */
static const struct visit *visit_before(const struct slowest *slowest, const struct visit *visit,
					int *steps)
{
	uint32_t number = visit->earlier;

	while (slowest->newest - number < RING_LENGTH && (*steps)-- > 0) {
		const struct visit *other = &slowest->visits[number % RING_LENGTH];

		if (other->key == visit->key && other->stream == visit->stream &&
		    other->opening == visit->opening &&
		    slowest->pipeline_of[other->hop.stage] ==
			    slowest->pipeline_of[visit->hop.stage])
			return other;
		number = other->earlier;
	}
	return NULL;
}

/* A stage that the path already has is on an earlier frame with the same key. */
static void journey_add(struct journey *journey, const struct hop *hop)
{
	if (journey->hop_count == JOURNEY_MAX_HOPS || hop->begin < journey->begin ||
	    hop->begin > journey->end)
		return;
	for (uint32_t i = 0; i < journey->hop_count; i++)
		if (journey->hops[i].stage == hop->stage)
			return;
	journey->hops[journey->hop_count++] = *hop;
}

static void find_least(struct slowest *slowest)
{
	for (size_t i = 0; i < slowest->count; i++)
		if (journey_latency(&slowest->journeys[i]) <
		    journey_latency(&slowest->journeys[slowest->least]))
			slowest->least = i;
}

static struct journey *listed_journey(const struct slowest *slowest, const struct visit *visit)
{
	struct journey *journey = visit->listed ? &slowest->journeys[visit->listed - 1] : NULL;

	return journey && journey->begin == visit->since && journey->key == visit->key &&
			       journey->stream == visit->stream &&
			       slowest->pipeline_of[journey->stage] ==
				       slowest->pipeline_of[visit->hop.stage] ?
		       journey :
		       NULL;
}

static void enlist(struct slowest *slowest, struct visit *now)
{
	struct journey *journey = listed_journey(slowest, now);
	int steps = MAX_STEPS;

	if (!journey && slowest->count < slowest->wanted)
		journey = &slowest->journeys[slowest->count++];
	else if (!journey &&
		 now->hop.end - now->since > journey_latency(&slowest->journeys[slowest->least]))
		journey = &slowest->journeys[slowest->least];
	if (!journey)
		return;
	journey->begin = now->since;
	journey->end = now->hop.end;
	journey->key = now->key;
	journey->stage = now->hop.stage;
	journey->stream = now->stream;
	journey->opening = now->opening;
	journey->hop_count = 0;
	for (const struct visit *visit = now; visit; visit = visit_before(slowest, visit, &steps))
		if (!is_overall(slowest, visit->hop.stage))
			journey_add(journey, &visit->hop);
	now->listed = journey - slowest->journeys + 1;
	find_least(slowest);
}

/* Until a pipeline's overall stage shows itself, its frames are timed along their chains. */
static void forget_pipeline(struct slowest *slowest, uint16_t pipeline)
{
	for (struct journey *journey = slowest->journeys;
	     journey < slowest->journeys + slowest->count; journey++)
		if (slowest->pipeline_of[journey->stage] == pipeline)
			journey->end = journey->begin - 1;
	find_least(slowest);
}

static void visit_continue(struct slowest *slowest, struct visit *now)
{
	int steps = MAX_STEPS;
	const struct visit *before = visit_before(slowest, now, &steps);
	struct journey *journey;

	/* Back in the stage where it began, the key is on a new frame. */
	if (!before || before->first_stage == now->hop.stage || before->hop.stage == now->hop.stage)
		return;
	if (is_overall(slowest, before->hop.stage) && now->hop.begin >= before->hop.end)
		return;
	now->since = MIN(before->since, now->since);
	now->first_stage = before->first_stage;
	now->listed = before->listed;
	journey = listed_journey(slowest, before);
	/* The last stage may end just after the whole. */
	if (journey && is_overall(slowest, journey->stage))
		journey_add(journey, &now->hop);
	else if (journey)
		journey->begin = now->since;
}

void slowest_see(void *context, const struct frame_outcome *frame)
{
	struct slowest *slowest = context;
	uint64_t mixed = hash_u64((uint64_t)frame->stream << 16 | frame->opening);
	uint32_t *chain = &slowest->chains[hash_u64(frame->key + (mixed << 16)) % RING_LENGTH];
	struct visit now = { .hop = { frame->begin, frame->end, frame->stage },
			     .stream = frame->stream,
			     .key = frame->key,
			     .since = frame->begin,
			     .earlier = *chain,
			     .first_stage = frame->stage,
			     .opening = frame->opening };
	uint32_t flags = slowest->names->stages[frame->stage].flags;
	bool overall = is_overall(slowest, frame->stage), *has_overall;

	if (frame->fate != FRAME_COMPLETED || !frame->timed || flags & STAGE_LOAD)
		return;
	follow_names(slowest);
	has_overall = &slowest->has_overall[slowest->pipeline_of[frame->stage]];
	if (overall && !*has_overall)
		forget_pipeline(slowest, slowest->pipeline_of[frame->stage]);
	*has_overall |= overall;
	if (!overall && !(flags & STAGE_NESTED))
		visit_continue(slowest, &now);
	if (overall == *has_overall && frame->end > slowest->window.from &&
	    frame->end <= slowest->window.to)
		enlist(slowest, &now);
	*chain = ++slowest->newest;
	slowest->visits[*chain % RING_LENGTH] = now;
}

static int by_latency(const void *left, const void *right)
{
	int64_t a = journey_latency(left), b = journey_latency(right);
	const struct journey *one = left, *other = right;

	return (a < b) - (a > b) ?: (one->end > other->end) - (one->end < other->end);
}

static int by_begin(const void *left, const void *right)
{
	const struct hop *a = left, *b = right;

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

	for (const struct hop *hop = journey->hops; hop < journey->hops + journey->hop_count;
	     hop++) {
		between += MAX(hop->begin - reached, 0);
		reached = MAX(reached, hop->end);
	}
	return between + MAX(journey->end - reached, 0);
}
