// SPDX-License-Identifier: MIT
#include "analysis/what_if/resources.h"

#include <errno.h>

#include "analysis/wait_graph.h"
#include "analysis/what_if/threads.h"
#include "base/quantile.h"

/* A wait of less than this fraction of a stage's time is replayed as part of its work. */
#define NOTABLE 0.1
/* The same goes for the wait for a CPU, if the stage uses less than this fraction of one. */
#define NOTABLE_CPU 0.05
/* The default of sys.setswitchinterval(). */
#define GIL_SWITCH_INTERVAL (5.0 * NS_PER_MS)

struct usage {
	struct division division;
	double helper_cpu; /* the CPU time of threads without stages, while it waited for them */
	double kept_waiting; /* the time that others waited for a lock that it had */
	double for_pool;
	uint32_t pool_returner;
	uint32_t helped; /* the first of its threads to wait for a helper */
	struct usage *peer; /* its parent in a union-find forest of stages that share a lock */
	bool shares_helper, takes_turns;
	/* Only in the root of such a set: the visits that took the lock in turn. */
	struct model_visit **turns;
	size_t turn_count;
	struct resource *lock;
};

struct totals {
	struct model *model;
	struct usage *usages; /* by stage */
	struct table helpers; /* by thread, the first stage that waited for it */
	double observed, throttled;
};

static struct usage *usage_root(struct usage *usage)
{
	while (usage->peer && usage->peer != usage)
		usage = usage->peer;
	return usage;
}

static void usages_unite(struct usage *one, struct usage *other)
{
	one = usage_root(one);
	other = usage_root(other);
	one->peer = other->peer = other;
}

/*
 * The stage in which @thread holds a lock that others wait for. That is taken to be where it waits
 * for a lock itself, or else where it works most.
 */
static uint32_t thread_lock_stage(const struct thread_node *thread)
{
	const struct place *most = thread->places;

	for (const struct place *place = most; place->stage != NO_STAGE; place++)
		if (place->division.parts[PART_LOCK] > most->division.parts[PART_LOCK])
			most = place;
	if (most->division.parts[PART_LOCK] < NOTABLE * division_own(&most->division))
		most = thread_busiest_place(thread);
	return most ? most->stage : NO_STAGE;
}

static int edge_take(struct totals *totals, const struct wait_graph *waits,
		     const struct thread_node *thread, const struct wait_edge *edge)
{
	struct usage *usage = &totals->usages[edge->stage], *first;
	uint32_t other =
		edge->to && edge->part == PART_LOCK ? thread_lock_stage(edge->to) : NO_STAGE;

	if (edge->reason == WAIT_POOL) {
		usage->for_pool += edge->part == PART_POOL ? 0 : edge->time;
		usage->pool_returner = edge->waker;
	}
	if (edge->time < NO_SLACK * waits->length)
		return 0;
	if (other != NO_STAGE) {
		totals->usages[other].kept_waiting += edge->time;
		usages_unite(usage, &totals->usages[other]);
	}
	if (edge->part != PART_HELPER || !edge->to)
		return 0;
	first = table_get(&totals->helpers, edge->waker);
	if (!first) {
		usage->helped = thread->id;
		return table_put(&totals->helpers, edge->waker, usage);
	}
	if (first->helped != thread->id) {
		first->shares_helper = usage->shares_helper = true;
		usages_unite(usage, first);
	}
	return 0;
}

/* The time that would have been taken with every lock and every buffer free. */
static double division_net(const struct division *division)
{
	const double *parts = division->parts;

	return division_own(division) - parts[PART_LOCK] - parts[PART_GIL] - parts[PART_POOL];
}

