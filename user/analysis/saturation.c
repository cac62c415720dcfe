// SPDX-License-Identifier: MIT
/*
 * Throughput is limited by something that never waits for work: a thread, a pool of threads, or a
 * stage that takes one frame at a time, or as many as it has room for. Each such thing makes one
 * stage a suspect. A suspect is cleared if it may only be blocked behind another further on.
 */
#include "analysis/saturation.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/limit_text.h"
#include "analysis/stage_divisions.h"
#include "analysis/saturation_text.h"

#define MOST 0.5
#define FEWEST_FRAMES 5
/* Bounds on walks, since a graph may have loops. */
#define MAX_SECTION 256
#define MAX_CALL_DEPTH 8

struct search {
	const struct profile *profile;
	const struct graph *graph;
	const double *watched;
	struct summary *summary;
	struct suspect *suspects; /* by stage id */
	double *module_times; /* scratch, by module rank */
	const struct node **stack; /* scratch */
};

/*
 * The utilization at which the thread or pool that runs this stage counts as saturated. It is lower
 * if frames always wait in front of the stage, since that already proves it. It is also lower if
 * the queue in front dropped frames, which would have added to the load, but never below
 * BUSY_ENOUGH: such a stage mostly waited for something else.
 */
static double node_limit(const struct node *node)
{
	return MIN(node_backlog(node) >= ALWAYS ? NEARLY_ALWAYS : ALWAYS,
		   MAX(ALWAYS * (1 - node->spilled), BUSY_ENOUGH));
}

static bool may_be_suspect(const struct node *node, double span, double life)
{
	const struct stage *stage = node->stage;

	if (node_is_live(node))
		return false;
	/* A source that reads bytes may only be waiting for whoever writes them. */
	if (stage->flags & STAGE_PIECES && !node->is_fed)
		return false;
	/*
	 * An asynchronous element looks always busy even when it keeps up. It is a suspect only if
	 * at least half of its frames have EVENT_PRESSED.
	 */
	if (stage->flags & STAGE_ASYNC && stage->pressed * 2 < node->figures.completed)
		return false;
	return stage->is_step && !stage->is_queue && node->figures.completed >= FEWEST_FRAMES &&
	       node_span(node) > 0 && span >= life * MOST;
}

static void suspect_set(struct suspect *suspect, enum evidence evidence, double load, double part)
{
	suspect->evidence = evidence;
	suspect->load = MIN(load, 1);
	suspect->part = MIN(part, 1);
}

static const struct node *share_node(const struct search *search, const struct share *share)
{
	return &search->graph->nodes[share->stage->id];
}

/* The largest share of the module that takes most of the thread, and that module's @time. */
static const struct share *worker_leader(struct search *search, const struct worker *worker,
					 double *time)
{
	const struct share *share, *leader = NULL;
	double *times = search->module_times;

	for (share = worker->shares; share; share = share->next)
		times[share_node(search, share)->module_rank] = 0;
	for (share = worker->shares; share; share = share->next)
		times[share_node(search, share)->module_rank] += share->time;
	for (share = worker->shares; share; share = share->next) {
		double module_time = times[share_node(search, share)->module_rank];

		if (!leader || module_time > *time ||
		    (module_time == *time && share->time > leader->time)) {
			leader = share;
			*time = module_time;
		}
	}
	return leader;
}

