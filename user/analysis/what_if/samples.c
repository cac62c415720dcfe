// SPDX-License-Identifier: MIT
#include "analysis/what_if/samples.h"

#include <errno.h>

#include "base/array.h"
#include "lineage/link.h"

/* A visit is nearly always reported after the one that it came from, so one pass does most. */
#define MAX_PASSES 8

struct collection {
	struct model *model;
	const struct history *history;
	struct window window;
	uint32_t first; /* the number of the earliest hop */
	struct sample **by_number; /* from that one on */
	struct table lanes; /* by site */
	size_t transition_capacity;
};

static bool hop_is_wanted(const struct collection *collection, const struct hop *hop)
{
	return hop->site && collection->model->stages[hop->site->stage].node &&
	       window_holds(collection->window, hop->begin);
}

/* Gives how many. */
static size_t collection_measure(struct collection *collection, size_t limit)
{
	const struct history *history = collection->history;
	const struct hop *hop;
	size_t count = 0;

	collection->model->start = INT64_MAX;
	for (uint32_t number = history->newest; count < limit && (hop = hop_at(history, number));
	     number--) {
		if (!hop_is_wanted(collection, hop))
			continue;
		collection->model->start = MIN(collection->model->start, hop->begin);
		collection->first = number;
		count++;
	}
	return count;
}

static struct model_lane *lane_for(struct collection *collection, const struct site *site)
{
	struct model_lane *lane = table_get(&collection->lanes, (uintptr_t)site);
	struct model *model = collection->model;
	struct model_stage *stage = &model->stages[site->stage];

	if (lane)
		return lane;
	lane = model_alloc(model, struct model_lane, 1);
	if (!lane || table_put(&collection->lanes, (uintptr_t)site, lane))
		return NULL;
	*lane = (struct model_lane){
		.site = site, .stage = stage, .next = model->lanes, .next_of_stage = stage->lanes
	};
	return model->lanes = stage->lanes = lane;
}

/* That of a stage which does not report its own is all of the visit, less any wait for others. */
static double sample_work(const struct sample *sample)
{
	const struct model_stage *stage = sample->lane->stage;
	double arg = (double)((uint64_t)sample->hop->arg << HOP_ARG_SHIFT);
	double length = sample->end - sample->begin;
	const struct figures *figures = &stage->node->figures;

	if (!sample_completed(sample) || stage_is_queue(stage))
		return 0;
	/* A live source's own time has its wait for the frame in it. */
	if (stage->own_time)
		return stage_facts(stage)->liveness == LIVENESS_LIVE ? MIN(arg, length) : arg;
	/* The argument may also be a span's length, or a count of cycles. */
	if (stage->node->stage->has_spans || !isnan(figures->cycles) ||
	    !isnan(figures->user_cycles) || arg > length)
		return length;
	return length - arg;
}

static int sample_add(struct collection *collection, uint32_t number, const struct hop *hop)
{
	struct model *model = collection->model;
	struct model_lane *lane = lane_for(collection, hop->site);
	struct sample *sample = &model->samples[model->sample_count];
	bool is_open = hop->end == HOP_OPEN || hop->end > collection->window.to;

	if (!lane)
		return -ENOMEM;
	*sample = (struct sample){ .hop = hop,
				   .lane = lane,
				   .leader = sample,
				   .begin = (double)(hop->begin - model->start),
				   .end = is_open ? INFINITY : (double)(hop->end - model->start),
				   .ready = -INFINITY,
				   .thread = hop->thread };
	if (!hop->thread || hop->site->vertex->domain == DOMAIN_MODULE)
		sample->thread = stage_pseudo_thread(lane->stage);
	sample->work = sample_work(sample);
	model->length = MAX(model->length, sample_completed(sample) ? sample->end : sample->begin);
	collection->by_number[number - collection->first] = sample;
	model->sample_count++;
	lane->count++;
	return 0;
}

static struct sample *sample_numbered(const struct collection *collection, uint32_t number)
{
	uint32_t index = number - collection->first;

	return number && index <= collection->history->newest - collection->first ?
		       collection->by_number[index] :
		       NULL;
}

static int transition_add(struct collection *collection, struct sample *from, struct sample *to)
{
	struct model *model = collection->model;

	if (!from || from == to)
		return 0;
	if (array_reserve(model->transitions, collection->transition_capacity,
			  model->transition_count + 1))
		return -ENOMEM;
	model->transitions[model->transition_count++] = (struct transition){ from, to, NULL };
	if (!to->parent || from->end > to->parent->end)
		to->parent = from;
	if (!hop_is(to->hop, HOP_CALLED) && (!from->child || to->begin < from->child->begin))
		from->child = to;
	to->ready = MAX(to->ready, MIN(from->end, to->begin));
	to->parents++;
	to->lane->is_fed = true;
	return 0;
}

/* A frame that is put together from pieces is there when the last one is. */
static int sample_link(struct collection *collection, struct sample *sample)
{
	const struct lineage *lineage = &collection->model->profile->lineage;
	struct sample *piece = NULL;
	const struct link *link;
	int err = 0;

	if (sample->hop->from)
		return transition_add(collection, sample_numbered(collection, sample->hop->from),
				      sample);
	for_each_parent(lineage, link, sample->hop) {
		struct sample *parent = sample_numbered(collection, link->parent);

		if (!parent || !stage_has(parent->lane->stage, STAGE_PIECES))
			err = err ?: transition_add(collection, parent, sample);
		else if (!piece || parent->begin > piece->begin)
			piece = parent;
	}
	return err ?: transition_add(collection, piece, sample);
}

