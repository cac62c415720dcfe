// SPDX-License-Identifier: MIT
/*
 * There are two questions, which lead to each other. Why does this stage give nothing? That leads
 * up to the stage before it. And why does this thread not come back from this stage? That leads to
 * the thread that it waits for: a lock's holder, or the one that takes the stage's frames out.
 */
#include "analysis/stall_trace.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/pace.h"
#include "analysis/wait_graph.h"
#include "profile/silence.h"

#define FEWEST_KEPT 5

struct walk {
	const struct stall_facts *facts;
	const struct silence *silence;
	struct stall_trace *trace;
	int64_t moment; /* at which the state of things is looked at */
	const struct stay **stays; /* those that cover it */
	size_t stay_count;
	/* The next step: a @stay to explain, or else a silent @node. With neither, it is over. */
	const struct stay *stay;
	const struct node *node;
	const struct stay *seen[TRACE_MAX_STAGES];
	size_t seen_at[TRACE_MAX_STAGES], seen_count;
};

static const struct node *walk_node(const struct walk *walk, uint32_t stage)
{
	return &walk->facts->graph->nodes[stage];
}

static bool same_pipeline(const struct node *a, const struct node *b)
{
	return !strcmp(a->name->pipeline, b->name->pipeline);
}

/* The lane of the stalled stream, or if it has another name there, any. */
static bool lane_matters(const struct walk *walk, const struct lane *lane)
{
	const struct lane *own = table_get(&lane->stage->lanes, walk->silence->stream);

	return lane == own || !own || !lane_gives_frames(own);
}

static const struct silence *node_silence(const struct walk *walk, const struct node *node)
{
	const struct stall_facts *facts = walk->facts;

	for (const struct silence *silence = facts->silences;
	     silence < facts->silences + facts->silence_count; silence++) {
		const struct lane *lane;

		if (silence->stage != node->id || silence->from > walk->moment ||
		    silence->to < walk->moment)
			continue;
		lane = table_get(&node->stage->lanes, silence->stream);
		if (lane && lane_matters(walk, lane))
			return silence;
	}
	return NULL;
}

/* Its stay in a stage, or with @outside the one in none. */
static const struct stay *thread_find_stay(const struct walk *walk, uint32_t thread, bool outside)
{
	for (size_t i = 0; i < walk->stay_count; i++)
		if (walk->stays[i]->thread == thread &&
		    (walk->stays[i]->stage == NO_STAGE) == outside)
			return walk->stays[i];
	return NULL;
}

static const struct stay *thread_stay(const struct walk *walk, uint32_t thread)
{
	return thread_find_stay(walk, thread, false);
}

static bool node_has_thread(const struct node *node, uint32_t thread)
{
	const struct lane *lane;

	table_for_each(&node->stage->lanes, lane)
		if (lane->pulse.thread == thread)
			return true;
	return false;
}

/* The first edge from @edge on that brings frames from a module. */
static const struct edge *input_from(const struct edge *edge)
{
	while (edge && !(edge_is_real(edge) && edge->from->is_step))
		edge = edge->next_input;
	return edge;
}

static const struct edge *node_inputs(const struct walk *walk, const struct node *node)
{
	return input_from(walk->facts->profile->lineage.graph.vertices[node->id]->inputs);
}

/* It came into the stage with a frame, and is not a thread of the stage's own that is idle. */
static bool stay_has_frame(const struct walk *walk, const struct stay *stay)
{
	const struct node *node = walk_node(walk, stay->stage);

	if (!(node->name->flags & STAGE_OWN_TIME) ||
	    (node->stage->facts.fed && !node->stage->is_queue))
		return true;
	for (const struct edge *edge = node_inputs(walk, node); edge;
	     edge = input_from(edge->next_input))
		if (node_has_thread(walk_node(walk, edge->from->id), stay->thread))
			return true;
	return false;
}

bool stay_is_for_thread(const struct stay *stay)
{
	return stay->reason == WAIT_CONDITION || stay->reason == WAIT_SEMAPHORE ||
	       stay->reason == WAIT_POOL || stay->reason == WAIT_PREROLL ||
	       stay->reason == WAIT_LOCK || stay->reason == WAIT_GIL || stay->reason == WAIT_EXIT ||
	       (stay->reason == WAIT_UNKNOWN && stay->waker);
}

