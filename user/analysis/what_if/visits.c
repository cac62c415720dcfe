// SPDX-License-Identifier: MIT
#include "analysis/what_if/visits.h"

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
	struct model_visit **by_number; /* from that one on */
	struct table rows; /* by site */
	size_t transition_capacity;
};

static bool hop_is_wanted(const struct collection *collection, const struct hop *hop)
{
	return hop->site && collection->model->stages[hop->site->stage].node &&
	       window_holds(collection->window, hop->begin);
}

/* Find the first of the latest @limit hops that belong to the model. Returns their number. */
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

static struct model_row *row_for(struct collection *collection, const struct site *site)
{
	struct model_row *row = table_get(&collection->rows, (uintptr_t)site);
	struct model *model = collection->model;
	struct model_stage *stage = &model->stages[site->stage];

	if (row)
		return row;
	row = model_alloc(model, struct model_row, 1);
	if (!row || table_put(&collection->rows, (uintptr_t)site, row))
		return NULL;
	*row = (struct model_row){
		.site = site, .stage = stage, .next = model->rows, .next_of_stage = stage->rows
	};
	return model->rows = stage->rows = row;
}

/*
 * If a stage does not report its own time, its work is the whole visit, less any wait for others.
 */
static double visit_work(const struct model_visit *visit)
{
	const struct model_stage *stage = visit->row->stage;
	double arg = (double)((uint64_t)visit->hop->arg << HOP_ARG_SHIFT);
	double length = visit->end - visit->begin;
	const struct figures *figures = &stage->node->figures;

	if (!visit_completed(visit) || stage_is_queue(stage))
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

static int visit_add(struct collection *collection, uint32_t number, const struct hop *hop)
{
	struct model *model = collection->model;
	struct model_row *row = row_for(collection, hop->site);
	struct model_visit *visit = &model->visits[model->visit_count];
	bool is_open = hop->end == HOP_OPEN || hop->end > collection->window.to;

	if (!row)
		return -ENOMEM;
	*visit =
		(struct model_visit){ .hop = hop,
				      .row = row,
				      .batch_first = visit,
				      .begin = (double)(hop->begin - model->start),
				      .end = is_open ? INFINITY : (double)(hop->end - model->start),
				      .ready = -INFINITY,
				      .thread = hop->thread };
	if (!hop->thread || hop->site->vertex->domain == DOMAIN_MODULE)
		visit->thread = stage_pseudo_thread(row->stage);
	visit->work = visit_work(visit);
	model->length = MAX(model->length, visit_completed(visit) ? visit->end : visit->begin);
	collection->by_number[number - collection->first] = visit;
	model->visit_count++;
	row->count++;
	return 0;
}

static struct model_visit *visit_numbered(const struct collection *collection, uint32_t number)
{
	uint32_t index = number - collection->first;

	return number && index <= collection->history->newest - collection->first ?
		       collection->by_number[index] :
		       NULL;
}

static int transition_add(struct collection *collection, struct model_visit *from,
			  struct model_visit *to)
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
	to->row->is_fed = true;
	return 0;
}

/* A frame that is put together from pieces is there when the last one is. */
static int visit_link(struct collection *collection, struct model_visit *visit)
{
	const struct lineage *lineage = &collection->model->profile->lineage;
	struct model_visit *piece = NULL;
	const struct link *link;
	int err = 0;

	if (visit->hop->from)
		return transition_add(collection, visit_numbered(collection, visit->hop->from),
				      visit);
	for_each_parent(lineage, link, visit->hop) {
		struct model_visit *parent = visit_numbered(collection, link->parent);

		if (!parent || !stage_has(parent->row->stage, STAGE_PIECES))
			err = err ?: transition_add(collection, parent, visit);
		else if (!piece || parent->begin > piece->begin)
			piece = parent;
	}
	return err ?: transition_add(collection, piece, visit);
}

static int by_begin(const void *left, const void *right)
{
	const struct model_visit *a = *(struct model_visit *const *)left,
				 *b = *(struct model_visit *const *)right;

	return COMPARE(a->begin, b->begin) ?: COMPARE(a, b);
}