static int by_begin(const void *left, const void *right)
{
	const struct sample *a = *(struct sample *const *)left, *b = *(struct sample *const *)right;

	return COMPARE(a->begin, b->begin) ?: COMPARE(a, b);
}

static int lanes_fill(struct model *model)
{
	struct sample **room = model_alloc(model, struct sample *, 2 * model->sample_count),
		      *sample;
	struct model_lane *lane;

	if (!room)
		return -ENOMEM;
	for (lane = model->lanes; lane; lane = lane->next) {
		lane->samples = room;
		lane->timed = room + lane->count;
		room += 2 * lane->count;
		lane->count = 0;
		lane->is_source = !lane->is_fed && !site_is_fed(lane->site);
	}
	for_each_sample(model, sample) sample->lane->samples[sample->lane->count++] = sample;
	for (lane = model->lanes; lane; lane = lane->next) {
		qsort(lane->samples, lane->count, sizeof(*lane->samples), by_begin);
		/* A stage sets itself up with its first frame, and would not do that again. */
		for (size_t i = lane->count > FEWEST; i < lane->count; i++)
			if (sample_completed(lane->samples[i]))
				lane->timed[lane->timed_count++] = lane->samples[i];
	}
	return 0;
}

int model_collect_samples(struct model *model, struct window window, size_t limit)
{
	const struct history *history = &model->profile->lineage.history;
	struct collection collection = { .model = model, .history = history, .window = window };
	size_t count = collection_measure(&collection, limit);
	struct sample *sample;
	int err = 0;

	if (!count)
		return 0;
	model->samples = model_alloc(model, struct sample, count);
	collection.by_number = calloc(history->newest - collection.first + 1, sizeof(sample));
	if (!model->samples || !collection.by_number)
		err = -ENOMEM;
	for (uint32_t number = collection.first; !err && model->sample_count < count; number++)
		if (hop_is_wanted(&collection, hop_slot(history, number)))
			err = sample_add(&collection, number, hop_slot(history, number));
	for_each_sample(model, sample) err = err ?: sample_link(&collection, sample);
	free(collection.by_number);
	table_release(&collection.lanes);
	return err ?: lanes_fill(model);
}

/* What became of the frames that went no further than @lane. */
static void lane_conclude(const struct model_lane *lane)
{
	bool gone_on = false;
	double ratio = 0;

	for (const struct model_exit *exit = lane->exits; exit; exit = exit->next)
		ratio += exit->is_call ? 0 : exit->ratio;
	for (size_t i = lane->count; i--;) {
		struct sample *sample = lane->samples[i];

		gone_on |= sample->child != NULL;
		sample->birth = lane->is_source ? sample_start(sample) : INFINITY;
		if (sample_failed(sample) || sample->child || lane->is_called)
			sample->finish = -INFINITY;
		else if (ratio < 1)
			sample->finish = sample->end;
		else
			sample->finish = gone_on && isfinite(sample->end) ? -INFINITY : INFINITY;
		if (sample_completed(sample))
			ticks_add(&lane->stage->recorded, sample->end);
	}
}

static bool transitions_pass_births(struct model *model)
{
	const struct transition *transition;
	bool changed = false;

	for_each_transition(model, transition)
	{
		changed |= transition->from->birth < transition->to->birth;
		transition->to->birth = MIN(transition->to->birth, transition->from->birth);
	}
	return changed;
}

static bool transitions_pass_finish(struct model *model)
{
	bool changed = false;

	for (size_t i = model->transition_count; i--;) {
		const struct transition *transition = &model->transitions[i];

		if (transition->to->finish > transition->from->finish) {
			transition->from->finish = transition->to->finish;
			changed = true;
		}
	}
	return changed;
}

/*
 * A live pipeline that keeps up is often empty at the moment when the recording stops. Its sources
 * had really ended only if they said so, or if they had been silent for some frames by then.
 */
static bool source_has_ended(const struct model *model, const struct model_lane *lane)
{
	return lane->pace == PACE_FREE ||
	       stream_row_of(lane->site)->flow_state.state == FLOW_ENDED ||
	       model->length - lane->samples[lane->count - 1]->begin > FEWEST * lane->period;
}

void model_follow_frames(struct model *model)
{
	struct outcome *recorded = &model->recorded;
	const struct sample *sample;

	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next)
		lane_conclude(lane);
	for (int pass = 0;
	     pass < MAX_PASSES && (transitions_pass_births(model) + transitions_pass_finish(model));
	     pass++)
		continue;
	model->drains = true;
	for (const struct model_lane *lane = model->lanes; lane; lane = lane->next)
		model->drains &= !lane->is_source || source_has_ended(model, lane);
	for_each_sample(model, sample)
	{
		model->drains &= !sample->lane->is_source || sample->finish < INFINITY;
		if (!sample->lane->starts_frames || !isfinite(sample->birth))
			continue;
		if (isfinite(sample->finish)) {
			ticks_add(&recorded->delivered, sample->finish);
			mean_add(&recorded->latency, sample->finish - sample->birth);
		} else if (sample->finish < 0) {
			recorded->dropped++;
		}
	}
}