static void weigh_worker(struct search *search, const struct worker *worker)
{
	/* One pause, for a preroll, a seek or a warm-up, says nothing about the steady state. */
	double span = (double)(worker->last - worker->first - worker->longest_pause);
	double limit = ALWAYS, time = 0, spared = 0;
	const struct share *leader = worker_leader(search, worker, &time);
	struct suspect *suspect;

	if (!leader || span <= 0 || worker->staggered > worker->busy * UNACCOUNTED)
		return;
	for (const struct share *share = worker->shares; share; share = share->next) {
		suspect = &search->suspects[share->stage->id];
		suspect->threads++;
		suspect->threads_busy += worker->busy;
		suspect->own_time += share->time;
		spared += share->time * suspect->shed / (1 - suspect->shed);
		limit = MIN(limit, node_limit(share_node(search, share)));
	}

	suspect = &search->suspects[leader->stage->id];
	suspect->leading_time += leader->time;
	/* Judge by the load that the thread would have if no late frames had been skipped. */
	limit = MIN(limit, ALWAYS - spared / span);
	/* Where frames go to any thread that is free, one busy thread proves nothing. */
	if (!leader->stage->changes_threads && worker->busy / span >= limit &&
	    may_be_suspect(share_node(search, leader), span, suspect->life)) {
		/* With several saturated threads, no one stream is to blame. */
		suspect->share = suspect->evidence ? NULL : leader;
		if (time / span > suspect->part)
			suspect_set(suspect, EVIDENCE_THREAD, worker->busy / span, time / span);
	}
}

static bool is_serial(const struct node *node)
{
	if (node->stage->flags & STAGE_OWN_TIME)
		return !(node->stage->flags & STAGE_SHARED);
	return node->times.latency_sum <= node->times.busy * (1 + UNACCOUNTED) &&
	       node->stage->inflow.overlaps * 2 < node->figures.completed;
}

static void weigh_stage(const struct node *node, struct suspect *suspect)
{
	double span = node_span(node), limit = node_limit(node);
	double utilization = node->figures.utilization, pool = suspect->threads * span;
	bool pressed = node_backlog(node) >= NEARLY_ALWAYS || node->spilled >= NO_SLACK;

	if (suspect->evidence || !may_be_suspect(node, span, suspect->life))
		return;
	/* A stage nested in it, or a larger one on the same threads, is the cause. */
	if (suspect->leading_time * 2 < suspect->own_time)
		return;

	if (is_serial(node) && utilization >= limit)
		suspect_set(suspect, EVIDENCE_SERIAL, utilization, utilization);
	else if (suspect->threads > 1 && suspect->threads_busy / pool >= limit)
		suspect_set(suspect, EVIDENCE_POOL, suspect->threads_busy / pool,
			    suspect->own_time / pool);
	else if (utilization >= ALWAYS && pressed &&
		 node->stage->inflow.refill <= span * UNACCOUNTED)
		suspect_set(suspect, EVIDENCE_FULL, utilization, utilization);
}

static bool takes_turns(const struct search *search, const struct node *node)
{
	return node->stage->flags & STAGE_OWN_TIME && is_serial(node) && !node->stage->is_queue &&
	       search->suspects[node->id].threads > 1 && node_span(node) > 0;
}

/*
 * After a funnel, several threads take turns at one chain of elements, and each holds the whole
 * chain for as long as its call lasts. So the chain can be saturated though no one element is.
 */
static void weigh_section(struct search *search, const struct node *node)
{
	const struct node *largest = node;
	double load = 0;

	for (int length = 0; length < MAX_SECTION && takes_turns(search, node); length++) {
		load += node->figures.utilization;
		if (node->figures.utilization > largest->figures.utilization)
			largest = node;
		if (node->next_count != 1 || node->next[0]->rank <= node->rank)
			break;
		node = node->next[0];
	}
	if (load >= ALWAYS && !search->suspects[largest->id].evidence &&
	    may_be_suspect(largest, node_span(largest), search->suspects[largest->id].life))
		suspect_set(&search->suspects[largest->id], EVIDENCE_SECTION, load,
			    largest->figures.utilization);
}