/* A source or a stage's own thread that waits for frames does so in all sorts of ways. */
static bool stay_is_idle(const struct walk *walk, const struct stay *stay)
{
	const struct node *node = walk_node(walk, stay->stage);

	if (stay->reason == WAIT_LOCK || stay->reason == WAIT_GIL || stay->reason == WAIT_POOL ||
	    stay->reason == WAIT_PREROLL || stay->reason == ACTIVITY_CPU ||
	    stay->flags & EVENT_OUTPUT)
		return false;
	if (node_is_source(node) && node->name->flags & STAGE_OWN_TIME)
		return true;
	if (node_is_source(node) && node->next_count)
		return stay->reason == WAIT_SOCKET || stay->reason == WAIT_POLL ||
		       stay->reason == WAIT_PIPE;
	if (stay_has_frame(walk, stay))
		return false;
	return node->stage->is_queue || stay_is_for_thread(stay) || stay->reason == WAIT_CLOCK ||
	       (node->name->flags & STAGE_ASYNC && stay->reason != WAIT_SLEEP);
}

/* A thread that is stuck in @node. One that waits for no other thread comes first. */
static const struct stay *node_stuck_stay(const struct walk *walk, const struct node *node)
{
	const struct stay *found = NULL;

	for (size_t i = 0; i < walk->stay_count; i++) {
		const struct stay *stay = walk->stays[i];

		if (stay->stage != node->id || stay_is_idle(walk, stay))
			continue;
		if (!found || (stay_is_for_thread(found) && !stay_is_for_thread(stay)))
			found = stay;
	}
	return found;
}

/* A thread that gives out @node's frames, and is stuck in another stage. */
static const struct stay *node_absent_stay(const struct walk *walk, const struct node *node)
{
	const struct lane *lane = table_get(&node->stage->lanes, walk->silence->stream);
	/*
	 * A stream that has never come out of a mixer waits for the thread that gives the others.
	 */
	bool any =
		lane && !lane->tally.fates[FRAME_COMPLETED] && node->name->flags & STAGE_OWN_TIME;

	table_for_each(&node->stage->lanes, lane) {
		const struct stay *stay = any || lane_matters(walk, lane) ?
						  thread_stay(walk, lane->pulse.thread) :
						  NULL;

		if (stay && stay->stage != node->id && !stay_is_idle(walk, stay))
			return stay;
	}
	return NULL;
}

static bool walk_has_been_at(const struct walk *walk, uint32_t stage)
{
	for (size_t i = 0; i < walk->trace->length; i++)
		if (walk->trace->stages[i] == stage)
			return true;
	return false;
}

/* The input that fell silent first. With @idle, not one whose thread waits in @node itself. */
static const struct node *node_silent_input(const struct walk *walk, const struct node *node,
					    bool idle)
{
	const struct node *first = NULL;
	int64_t since = INT64_MAX;

	for (const struct edge *edge = node_inputs(walk, node); edge;
	     edge = input_from(edge->next_input)) {
		const struct node *from = walk_node(walk, edge->from->id);
		const struct silence *silence = node_silence(walk, from);
		const struct stay *away = idle ? node_absent_stay(walk, from) : NULL;

		/* A caller comes before the stage that it calls, but in a circle of edges none
		 * does. */
		if (!silence || silence->from >= since || (away && away->stage == node->id) ||
		    (from->rank >= node->rank && same_pipeline(from, node)))
			continue;
		first = from;
		since = silence->from;
	}
	return first;
}

/*
 * A stage of @near's pipeline that has not passed on a single frame yet: the first in flow order.
 */
static const struct node *pipeline_dead_end(const struct walk *walk, const struct node *near)
{
	const struct graph *graph = walk->facts->graph;

	for (size_t i = 0; i < graph->count; i++) {
		const struct node *node = graph->order[i];
		const struct silence *silence =
			node != near && same_pipeline(node, near) ? node_silence(walk, node) : NULL;
		const struct stay *stay = silence ? node_stuck_stay(walk, node) : NULL;

		if (silence && !silence->has_period && !(stay && stay->reason == WAIT_PREROLL) &&
		    !(node_is_source(node) && walk_has_been_at(walk, node->id)))
			return node;
	}
	return NULL;
}

