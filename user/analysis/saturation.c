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

struct inquiry {
	const struct profile *profile;
	const struct graph *graph;
	const double *watched;
	struct summary *summary;
	struct suspect *suspects; /* by stage id */
	double *module_times; /* scratch, by module rank */
	const struct node **stack; /* scratch */
};

/*
 * The load from which whatever runs this stage has no slack. If frames always wait for it, that is
 * a fact, and its work only has to account for the time. Frames that the queue in front of it
 * dropped would have taken their share too, unless it mostly waited for something else.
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
	/* Reading bytes may be waiting for whoever writes them. */
	if (stage->flags & STAGE_PIECES && !node->is_fed)
		return false;
	/* An asynchronous element that keeps up looks just as busy, but holds nobody up. */
	if (stage->flags & STAGE_ASYNC && stage->pressed * 2 < node->figures.completed)
		return false;
	return stage->is_step && !stage->is_queue && node->figures.completed >= FEWEST_FRAMES &&
	       node_span(node) > 0 && span >= life * MOST;
}

static void accuse(struct suspect *suspect, enum evidence evidence, double load, double part)
{
	suspect->evidence = evidence;
	suspect->load = MIN(load, 1);
	suspect->part = MIN(part, 1);
}

static const struct node *share_node(const struct inquiry *inquiry, const struct share *share)
{
	return &inquiry->graph->nodes[share->stage->id];
}

/* The largest share of the module that takes most of the thread, and that module's @time. */
static const struct share *worker_leader(struct inquiry *inquiry, const struct worker *worker,
					 double *time)
{
	const struct share *share, *leader = NULL;
	double *times = inquiry->module_times;

	for (share = worker->shares; share; share = share->next)
		times[share_node(inquiry, share)->module_rank] = 0;
	for (share = worker->shares; share; share = share->next)
		times[share_node(inquiry, share)->module_rank] += share->time;
	for (share = worker->shares; share; share = share->next) {
		double module_time = times[share_node(inquiry, share)->module_rank];

		if (!leader || module_time > *time ||
		    (module_time == *time && share->time > leader->time)) {
			leader = share;
			*time = module_time;
		}
	}
	return leader;
}