static int thread_take(struct totals *totals, const struct wait_graph *waits,
		       const struct thread_node *node, double weight)
{
	struct model_thread *thread = thread_of(totals->model, node->id);
	const struct place *place = node->places;
	int err = 0;

	for (; place->stage != NO_STAGE; place++)
		division_add(&totals->usages[place->stage].division, &place->division, weight);
	for (size_t i = 0; i < node->edge_count && !err; i++)
		if (node->edges[i].stage != NO_STAGE)
			err = edge_take(totals, waits, node, &node->edges[i]);
	totals->model->cpu_used += weight * node->total.parts[PART_CPU];
	totals->throttled += weight * node->total.parts[PART_THROTTLED];
	if (thread && node->watched) {
		thread->observed += weight * waits->length;
		thread->for_input +=
			weight * (node->total.parts[PART_INPUT] + node->total.parts[PART_CLOCK]);
		thread->for_stage += weight * node->total.parts[PART_STAGE];
		thread->outside_work += weight * division_net(&place->division);
	}
	return err;
}

/* The graph of waits does not say why a thread waited outside its stages. */
static void slice_take_sleeps(const struct model *model, const struct slice *slice, double weight)
{
	for (const struct activity *item = slice->items; item < slice->items + slice->count;
	     item++) {
		struct model_thread *thread = item->kind == WAIT_SLEEP && item->stage == NO_STAGE ?
						      thread_of(model, item->thread) :
						      NULL;

		if (thread)
			thread->asleep += weight * item->amount;
	}
}

static int totals_take_slices(struct totals *totals)
{
	const struct model *model = totals->model;
	int64_t end = model->start + (int64_t)model->length;
	struct wait_graph waits;
	int err = wait_graph_open(&waits, model->profile, model->graph);

	for (size_t i = 0; !err && i < wait_graph_slices(&waits); i++) {
		const struct slice *slice = &model->profile->activity.slices[i];
		double shared = (double)(MIN(slice->to, end) - MAX(slice->from, model->start));

		if (shared <= 0 || slice->has_gap)
			continue;
		err = wait_graph_load(&waits, slice);
		totals->observed += shared;
		slice_take_sleeps(model, slice, shared / waits.length);
		for (size_t j = 0; j < waits.count && !err; j++)
			err = thread_take(totals, &waits, &waits.threads[j], shared / waits.length);
		for (size_t j = 0; j < waits.count; j++) {
			struct usage *usage = table_get(&totals->helpers, waits.threads[j].id);

			if (usage)
				usage->helper_cpu += shared / waits.length *
						     waits.threads[j].total.parts[PART_CPU];
		}
	}
	wait_graph_close(&waits);
	return err;
}

/* The visits' summed length over that of the model. With @idle, their work is left out. */
static double stage_occupancy(const struct model *model, const struct model_stage *stage, bool idle)
{
	double sum = 0;

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		for (size_t i = 0; i < row->timed_count; i++)
			sum += row->timed[i]->end - row->timed[i]->begin -
			       (idle ? row->timed[i]->work : 0);
	return sum / model->length;
}

static void stage_scale_work(const struct model_stage *stage, double factor)
{
	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		for (size_t i = 0; i < row->timed_count; i++)
			row->timed[i]->work *= factor;
}

/*
 * The CPU time of a stage. The kernel's figures never add up exactly, so if they leave only a
 * little of its time unexplained, the stage is taken to have computed then too, and never to have
 * slept.
 */
static double usage_cpu(const struct usage *usage)
{
	const double *parts = usage->division.parts;
	double net = division_net(&usage->division);
	double rest = parts[PART_BLOCKED] + parts[PART_UNKNOWN];

	return parts[PART_CPU] + (rest < MIN(UNACCOUNTED * net, parts[PART_CPU] / 2) ? rest : 0);
}

/*
 * A stage's wait for a CPU is split between its computing and its sleeps. The replay brings about
 * the first part by itself. The second is the wait on waking up, which stays whatever is changed.
 */