static int rows_fill(struct model *model)
{
	struct model_visit **room =
				   model_alloc(model, struct model_visit *, 2 * model->visit_count),
			   *visit;
	struct model_row *row;

	if (!room)
		return -ENOMEM;
	for (row = model->rows; row; row = row->next) {
		row->visits = room;
		row->timed = room + row->count;
		room += 2 * row->count;
		row->count = 0;
		row->is_source = !row->is_fed && !site_is_fed(row->site);
	}
	for_each_visit(model, visit)
		visit->row->visits[visit->row->count++] = visit;
	for (row = model->rows; row; row = row->next) {
		qsort(row->visits, row->count, sizeof(*row->visits), by_begin);
		/* Leave out the first visit, in which a stage may have set itself up. */
		for (size_t i = row->count > FEWEST; i < row->count; i++)
			if (visit_completed(row->visits[i]))
				row->timed[row->timed_count++] = row->visits[i];
	}
	return 0;
}

int model_collect_visits(struct model *model, struct window window, size_t limit)
{
	const struct history *history = &model->profile->lineage.history;
	struct collection collection = { .model = model, .history = history, .window = window };
	size_t count = collection_measure(&collection, limit);
	struct model_visit *visit;
	int err = 0;

	if (!count)
		return 0;
	model->visits = model_alloc(model, struct model_visit, count);
	collection.by_number = calloc(history->newest - collection.first + 1, sizeof(visit));
	if (!model->visits || !collection.by_number)
		err = -ENOMEM;
	for (uint32_t number = collection.first; !err && model->visit_count < count; number++)
		if (hop_is_wanted(&collection, hop_slot(history, number)))
			err = visit_add(&collection, number, hop_slot(history, number));
	for_each_visit(model, visit)
		err = err ?: visit_link(&collection, visit);
	free(collection.by_number);
	table_release(&collection.rows);
	return err ?: rows_fill(model);
}

static double model_last_completion(const struct model *model)
{
	const struct model_visit *visit;
	double last = 0;

	for_each_visit(model, visit)
		if (visit_completed(visit))
			last = MAX(last, visit->end);
	return last;
}

/*
 * Set the fate of the frames that went no further than @row: delivered, dropped or on their way. A
 * visit that failed after @last_completion was cut off by the program's end, and not dropped.
 */
static void row_find_fates(const struct model_row *row, double last_completion)
{
	bool gone_on = false;
	double ratio = 0;

	for (const struct model_exit *exit = row->exits; exit; exit = exit->next)
		ratio += exit->is_call ? 0 : exit->ratio;
	for (size_t i = row->count; i--;) {
		struct model_visit *visit = row->visits[i];

		gone_on |= visit->child != NULL;
		visit->created = row->is_source ? visit_start(visit) : INFINITY;
		if (visit_failed(visit) && visit->end >= last_completion)
			visit->finish = INFINITY;
		else if (visit_failed(visit) || visit->child || row->is_called)
			visit->finish = -INFINITY;
		else if (ratio < 1)
			visit->finish = visit->end;
		else
			visit->finish = gone_on && isfinite(visit->end) ? -INFINITY : INFINITY;
		if (visit_completed(visit))
			counter_add(&row->stage->recorded, visit->end);
	}
}

static bool transitions_pass_created(struct model *model)
{
	const struct transition *transition;
	bool changed = false;

	for_each_transition(model, transition) {
		changed |= transition->from->created < transition->to->created;
		transition->to->created = MIN(transition->to->created, transition->from->created);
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
static bool source_has_ended(const struct model *model, const struct model_row *row)
{
	return row->pace == PACE_FREE || stream_row_of(row->site)->flow_state.state == FLOW_ENDED ||
	       model->length - row->visits[row->count - 1]->begin > FEWEST * row->period;
}

void model_follow_frames(struct model *model)
{
	double last_completion = model_last_completion(model);
	struct outcome *recorded = &model->recorded;
	const struct model_visit *visit;

	for (const struct model_row *row = model->rows; row; row = row->next)
		row_find_fates(row, last_completion);
	for (int pass = 0; pass < MAX_PASSES &&
			   (transitions_pass_created(model) + transitions_pass_finish(model));
	     pass++)
		continue;
	model->drains = true;
	for (const struct model_row *row = model->rows; row; row = row->next)
		model->drains &= !row->is_source || source_has_ended(model, row);
	for_each_visit(model, visit) {
		model->drains &= !visit->row->is_source || visit->finish < INFINITY;
		if (!visit->row->starts_frames || !isfinite(visit->created))
			continue;
		if (isfinite(visit->finish)) {
			counter_add(&recorded->delivered, visit->finish);
			mean_add(&recorded->latency, visit->finish - visit->created);
		} else if (visit->finish < 0) {
			recorded->dropped++;
		}
	}
}