static void weigh_worker(struct inquiry *inquiry, const struct worker *worker)
{
	/* One pause, for a preroll, a seek or a warm-up, says nothing about the steady state. */
	double span = (double)(worker->last - worker->first - worker->longest_pause);
	double limit = ALWAYS, time = 0, spared = 0;
	const struct share *leader = worker_leader(inquiry, worker, &time);
	struct suspect *suspect;

	if (!leader || span <= 0 || worker->staggered > worker->busy * UNACCOUNTED)
		return;
	for (const struct share *share = worker->shares; share; share = share->next) {
		suspect = &inquiry->suspects[share->stage->id];
		suspect->threads++;
		suspect->threads_busy += worker->busy;
		suspect->own_time += share->time;
		spared += share->time * suspect->shed / (1 - suspect->shed);
		limit = MIN(limit, node_limit(share_node(inquiry, share)));
	}

	suspect = &inquiry->suspects[leader->stage->id];
	suspect->leading_time += leader->time;
	/* It is the load with the frames that were skipped to let it catch up that counts. */
	limit = MIN(limit, ALWAYS - spared / span);
	/* Where frames go to any thread that is free, one busy thread proves nothing. */
	if (!leader->stage->wanders && worker->busy / span >= limit &&
	    may_be_suspect(share_node(inquiry, leader), span, suspect->life)) {
		/* With several saturated threads, no one stream is to blame. */
		suspect->share = suspect->evidence ? NULL : leader;
		if (time / span > suspect->part)
			accuse(suspect, EVIDENCE_THREAD, worker->busy / span, time / span);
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
		accuse(suspect, EVIDENCE_SERIAL, utilization, utilization);
	else if (suspect->threads > 1 && suspect->threads_busy / pool >= limit)
		accuse(suspect, EVIDENCE_POOL, suspect->threads_busy / pool,
		       suspect->own_time / pool);
	else if (utilization >= ALWAYS && pressed &&
		 node->stage->inflow.refill <= span * UNACCOUNTED)
		accuse(suspect, EVIDENCE_FULL, utilization, utilization);
}

static bool takes_turns(const struct inquiry *inquiry, const struct node *node)
{
	return node->stage->flags & STAGE_OWN_TIME && is_serial(node) && !node->stage->is_queue &&
	       inquiry->suspects[node->id].threads > 1 && node_span(node) > 0;
}

/* Behind a funnel, each thread holds the whole chain of elements for as long as its call lasts. */
static void weigh_section(struct inquiry *inquiry, const struct node *node)
{
	const struct node *largest = node;
	double load = 0;

	for (int length = 0; length < MAX_SECTION && takes_turns(inquiry, node); length++) {
		load += node->figures.utilization;
		if (node->figures.utilization > largest->figures.utilization)
			largest = node;
		if (node->next_count != 1 || node->next[0]->rank <= node->rank)
			break;
		node = node->next[0];
	}
	if (load >= ALWAYS && !inquiry->suspects[largest->id].evidence &&
	    may_be_suspect(largest, node_span(largest), inquiry->suspects[largest->id].life))
		accuse(&inquiry->suspects[largest->id], EVIDENCE_SECTION, load,
		       largest->figures.utilization);
}

/* Whether a suspect further on is as busy, or has frames piling up in front of it. */
static bool is_cleared(struct inquiry *inquiry, const struct node *start)
{
	double load = inquiry->suspects[start->id].load;
	size_t depth = 0;

	inquiry->stack[depth++] = start;
	while (depth) {
		const struct node *node = inquiry->stack[--depth];

		for (size_t i = 0; i < node->next_count; i++) {
			const struct node *next = node->next[i];
			struct suspect *other = &inquiry->suspects[next->id];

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
			inquiry->stack[depth++] = next;
		}
	}
	return false;
}

/* The stage on another thread that @caller waits for during most of its time, or NULL. */
static const struct node *callee_of(const struct inquiry *inquiry, const struct node *caller,
				    double *part)
{
	const struct stage_graph *graph = &inquiry->profile->lineage.graph;

	for (size_t i = 0; i < graph->count; i++) {
		const struct vertex *vertex = graph->vertices[i];

		*part = vertex->awaited / caller->times.latency_sum;
		if (vertex->caller && vertex->caller->id == caller->id && !vertex->is_queue &&
		    vertex->pipeline == vertex->caller->pipeline && *part > MOST)
			return &inquiry->graph->nodes[i];
	}
	return NULL;
}

/* A stage that is busy with waiting for another passes the blame on. */
static const struct node *follow_calls(struct inquiry *inquiry, const struct node *culprit)
{
	for (int depth = 0; depth < MAX_CALL_DEPTH; depth++) {
		double part;
		const struct node *callee = callee_of(inquiry, culprit, &part);

		if (!callee)
			break;
		accuse(&inquiry->suspects[callee->id], EVIDENCE_CALLED,
		       inquiry->suspects[culprit->id].load, part);
		inquiry->suspects[callee->id].caller = culprit;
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
		/* Most of its time was the stall, or it ran only for a moment before. */
		if ((finding->kind != FINDING_STALL && !finding->is_slowness) ||
		    2 * (double)(finding->to - finding->from) > node_span(culprit))
			return true;
	}
	return false;
}

static int culprit_report(const struct inquiry *inquiry, const struct node *culprit)
{
	const struct names *names = inquiry->profile->names;
	struct division *divisions = calloc(inquiry->graph->count, sizeof(*divisions));
	struct finding *finding = NULL;
	double covered;

	if (divisions &&
	    !divisions_find(inquiry->profile, inquiry->graph, WINDOW_ALL, divisions, &covered))
		finding =
			finding_add(inquiry->summary, FINDING_BOTTLENECK, NULL, names, culprit->id);
	if (finding) {
		finding->from = culprit->times.first_begin;
		finding->to = culprit->times.last_end;
		finding_chain(finding, names, culprit->id);
		suspect_explain(finding, &inquiry->suspects[culprit->id], culprit, inquiry->profile,
				inquiry->graph);
		bottleneck_explain(finding, &divisions[culprit->id], culprit);
	}
	free(divisions);
	return finding ? 0 : -ENOMEM;
}

static int judge_pipeline(struct inquiry *inquiry, struct node **nodes, size_t count)
{
	const struct node *culprit = NULL;
	double largest = 0;

	for (size_t i = 0; i < count; i++) {
		const struct suspect *suspect = &inquiry->suspects[nodes[i]->id];

		/* A tie goes to the later stage, which may be blocking the earlier unseen. */
		if (suspect->evidence && suspect->part >= largest - NO_SLACK &&
		    !is_cleared(inquiry, nodes[i])) {
			culprit = nodes[i];
			largest = MAX(largest, suspect->part);
		}
	}
	if (!culprit || inquiry->watched[culprit->id] >= JUDGED ||
	    pipeline_is_judged(inquiry->summary, culprit))
		return 0;
	return culprit_report(inquiry, follow_calls(inquiry, culprit));
}

static void measure_life(struct inquiry *inquiry, struct node **nodes, size_t count)
{
	int64_t first = INT64_MAX, last = INT64_MIN;

	for (size_t i = 0; i < count; i++) {
		if (nodes[i]->stage->is_step && node_span(nodes[i]) > 0) {
			first = MIN(first, nodes[i]->times.first_begin);
			last = MAX(last, nodes[i]->times.last_end);
		}
	}
	for (size_t i = 0; i < count && first < last; i++)
		inquiry->suspects[nodes[i]->id].life = (double)(last - first);
}

/* A decoder has to decode a frame before it can skip it, and so is spared nothing. */
static bool works_only_on_completed(const struct node *node)
{
	return fabs(node->times.busy - node->times.latency_sum) <= node->times.busy * UNACCOUNTED;
}

/* Shed frames count for the stages after, for as far as those pass on one frame for each. */
static void measure_shedding(struct inquiry *inquiry, const struct node *node)
{
	struct suspect *suspect = &inquiry->suspects[node->id];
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
			inquiry->suspects[next->id].shed = shed;
	}
}