static void walk_end(struct walk *walk, enum stall_cause cause, uint32_t stage)
{
	walk->trace->cause = cause;
	walk->trace->culprit = stage;
}

static bool node_lost_to(const struct node *node, enum drop_cause cause)
{
	return node->figures.losses[cause].frames || node->figures.losses[cause].packets;
}

static bool node_is_serial(const struct node *node)
{
	return !node->stage->is_queue && !(node->name->flags & STAGE_ASYNC) &&
	       (node->name->flags & STAGE_OWN_TIME ||
		node->times.latency_sum <= 1.5 * node->times.busy || !node->figures.completed);
}

/* Without a thread to show it: the stage took a frame before the stall, and kept it throughout. */
static bool node_holds_frame(const struct walk *walk, const struct node *node,
			     const struct silence *silence)
{
	const struct stay *stay = node_absent_stay(walk, node);

	if (!silence || silence->held_since > walk->moment || node->stage->is_queue || stay)
		return false;
	if (!(node->name->flags & STAGE_OWN_TIME))
		return node_is_serial(node) || !node_silent_input(walk, node, false);
	/*
	 * An element may keep frames until more come, and a source's work may be its wait for them.
	 */
	return silence->resumed && node_is_serial(node) && !node_is_source(node) &&
	       !walk->stay_count;
}

static bool node_has_waiting_thread(const struct walk *walk, const struct node *node)
{
	for (size_t i = 0; i < walk->stay_count; i++)
		if (walk->stays[i]->stage == node->id ||
		    (node_has_thread(node, walk->stays[i]->thread) &&
		     walk->stays[i]->reason != WAIT_EXIT))
			return true;
	return false;
}

static bool node_has_flowing_stream(const struct walk *walk, const struct node *node)
{
	const struct lane *lane;

	table_for_each(&node->stage->lanes, lane)
		if (lane->pulse.state != PULSE_NEW && lane->tally.fates[FRAME_COMPLETED] &&
		    ends_last(&lane->timeline.ends) > walk->moment)
			return true;
	return false;
}

static bool walk_passed_open_frame(const struct walk *walk)
{
	for (size_t i = 0; i < walk->trace->length; i++) {
		const struct silence *silence =
			node_silence(walk, walk_node(walk, walk->trace->stages[i]));

		if (silence && silence->held_since <= walk->moment)
			return true;
	}
	return false;
}

static bool thread_has_stay(const struct walk *walk, uint32_t thread)
{
	return thread_stay(walk, thread) || thread_find_stay(walk, thread, true);
}

/* It lost its turn to others, again and again, at something that was moving all the while. */
static bool stay_is_contention(const struct walk *walk, const struct stay *stay)
{
	return walk->silence->resumed && stay_is_for_thread(stay) && stay->reason != WAIT_PREROLL &&
	       table_get(&walk->facts->profile->load.workers, stay->waker) &&
	       !thread_has_stay(walk, stay->waker);
}

/* A source's thread is held up between its stages, by a queue of the program's that is full. */
static bool node_is_held_back(const struct walk *walk, const struct node *node)
{
	const struct lane *lane;

	table_for_each(&node->stage->lanes, lane)
		for (size_t i = 0; lane_matters(walk, lane) && i < walk->stay_count; i++)
			if (walk->stays[i]->thread == lane->pulse.thread &&
			    walk->stays[i]->stage == NO_STAGE &&
			    stay_is_contention(walk, walk->stays[i]))
				return true;
	return false;
}

/* The pipeline that feeds it, as over RTP or a pipe, has come to the end of its stream. */
static bool node_feeder_has_ended(const struct walk *walk, const struct node *node)
{
	const struct lane *lane;

	for (const struct edge *edge = node_inputs(walk, node); edge;
	     edge = input_from(edge->next_input))
		table_for_each(&walk_node(walk, edge->from->id)->stage->lanes, lane)
			if (lane->pulse.state == PULSE_ENDED && lane->pulse.last <= walk->moment)
				return true;
	return false;
}