/* Whether a suspect further on is as busy, or has frames piling up in front of it. */
static bool is_cleared(struct search *search, const struct node *start)
{
	double load = search->suspects[start->id].load;
	size_t depth = 0;

	search->stack[depth++] = start;
	while (depth) {
		const struct node *node = search->stack[--depth];

		for (size_t i = 0; i < node->next_count; i++) {
			const struct node *next = node->next[i];
			struct suspect *other = &search->suspects[next->id];

			if (next->rank <= node->rank || other->visit == start->rank)
				continue;
			if (node_backlog(next) >= ALWAYS && !next->stage->is_queue &&
			    next->figures.utilization >= MOST &&
			    !(start->stage->flags & STAGE_OWN_TIME))
				return true;
			if (other->evidence &&
			    (other->load >= load - NO_SLACK || node_backlog(next) >= NEARLY_ALWAYS))
				return true;
			other->visit = start->rank;
			search->stack[depth++] = next;
		}
	}
	return false;
}

/* The stage on another thread that @caller waits for during most of its time, or NULL. */
static const struct node *callee_of(const struct search *search, const struct node *caller,
				    double *part)
{
	const struct stage_graph *graph = &search->profile->lineage.graph;

	for (size_t i = 0; i < graph->count; i++) {
		const struct vertex *vertex = graph->vertices[i];

		*part = vertex->awaited / caller->times.latency_sum;
		if (vertex->caller && vertex->caller->id == caller->id && !vertex->is_queue &&
		    vertex->pipeline == vertex->caller->pipeline && *part > MOST)
			return &search->graph->nodes[i];
	}
	return NULL;
}

/* If the culprit spends most of its time waiting for a stage that it calls, blame that stage. */
static const struct node *follow_calls(struct search *search, const struct node *culprit)
{
	for (int depth = 0; depth < MAX_CALL_DEPTH; depth++) {
		double part;
		const struct node *callee = callee_of(search, culprit, &part);

		if (!callee)
			break;
		suspect_set(&search->suspects[callee->id], EVIDENCE_CALLED,
			    search->suspects[culprit->id].load, part);
		search->suspects[callee->id].caller = culprit;
		culprit = callee;
	}
	return culprit;
}

static bool pipeline_is_judged(const struct summary *summary, const struct node *culprit)
{
	for (size_t i = 0; i < summary->finding_count; i++) {
		const struct finding *finding = &summary->findings[i];

		if (!finding->place.pipeline ||
		    strcmp(finding->place.pipeline, culprit->name->pipeline) != 0)
			continue;
		/*
		 * Any finding but a stall (or a stall that is only slowness) has judged the
		 * pipeline. Those count too if they take over half of the culprit's time, since too
		 * little is then left to judge by.
		 */
		if ((finding->kind != FINDING_STALL && !finding->is_slowness) ||
		    2 * (double)(finding->to - finding->from) > node_span(culprit))
			return true;
	}
	return false;
}

static int culprit_report(const struct search *search, const struct node *culprit)
{
	const struct names *names = search->profile->names;
	struct division *divisions = calloc(search->graph->count, sizeof(*divisions));
	struct finding *finding = NULL;
	double covered;

	if (divisions &&
	    !divisions_find(search->profile, search->graph, WINDOW_ALL, divisions, &covered))
		finding =
			finding_add(search->summary, FINDING_BOTTLENECK, NULL, names, culprit->id);
	if (finding) {
		finding->from = culprit->times.first_begin;
		finding->to = culprit->times.last_end;
		finding_chain(finding, names, culprit->id);
		suspect_explain(finding, &search->suspects[culprit->id], culprit, search->profile,
				search->graph);
		bottleneck_explain(finding, &divisions[culprit->id], culprit);
	}
	free(divisions);
	return finding ? 0 : -ENOMEM;
}

static int judge_pipeline(struct search *search, struct node **nodes, size_t count)
{
	const struct node *culprit = NULL;
	double largest = 0;

	for (size_t i = 0; i < count; i++) {
		const struct suspect *suspect = &search->suspects[nodes[i]->id];

		/* A tie goes to the later stage, which may be blocking the earlier unseen. */
		if (suspect->evidence && suspect->part >= largest - NO_SLACK &&
		    !is_cleared(search, nodes[i])) {
			culprit = nodes[i];
			largest = MAX(largest, suspect->part);
		}
	}
	if (!culprit || search->watched[culprit->id] >= JUDGED ||
	    pipeline_is_judged(search->summary, culprit))
		return 0;
	return culprit_report(search, follow_calls(search, culprit));
}