static int inquire(struct inquiry *inquiry)
{
	const struct graph *graph = inquiry->graph;
	const struct worker *worker;
	size_t length;
	int err = 0;

	for (size_t i = 0; i < graph->count; i += length) {
		length = graph_pipeline_length(graph, i);
		measure_life(inquiry, graph->order + i, length);
	}
	for (size_t i = 0; i < graph->count; i++)
		measure_shedding(inquiry, graph->order[i]);
	table_for_each(&inquiry->profile->load.workers, worker)
		weigh_worker(inquiry, worker);
	for (size_t i = 0; i < graph->count; i++)
		weigh_stage(&graph->nodes[i], &inquiry->suspects[i]);
	for (size_t i = 0; i < graph->count; i++)
		weigh_section(inquiry, graph->order[i]);
	for (size_t i = 0; i < graph->count && !err; i += length) {
		length = graph_pipeline_length(graph, i);
		err = judge_pipeline(inquiry, graph->order + i, length);
	}
	return err;
}

int saturation_judge(const struct profile *profile, const struct graph *graph,
		     const double *watched, struct summary *summary)
{
	struct inquiry inquiry = {
		.profile = profile,
		.graph = graph,
		.watched = watched,
		.summary = summary,
		.suspects = calloc(graph->count + 1, sizeof(*inquiry.suspects)),
		.module_times = calloc(graph->count + 1, sizeof(*inquiry.module_times)),
		.stack = calloc(graph->count + 1, sizeof(*inquiry.stack)),
	};
	int err = -ENOMEM;

	if (inquiry.suspects && inquiry.module_times && inquiry.stack)
		err = inquire(&inquiry);
	free(inquiry.suspects);
	free(inquiry.module_times);
	free(inquiry.stack);
	return err;
}