/* A framework's trace of an older release does not say when it was paused, stopped or done. */
static bool node_may_have_stopped(const struct walk *walk, const struct node *node)
{
	const struct profile *profile = walk->facts->profile;

	return node->name->flags & STAGE_OWN_TIME && node->figures.completed &&
	       !node->figures.ongoing && !node->stage->facts.liveness &&
	       !table_get(&profile->pipelines, profile->lineage.graph.vertices[node->id]->pipeline);
}

static void source_conclude(struct walk *walk, const struct node *node,
			    const struct silence *silence)
{
	const struct stage_facts *facts = &node->stage->facts;
	bool waits = node_has_waiting_thread(walk, node);

	if (facts->probing_from <= walk->moment && facts->probing_to >= walk->moment)
		walk_end(walk, STALL_PROBING, node->id);
	else if (!silence || node_feeder_has_ended(walk, node) || node_is_held_back(walk, node) ||
		 node_may_have_stopped(walk, node))
		walk_end(walk, walk->trace->via_preroll ? STALL_PREROLL : STALL_NONE, node->id);
	else if (!waits && !walk->stay_count && !silence->resumed && walk_passed_open_frame(walk))
		walk_end(walk, STALL_UNKNOWN, node->id);
	/* A program that has done its frames may go on with other things, and never say so. */
	else if (waits || silence->resumed || node->name->flags & STAGE_OWN_TIME ||
		 node_has_flowing_stream(walk, node))
		walk_end(walk, STALL_STARVED, node->id);
}

/* It has kept all that came for much longer than it ever has, or is set to. */
static bool node_only_takes(const struct node *node, const struct silence *silence)
{
	const struct stage_facts *facts = &node->stage->facts;
	double usual =
		MAX(fmax(node->figures.maximum_latency, 0) * NS_PER_MS, (double)facts->delay);

	return silence && !silence->resumed && node->figures.ongoing >= FEWEST_KEPT &&
	       !facts->gathers && !facts->has_segments &&
	       silence->held_since > silence->from + STALL_WITHOUT_PERIOD &&
	       silence->held_since != INT64_MAX &&
	       (double)(silence->to - silence->from) > 2 * usual;
}

/* Why does @node give nothing? */
static void walk_silent(struct walk *walk, const struct node *node)
{
	const struct silence *silence = node_silence(walk, node);
	const struct stage_facts *facts = &node->stage->facts;

	if (facts->probing_from > walk->moment || facts->probing_to < walk->moment)
		walk->stay = node_stuck_stay(walk, node);
	if (walk->stay)
		return;
	/* Its frames wait their turn in a queue that moves. */
	if (node->stage->is_queue && silence && !silence->resumed &&
	    silence->held_since <= walk->moment && !node_absent_stay(walk, node) &&
	    node_has_flowing_stream(walk, node))
		return;
	if (node_holds_frame(walk, node, silence)) {
		walk_end(walk, STALL_HUNG, node->id);
		return;
	}
	walk->node = node_silent_input(walk, node, false);
	/* Another pipeline's silence is beyond this one's source only if it has no cause here. */
	if (!walk->node || node_is_source(node))
		walk->stay = node_absent_stay(walk, node);
	if (walk->node || walk->stay)
		return;
	if (node_is_source(node))
		source_conclude(walk, node, silence);
	else if (node_lost_to(node, CAUSE_KEYFRAME))
		walk_end(walk, STALL_KEYFRAME, node->id);
	else if (!walk->trace->via_preroll && node_only_takes(node, silence))
		walk_end(walk, STALL_KEPT, node->id);
	else
		walk_end(walk, walk->trace->via_preroll ? STALL_PREROLL : STALL_NONE, node->id);
}