static void stage_take_cpu(struct totals *totals, struct model_stage *stage,
			   const struct usage *usage)
{
	const double *parts = usage->division.parts;
	double waited = parts[PART_CPU_WAIT] + parts[PART_THROTTLED];
	double net = division_net(&usage->division), cpu = usage_cpu(usage);
	double helped = 4 * usage->helper_cpu > parts[PART_HELPER] && !usage->shares_helper ?
				parts[PART_HELPER] :
				0;
	double computing = cpu + helped;

	if (net > waited)
		stage->wakeup_share = waited / net * (1 - cpu / (net - waited));
	if (computing <= 0 || net <= waited)
		return;
	totals->model->knows_cpu = true;
	stage->cpus_used = (cpu + (helped > 0 ? usage->helper_cpu : 0)) / computing;
	/* A stage that mostly computes may have used little only because it was kept waiting. */
	if (cpu + (2 * cpu > net - waited ? waited : 0) >= NOTABLE_CPU * totals->observed) {
		waited *= cpu / (net - waited);
		totals->model->cpu_work += computing / totals->observed;
		totals->model->cpu_wait += waited / totals->observed;
		stage->contention = waited / net;
		stage->wakeup_share /= 1 - stage->contention;
	}
	stage->cpu_share = computing / (net * (1 - stage->contention));
	/* CPU times are read twice a second, so a little of the time is always missing. */
	if (stage->cpu_share > 1 - NOTABLE)
		stage->cpu_share = 1;
}

/* When the visit's thread had finished with the frame, including the next stages that it ran. */
static double visit_done(const struct model_visit *visit)
{
	for (int steps = 0; steps < HOP_MAX_STEPS && visit->child && !visit->row->stage->holds &&
			    visit->child->thread == visit->thread && isfinite(visit->child->end);
	     steps++)
		visit = visit->child;
	return visit->row->stage->holds ? visit->begin : visit->end;
}

static int by_end(const void *left, const void *right)
{
	return COMPARE((*(struct model_visit *const *)left)->end,
		       (*(struct model_visit *const *)right)->end);
}

/*
 * Whether the lock is held through the next stages too. A funnel does that: the next thread gets
 * its turn just as the one before has passed its frame on.
 */
static bool turns_include_next_stages(struct model_visit **turns, size_t count)
{
	double waits = 0, included = 0;

	for (size_t i = 1; i < count; i++) {
		double done = visit_done(turns[i - 1]);

		if (turns[i]->begin >= turns[i - 1]->end)
			continue;
		waits++;
		included +=
			done <= turns[i]->end && turns[i]->end - done < done - turns[i - 1]->end;
	}
	return 2 * included > waits;
}

/* Set the work of each visit at a lock to the time from when the visit before let go. */
static void turns_time(struct usage *root)
{
	struct model_visit **turns = root->turns;
	bool keeps_lock;

	qsort(turns, root->turn_count, sizeof(*turns), by_end);
	keeps_lock = turns_include_next_stages(turns, root->turn_count);
	for (size_t i = 0; i < root->turn_count; i++) {
		double free = !i ? 0 : keeps_lock ? visit_done(turns[i - 1]) : turns[i - 1]->end;

		turns[i]->work = MAX(turns[i]->end - MAX(turns[i]->begin, free), 0);
		turns[i]->row->stage->lock = root->lock;
		turns[i]->row->stage->keeps_lock = keeps_lock;
	}
}

/*
 * Whether the stage's visits contend for a lock. The visits must be long enough to hold the waits,
 * because a thread's waits between two frames are also counted for a stage.
 */
static bool stage_takes_turns(const struct totals *totals, const struct model_stage *stage,
			      const struct usage *usage)
{
	const double *parts = usage->division.parts;
	double waited = parts[PART_LOCK] + (usage->shares_helper ? parts[PART_HELPER] : 0);

	return usage->peer && !stage->holds && !stage->lock && !stage->overlaps &&
	       MAX(waited, usage->kept_waiting) >
		       NOTABLE * MAX(division_own(&usage->division), totals->observed) &&
	       2 * stage_occupancy(totals->model, stage, false) >
		       MAX(waited / totals->observed, NOTABLE);
}