static void measure_life(struct search *search, struct node **nodes, size_t count)
{
	int64_t first = INT64_MAX, last = INT64_MIN;

	for (size_t i = 0; i < count; i++) {
		if (nodes[i]->stage->is_step && node_span(nodes[i]) > 0) {
			first = MIN(first, nodes[i]->times.first_begin);
			last = MAX(last, nodes[i]->times.last_end);
		}
	}
	for (size_t i = 0; i < count && first < last; i++)
		search->suspects[nodes[i]->id].life = (double)(last - first);
}

/*
 * Whether all of the stage's work goes to frames that it completes. If not, skipping a frame saves
 * it nothing: a decoder has to decode a frame before it can skip it.
 */
static bool works_only_on_completed(const struct node *node)
{
	return fabs(node->times.busy - node->times.latency_sum) <= node->times.busy * UNACCOUNTED;
}

/*
 * Find the fraction of frames that were skipped for being late. It carries over to the later
 * stages, as long as those pass on one frame for each that they get.
 */
static void measure_shedding(struct search *search, const struct node *node)
{
	struct suspect *suspect = &search->suspects[node->id];
	double completed = (double)node->figures.completed, shed = suspect->shed;

	if (node->stage->flags & STAGE_SHEDS && node->figures.completed >= FEWEST_FRAMES)
		shed = 1 - (1 - shed) * completed / (double)node->figures.counter;
	shed = MIN(shed, MAX_SHED);
	if (works_only_on_completed(node))
		suspect->shed = shed;
	for (size_t i = 0; i < node->next_count; i++) {
		const struct node *next = node->next[i];
		uint64_t frames = next->stage->flags & STAGE_SHEDS ? next->figures.counter :
								     next->figures.completed;

		if (next->rank > node->rank &&
		    fabs((double)frames - completed) <= completed * UNACCOUNTED)
			search->suspects[next->id].shed = shed;
	}
}

static int search_run(struct search *search)
{
	const struct graph *graph = search->graph;
	const struct worker *worker;
	size_t length;
	int err = 0;

	for (size_t i = 0; i < graph->count; i += length) {
		length = graph_pipeline_length(graph, i);
		measure_life(search, graph->order + i, length);
	}
	for (size_t i = 0; i < graph->count; i++)
		measure_shedding(search, graph->order[i]);
	table_for_each(&search->profile->load.workers, worker)
		weigh_worker(search, worker);
	for (size_t i = 0; i < graph->count; i++)
		weigh_stage(&graph->nodes[i], &search->suspects[i]);
	for (size_t i = 0; i < graph->count; i++)
		weigh_section(search, graph->order[i]);
	for (size_t i = 0; i < graph->count && !err; i += length) {
		length = graph_pipeline_length(graph, i);
		err = judge_pipeline(search, graph->order + i, length);
	}
	return err;
}

int saturation_judge(const struct profile *profile, const struct graph *graph,
		     const double *watched, struct summary *summary)
{
	struct search search = {
		.profile = profile,
		.graph = graph,
		.watched = watched,
		.summary = summary,
		.suspects = calloc(graph->count + 1, sizeof(*search.suspects)),
		.module_times = calloc(graph->count + 1, sizeof(*search.module_times)),
		.stack = calloc(graph->count + 1, sizeof(*search.stack)),
	};
	int err = -ENOMEM;

	if (search.suspects && search.module_times && search.stack)
		err = search_run(&search);
	free(search.suspects);
	free(search.module_times);
	free(search.stack);
	return err;
}