/* A thread that is stuck further on, and so has the buffers. */
static const struct stay *pool_holder(const struct walk *walk, const struct node *node)
{
	for (size_t i = 0; i < walk->stay_count; i++) {
		const struct stay *stay = walk->stays[i];
		const struct node *other =
			stay->stage == NO_STAGE ? NULL : walk_node(walk, stay->stage);

		if (other && other->rank > node->rank && same_pipeline(node, other) &&
		    stay->reason != WAIT_POOL && !stay_is_idle(walk, stay))
			return stay;
	}
	return NULL;
}

/* The first frame waits out the pipeline's latency, and so does the one at which that is raised. */
static bool silence_is_latency(const struct walk *walk, const struct node *node)
{
	const struct node *buffer = pipeline_buffer(walk->facts->graph, node);
	const struct silence *silence = walk->silence;

	return silence->resumed && (!silence->has_period ||
				    (buffer && silence->to - silence->from <=
						       buffer->stage->facts.delay + SLICE_LENGTH));
}

/* A thread that has hung by itself in a stage, and had done so when @waiter came to its lock. */
static const struct stay *lock_hung_holder(const struct walk *walk, const struct stay *waiter)
{
	for (size_t i = 0; i < walk->stay_count; i++) {
		const struct stay *stay = walk->stays[i];

		if (stay->stage != NO_STAGE && stay->from <= waiter->from + SLICE_LENGTH &&
		    !stay_is_for_thread(stay) && !stay_is_idle(walk, stay))
			return stay;
	}
	return NULL;
}

/*
 * The stay in a stage of the thread that @stay waits for, or NULL. The way there may lead through
 * threads outside any stage, such as the main one, that are stuck at a lock or in a join.
 */
static const struct stay *stay_follow(struct walk *walk, const struct stay *stay)
{
	for (size_t hops = 0; stay && hops < walk->stay_count; hops++) {
		bool unsure = stay->reason == WAIT_LOCK &&
			      (!stay->waker || stay->flags & EVENT_SUSPECTED);
		const struct stay *next = unsure ? lock_hung_holder(walk, stay) : NULL;

		if (next)
			return next;
		walk->trace->is_presumed |= unsure;
		next = thread_stay(walk, stay->waker);
		if (next)
			return next;
		stay = thread_find_stay(walk, stay->waker, true);
		if (stay && stay->reason != WAIT_LOCK && stay->reason != WAIT_EXIT)
			break;
	}
	return NULL;
}

/*
 * The stay of a thread that @stay waits for and that computes outside any stage, or NULL. That is
 * its waker, as an encoder's worker is, or else the thread that gives out the stage's frames.
 */
static const struct stay *stay_helper(const struct walk *walk, const struct stay *stay)
{
	for (size_t i = 0; stay_is_for_thread(stay) && i < walk->stay_count; i++) {
		const struct stay *other = walk->stays[i];

		if (other->stage == NO_STAGE && other->reason == ACTIVITY_CPU &&
		    (stay->waker ? other->thread == stay->waker :
				   node_has_thread(walk_node(walk, stay->stage), other->thread)))
			return other;
	}
	return NULL;
}

/* Why does the thread of @stay not come back? */
static void walk_stuck(struct walk *walk, const struct stay *stay)
{
	const struct node *node = walk_node(walk, stay->stage), *dead_end;
	const struct stay *next = stay_follow(walk, stay);
	bool is_lock = stay->reason == WAIT_LOCK || stay->reason == WAIT_GIL;

	if (stay->reason == WAIT_CLOCK && silence_is_latency(walk, node))
		return;
	if (next && (is_lock || !stay_is_idle(walk, next)) && stay->reason != WAIT_PREROLL) {
		walk->stay = next;
	} else if (stay->reason == WAIT_PREROLL) {
		walk->trace->via_preroll = true;
		walk->node = pipeline_dead_end(walk, node);
		if (!walk->node)
			walk_end(walk, STALL_NONE, node->id);
		return;
	} else if (stay_is_for_thread(stay) && !is_lock) {
		next = node_stuck_stay(walk, node);
		walk->stay =
			next && !stay_is_for_thread(next) ? next : node_absent_stay(walk, node);
		if (!walk->stay && stay->reason == WAIT_POOL)
			walk->stay = pool_holder(walk, node);
		if (!walk->stay && node->name->flags & STAGE_OWN_TIME)
			walk->node = node_silent_input(walk, node, true);
		/* An input that has never had a frame has no edge yet. */
		dead_end = walk->stay || walk->node ? NULL : pipeline_dead_end(walk, node);
		if (dead_end && node_is_source(dead_end))
			walk->node = dead_end;
	}
	if (walk->stay || walk->node || stay_is_contention(walk, stay))
		return;
	walk->trace->stay = *((is_lock ? NULL : stay_helper(walk, stay)) ?: stay);
	walk_end(walk, STALL_HUNG, node->id);
}