static int stage_add_turns(struct model *model, const struct model_stage *stage, struct usage *root)
{
	if (!root->lock) {
		root->lock = model_add_resource(model, 1);
		root->turns = model_alloc(model, struct model_visit *, root->turn_count);
		root->turn_count = 0;
	}
	if (!root->lock || !root->turns)
		return -ENOMEM;
	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		for (size_t i = 0; i < row->count; i++)
			if (visit_completed(row->visits[i]) &&
			    row->visits[i]->batch_first == row->visits[i])
				root->turns[root->turn_count++] = row->visits[i];
	return 0;
}

/*
 * If the stage's time, less its waits, is more than its time with the lock, it did the rest
 * outside.
 */
static void stage_add_unlocked_work(const struct totals *totals, struct model_stage *stage,
				    const struct usage *usage)
{
	double net = division_net(&usage->division) -
		     (usage->shares_helper ? usage->division.parts[PART_HELPER] : 0);
	double locked = 0, unlocked;

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		for (size_t i = 0; i < row->timed_count; i++)
			locked += row->timed[i]->batch_first == row->timed[i] ?
					  row->timed[i]->work :
					  0;
	unlocked = net * totals->model->length / totals->observed -
		   (usage->shares_helper ? 0 : locked);
	/* After long waits for the lock, a small rest is within the error of measuring them. */
	if (locked <= 0 || stage->keeps_lock ||
	    unlocked * totals->observed <
		    NOTABLE * division_own(&usage->division) * totals->model->length)
		return;
	stage->unlocked_share = unlocked / (locked + unlocked);
	stage_scale_work(stage, (locked + unlocked) / locked);
}

static int locks_find(struct totals *totals)
{
	struct model *model = totals->model;
	struct model_stage *stage;
	int err = 0;

	for_each_model_stage(model, stage)
		for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
			usage_root(&totals->usages[stage->node->id])->turn_count += row->count;
	for_each_model_stage(model, stage) {
		struct usage *usage = &totals->usages[stage->node->id];

		usage->takes_turns = stage_takes_turns(totals, stage, usage);
		if (!err && usage->takes_turns)
			err = stage_add_turns(model, stage, usage_root(usage));
	}
	for (size_t i = 0; i < model->graph->count && !err; i++)
		if (totals->usages[i].lock)
			turns_time(&totals->usages[i]);
	for_each_model_stage(model, stage)
		if (!err && totals->usages[stage->node->id].takes_turns)
			stage_add_unlocked_work(totals, stage, &totals->usages[stage->node->id]);
	return err;
}

/*
 * Stages that wait for Python's GIL are taken to hold it while they compute, as far as time allows.
 */
static int gil_find(struct totals *totals)
{
	struct model *model = totals->model;
	struct resource *gil = NULL;
	struct model_stage *stage;
	double computing = 0, waited = 0;

	for_each_model_stage(model, stage) {
		const double *parts = totals->usages[stage->node->id].division.parts;

		computing += parts[PART_GIL] > 0 ? parts[PART_CPU] + parts[PART_CPU_WAIT] : 0;
		waited += parts[PART_GIL];
	}
	for_each_model_stage(model, stage) {
		const struct usage *usage = &totals->usages[stage->node->id];
		const double *parts = usage->division.parts;

		if (waited < NOTABLE * totals->observed || parts[PART_GIL] <= 0 || stage->lock ||
		    stage->holds || division_net(&usage->division) <= 0)
			continue;
		gil = gil ?: model_add_resource(model, 1);
		if (!gil)
			return -ENOMEM;
		gil->time_slice = GIL_SWITCH_INTERVAL;
		stage->lock = gil;
		stage->unlocked_share = 1 - stage->cpu_share * MIN(totals->observed / computing, 1);
		/*
		 * Some of its waits for the GIL were between visits, so scale to the time without
		 * them.
		 */
		stage_scale_work(stage, MIN(division_net(&usage->division) / totals->observed /
						    MAX(stage_occupancy(model, stage, false) -
								stage_occupancy(model, stage, true),
							1e-9),
					    1));
	}
	return 0;
}