/* In a circle, the stage that takes frames and wants more is the one to change; else any lock's. */
static void walk_end_circle(struct walk *walk, size_t start)
{
	struct stall_trace *trace = walk->trace;

	trace->circle = start;
	/* Silent stages alone may go round a loop of edges, with no thread waiting for another. */
	for (size_t i = 0; i < walk->seen_count; i++)
		if (walk->seen[i] && walk->seen_at[i] >= start)
			walk_end(walk, STALL_DEADLOCK, trace->stages[walk->seen_at[i]]);
	for (size_t i = trace->length; trace->cause && i-- > start;) {
		const struct node *node = walk_node(walk, trace->stages[i]);
		const struct silence *silence = node_silence(walk, node);

		if (silence && silence->held_since != INT64_MAX && !node->stage->is_queue &&
		    !node_stuck_stay(walk, node))
			walk_end(walk, STALL_DEADLOCK, node->id);
	}
	/*
	 * More frames would not help a stage that discards all that it gets, as a shut valve does.
	 */
	for (size_t i = start; trace->cause && trace->via_preroll && i < trace->length; i++) {
		const struct figures *figures = &walk_node(walk, trace->stages[i])->figures;

		if (!figures->completed && figures->losses[CAUSE_PROGRAM].frames)
			walk_end(walk, STALL_PREROLL, trace->stages[i]);
	}
}

static void walk_run(struct walk *walk)
{
	struct stall_trace *trace = walk->trace;

	while ((walk->stay || walk->node) && trace->length < TRACE_MAX_STAGES &&
	       walk->seen_count < TRACE_MAX_STAGES) {
		const struct stay *stay = walk->stay;
		const struct node *node = stay ? walk_node(walk, stay->stage) : walk->node;

		walk->stay = NULL;
		walk->node = NULL;
		for (size_t i = 0; i < walk->seen_count; i++) {
			if (walk->seen[i] == stay && trace->stages[walk->seen_at[i]] == node->id) {
				walk_end_circle(walk, walk->seen_at[i]);
				return;
			}
		}
		if (!trace->length || trace->stages[trace->length - 1] != node->id)
			trace->stages[trace->length++] = node->id;
		walk->seen_at[walk->seen_count] = trace->length - 1;
		walk->seen[walk->seen_count++] = stay;
		if (stay)
			walk_stuck(walk, stay);
		else
			walk_silent(walk, node);
	}
}

/* Late in the stall the queues have filled and drained, but the last waits may not be told yet. */
int stall_trace(struct stall_trace *trace, const struct stall_facts *facts,
		const struct silence *silence)
{
	int64_t length = silence->to - silence->from;
	struct walk walk = { .facts = facts,
			     .silence = silence,
			     .trace = trace,
			     .moment = silence->to - MIN(length / 2, 3 * SLICE_LENGTH),
			     .stays = calloc(facts->stay_count + 1, sizeof(*walk.stays)),
			     .node = &facts->graph->nodes[silence->stage] };

	if (!walk.stays)
		return -ENOMEM;
	*trace = (struct stall_trace){ .cause = STALL_NONE };
	for (const struct stay *stay = facts->stays;
	     stay && stay < facts->stays + facts->stay_count; stay++)
		if (stay->from <= walk.moment && stay->to >= walk.moment &&
		    4 * (stay->to - stay->from) >= MIN(length, 8 * SLICE_LENGTH))
			walk.stays[walk.stay_count++] = stay;
	walk_run(&walk);
	free(walk.stays);
	return 0;
}