/* When @returner had finished with the visit's frame, or if it is NULL, when the last stage had. */
static double visit_returned(const struct model *model, const struct model_visit *visit,
			     const struct thread_group *returner)
{
	for (int steps = 0; steps < HOP_MAX_STEPS && visit->child; steps++, visit = visit->child) {
		const struct model_thread *thread = thread_of(model, visit->thread);

		if (steps && thread && thread->group == returner && !visit->row->stage->holds)
			return visit_done(visit);
	}
	return visit->end;
}

/* A pool that ran out has as many buffers as were ever out at once. */
static int stage_find_pool(struct model *model, struct model_stage *stage,
			   const struct usage *usage)
{
	const struct model_thread *returner = thread_of(model, usage->pool_returner);
	size_t count = 0, most = 1;
	double *takes, *returns;

	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage)
		count += row->timed_count;
	takes = model_alloc(model, double, 2 * count);
	if (!takes)
		return -ENOMEM;
	returns = takes + count;
	count = 0;
	stage->pool_returner = returner ? returner->group : NULL;
	for (const struct model_row *row = stage->rows; row; row = row->next_of_stage) {
		for (size_t i = 0; i < row->timed_count; i++, count++) {
			takes[count] = row->timed[i]->end;
			returns[count] = visit_returned(model, row->timed[i], stage->pool_returner);
		}
	}
	values_sort(takes, count);
	values_sort(returns, count);
	for (size_t i = 0, back = 0; i < count; i++) {
		while (back < i && returns[back] <= takes[i])
			back++;
		most = MAX(most, i + 1 - back);
	}
	stage->pool = model_add_resource(model, most);
	return stage->pool ? 0 : -ENOMEM;
}

static int stage_take_usage(struct totals *totals, struct model_stage *stage)
{
	const struct usage *usage = &totals->usages[stage->node->id];
	const double *parts = usage->division.parts;
	double own = division_own(&usage->division);

	stage_take_cpu(totals, stage, usage);
	stage->waits_for_clock = !stage->rows->is_source && !stage->holds &&
				 parts[PART_CLOCK] > NO_SLACK * totals->observed &&
				 stage_occupancy(totals->model, stage, true) > NO_SLACK;
	stage->syncs |= stage->waits_for_clock;
	/* A marked source may block for its input inside its visits, and that is not work. */
	if (stage->rows->is_source && !stage->own_time && parts[PART_INPUT] > NOTABLE * own) {
		stage->input_share = parts[PART_INPUT] / (own + parts[PART_INPUT]);
		stage_scale_work(stage, 1 - stage->input_share);
	}
	if (stage->holds || parts[PART_POOL] + usage->for_pool <= NO_SLACK * totals->observed)
		return 0;
	return stage_find_pool(totals->model, stage, usage);
}

int model_find_resources(struct model *model, uint32_t millicores)
{
	struct totals totals = { .model = model,
				 .usages = model_alloc(model, struct usage, model->graph->count) };
	int err = totals.usages ? totals_take_slices(&totals) : -ENOMEM;
	struct model_stage *stage;

	table_release(&totals.helpers);
	model->cores = millicores ? millicores / 1000.0 : INFINITY;
	if (err || totals.observed <= 0)
		return err;
	model->cpu_used /= totals.observed;
	if (totals.throttled > NOTABLE * totals.observed && model->cpu_used > 0)
		model->cores = MIN(model->cores, model->cpu_used);
	for_each_model_stage(model, stage)
		err = err ?: stage_take_usage(&totals, stage);
	return err ?: locks_find(&totals) ?: gil_find(&totals);
}
