// SPDX-License-Identifier: MIT
/*
 * The walk alternates between two questions. walk_silent() asks why a stage gives no frames, which
 * leads to the stage before it or to a thread that is stuck. walk_stuck() asks why a thread does
 * not return from a stage, which leads to the thread that it waits for: a lock's holder, or the one
 * that takes the stage's frames out.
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
	int64_t moment; /* the time within the stall that the walk examines */
	const struct stuck_span **stuck_spans; /* the stuck spans that include @moment */
	size_t stuck_span_count;
	/*
	 * The next step: a stuck thread's @span to explain, or else a silent @node. With neither,
	 * the walk is over.
	 */
	const struct stuck_span *span;
	const struct node *node;
	const struct stuck_span *seen[TRACE_MAX_STAGES];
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

/*
 * Whether @stream_row is that of the stalled stream. If that stream has no frames in this stage,
 * because it goes by another name here, every row matters.
 */
static bool stream_row_matters(const struct walk *walk, const struct stream_row *stream_row)
{
	const struct stream_row *own =
		table_get(&stream_row->stage->stream_rows, walk->silence->stream);

	return stream_row == own || !own || !stream_row_gives_frames(own);
}

static const struct silence *node_silence(const struct walk *walk, const struct node *node)
{
	const struct stall_facts *facts = walk->facts;

	for (const struct silence *silence = facts->silences;
	     silence < facts->silences + facts->silence_count; silence++) {
		const struct stream_row *stream_row;

		if (silence->stage != node->id || silence->from > walk->moment ||
		    silence->to < walk->moment)
			continue;
		stream_row = table_get(&node->stage->stream_rows, silence->stream);
		if (stream_row && stream_row_matters(walk, stream_row))
			return silence;
	}
	return NULL;
}

/* The stuck span of @thread inside a stage, or with @outside, the one outside any stage. */
static const struct stuck_span *thread_find_stuck_span(const struct walk *walk, uint32_t thread,
						       bool outside)
{
	for (size_t i = 0; i < walk->stuck_span_count; i++)
		if (walk->stuck_spans[i]->thread == thread &&
		    (walk->stuck_spans[i]->stage == NO_STAGE) == outside)
			return walk->stuck_spans[i];
	return NULL;
}

static const struct stuck_span *thread_stuck_span(const struct walk *walk, uint32_t thread)
{
	return thread_find_stuck_span(walk, thread, false);
}

static bool node_has_thread(const struct node *node, uint32_t thread)
{
	const struct stream_row *stream_row;

	table_for_each(&node->stage->stream_rows, stream_row)
		if (stream_row->flow_state.thread == thread)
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

/*
 * Whether the stuck thread came into the stage with a frame, as opposed to being one of the stage's
 * own threads with nothing to do.
 */
static bool stuck_span_has_frame(const struct walk *walk, const struct stuck_span *span)
{
	const struct node *node = walk_node(walk, span->stage);

	if (!(node->name->flags & STAGE_OWN_TIME) ||
	    (node->stage->facts.fed && !node->stage->is_queue))
		return true;
	for (const struct edge *edge = node_inputs(walk, node); edge;
	     edge = input_from(edge->next_input))
		if (node_has_thread(walk_node(walk, edge->from->id), span->thread))
			return true;
	return false;
}

bool stuck_span_is_for_thread(const struct stuck_span *span)
{
	return span->reason == WAIT_CONDITION || span->reason == WAIT_SEMAPHORE ||
	       span->reason == WAIT_POOL || span->reason == WAIT_PREROLL ||
	       span->reason == WAIT_LOCK || span->reason == WAIT_GIL || span->reason == WAIT_EXIT ||
	       (span->reason == WAIT_UNKNOWN && span->waker);
}

/*
 * Whether the thread is only waiting for frames to work on. How that looks depends on the stage: a
 * source waits on a socket, for example, and a queue's thread on a condition.
 */
static bool stuck_span_is_idle(const struct walk *walk, const struct stuck_span *span)
{
	const struct node *node = walk_node(walk, span->stage);

	if (span->reason == WAIT_LOCK || span->reason == WAIT_GIL || span->reason == WAIT_POOL ||
	    span->reason == WAIT_PREROLL || span->reason == ACTIVITY_CPU ||
	    span->flags & EVENT_OUTPUT)
		return false;
	if (node_is_source(node) && node->name->flags & STAGE_OWN_TIME)
		return true;
	if (node_is_source(node) && node->next_count)
		return span->reason == WAIT_SOCKET || span->reason == WAIT_POLL ||
		       span->reason == WAIT_PIPE;
	if (stuck_span_has_frame(walk, span))
		return false;
	return node->stage->is_queue || stuck_span_is_for_thread(span) ||
	       span->reason == WAIT_CLOCK ||
	       (node->name->flags & STAGE_ASYNC && span->reason != WAIT_SLEEP);
}

/* A thread that is stuck in @node. One that waits for no other thread comes first. */
static const struct stuck_span *node_stuck_inside(const struct walk *walk, const struct node *node)
{
	const struct stuck_span *found = NULL;

	for (size_t i = 0; i < walk->stuck_span_count; i++) {
		const struct stuck_span *span = walk->stuck_spans[i];

		if (span->stage != node->id || stuck_span_is_idle(walk, span))
			continue;
		if (!found || (stuck_span_is_for_thread(found) && !stuck_span_is_for_thread(span)))
			found = span;
	}
	return found;
}

/* A thread that gives out @node's frames, and is stuck in another stage. */
static const struct stuck_span *node_stuck_elsewhere(const struct walk *walk,
						     const struct node *node)
{
	const struct stream_row *stream_row =
		table_get(&node->stage->stream_rows, walk->silence->stream);
	/*
	 * If the stream has never come out of this mixer, it has no thread here yet. It then
	 * depends on the thread that puts out the other streams.
	 */
	bool any = stream_row && !stream_row->tally.fates[FRAME_COMPLETED] &&
		   node->name->flags & STAGE_OWN_TIME;

	table_for_each(&node->stage->stream_rows, stream_row) {
		const struct stuck_span *span =
			any || stream_row_matters(walk, stream_row) ?
				thread_stuck_span(walk, stream_row->flow_state.thread) :
				NULL;

		if (span && span->stage != node->id && !stuck_span_is_idle(walk, span))
			return span;
	}
	return NULL;
}

/*
 * A thread that is stuck with a frame in the stage after @node. If @node has no thread of its own
 * to give frames out, as an appsink has none, that is the thread which should come back for more.
 */
static const struct stuck_span *node_stuck_after(const struct walk *walk, const struct node *node)
{
	const struct stuck_span *span = NULL;

	for (size_t i = 0; !span && i < node->next_count; i++)
		span = node_stuck_inside(walk, node->next[i]);
	return span;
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
		const struct stuck_span *away = idle ? node_stuck_elsewhere(walk, from) : NULL;

		/*
		 * Follow only edges that lead back in flow order, or into another pipeline, so as
		 * not to go round a loop of edges.
		 */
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
		const struct stuck_span *span = silence ? node_stuck_inside(walk, node) : NULL;

		if (silence && !silence->has_period && !(span && span->reason == WAIT_PREROLL) &&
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

/*
 * Whether the stage took a frame before the stall and kept it throughout. This is the evidence of a
 * hang when no stuck thread was seen there.
 */
static bool node_holds_frame(const struct walk *walk, const struct node *node,
			     const struct silence *silence)
{
	const struct stuck_span *span = node_stuck_elsewhere(walk, node);

	if (!silence || silence->held_since > walk->moment || node->stage->is_queue || span)
		return false;
	if (!(node->name->flags & STAGE_OWN_TIME))
		return node_is_serial(node) || !node_silent_input(walk, node, false);
	/*
	 * An element may keep frames until more come, and a source's work may be its wait for them.
	 */
	return silence->resumed && node_is_serial(node) && !node_is_source(node) &&
	       !walk->stuck_span_count;
}

static bool node_has_waiting_thread(const struct walk *walk, const struct node *node)
{
	for (size_t i = 0; i < walk->stuck_span_count; i++)
		if (walk->stuck_spans[i]->stage == node->id ||
		    (node_has_thread(node, walk->stuck_spans[i]->thread) &&
		     walk->stuck_spans[i]->reason != WAIT_EXIT))
			return true;
	return false;
}

static bool node_has_flowing_stream(const struct walk *walk, const struct node *node)
{
	const struct stream_row *stream_row;

	table_for_each(&node->stage->stream_rows, stream_row)
		if (stream_row->flow_state.state != FLOW_NEW &&
		    stream_row->tally.fates[FRAME_COMPLETED] &&
		    ends_last(&stream_row->timeline.ends) > walk->moment)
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

static bool thread_has_stuck_span(const struct walk *walk, uint32_t thread)
{
	return thread_stuck_span(walk, thread) || thread_find_stuck_span(walk, thread, true);
}

/*
 * Whether the thread only kept losing a contended resource to others: the stall ended, and the
 * thread that woke it was at work and not stuck itself.
 */
static bool stuck_span_is_contention(const struct walk *walk, const struct stuck_span *span)
{
	return walk->silence->resumed && stuck_span_is_for_thread(span) &&
	       span->reason != WAIT_PREROLL &&
	       table_get(&walk->facts->profile->load.workers, span->waker) &&
	       !thread_has_stuck_span(walk, span->waker);
}

/* A source's thread is held up between its stages, by a queue of the program's that is full. */
static bool node_is_held_back(const struct walk *walk, const struct node *node)
{
	const struct stream_row *stream_row;

	table_for_each(&node->stage->stream_rows, stream_row)
		for (size_t i = 0;
		     stream_row_matters(walk, stream_row) && i < walk->stuck_span_count; i++)
			if (walk->stuck_spans[i]->thread == stream_row->flow_state.thread &&
			    walk->stuck_spans[i]->stage == NO_STAGE &&
			    stuck_span_is_contention(walk, walk->stuck_spans[i]))
				return true;
	return false;
}

/* The pipeline that feeds it, as over RTP or a pipe, has come to the end of its stream. */
static bool node_feeder_has_ended(const struct walk *walk, const struct node *node)
{
	const struct stream_row *stream_row;

	for (const struct edge *edge = node_inputs(walk, node); edge;
	     edge = input_from(edge->next_input))
		table_for_each(&walk_node(walk, edge->from->id)->stage->stream_rows, stream_row)
			if (stream_row->flow_state.state == FLOW_ENDED &&
			    stream_row->flow_state.last <= walk->moment)
				return true;
	return false;
}

/*
 * Whether the pipeline may simply have stopped. A dump from an older release does not say when a
 * framework's pipeline was paused, stopped or done.
 */
static bool node_may_have_stopped(const struct walk *walk, const struct node *node)
{
	const struct profile *profile = walk->facts->profile;

	return node->name->flags & STAGE_OWN_TIME && node->figures.completed &&
	       !node->figures.ongoing && !node->stage->facts.liveness &&
	       !table_get(&profile->pipelines, profile->lineage.graph.vertices[node->id]->pipeline);
}

/*
 * Whether a source that has given no frame in this trace may be held up further on. In a process
 * that had hung before the recording, nothing says which thread is the source's. But if a thread is
 * stuck with a frame of its stream, the source did send.
 */
static bool source_may_be_held_up(const struct walk *walk, const struct node *source)
{
	for (size_t i = 0; !source->figures.completed && i < walk->stuck_span_count; i++) {
		const struct stuck_span *span = walk->stuck_spans[i];
		const struct node *node =
			span->stage == NO_STAGE ? NULL : walk_node(walk, span->stage);
		const struct stream_row *row =
			node ? table_get(&node->stage->stream_rows, walk->silence->stream) : NULL;

		if (row && row->site.open.count && node != source && same_pipeline(node, source) &&
		    !stuck_span_is_idle(walk, span))
			return true;
	}
	return false;
}

/*
 * Whether the source had frames from its probing all along, and the program was yet to ask for the
 * first. It may open other cameras or load a model before it does.
 */
static bool source_awaits_first_read(const struct node *source, const struct silence *silence)
{
	int64_t probed = source->stage->facts.probing_to;

	return probed && silence->resumed && silence->from <= probed &&
	       source->figures.maximum_latency * NS_PER_MS >= (double)(silence->to - probed);
}

static void source_conclude(struct walk *walk, const struct node *node,
			    const struct silence *silence)
{
	const struct stage_facts *facts = &node->stage->facts;
	bool waits = node_has_waiting_thread(walk, node);

	if (facts->probing_from <= walk->moment && facts->probing_to >= walk->moment)
		walk_end(walk, STALL_PROBING, node->id);
	else if (!silence || node_feeder_has_ended(walk, node) || node_is_held_back(walk, node) ||
		 node_may_have_stopped(walk, node) || source_awaits_first_read(node, silence) ||
		 (!waits && source_may_be_held_up(walk, node)))
		walk_end(walk, walk->trace->via_preroll ? STALL_PREROLL : STALL_NONE, node->id);
	else if (!waits && !walk->stuck_span_count && !silence->resumed &&
		 walk_passed_open_frame(walk))
		walk_end(walk, STALL_UNKNOWN, node->id);
	/*
	 * A program that has finished its frames may go on with other things, and never say so. So
	 * the source is blamed only with some evidence that more frames were expected.
	 */
	else if (waits || silence->resumed || node->name->flags & STAGE_OWN_TIME ||
		 node_has_flowing_stream(walk, node))
		walk_end(walk, STALL_STARVED, node->id);
}

/*
 * Whether the stage goes on taking frames and has given none out, for much longer than it has ever
 * held one or is configured to.
 */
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
		walk->span = node_stuck_inside(walk, node);
	if (walk->span)
		return;
	/*
	 * The queue still passes other streams, so this one's frames are only waiting their turn.
	 */
	if (node->stage->is_queue && silence && !silence->resumed &&
	    silence->held_since <= walk->moment && !node_stuck_elsewhere(walk, node) &&
	    node_has_flowing_stream(walk, node))
		return;
	if (node_holds_frame(walk, node, silence)) {
		walk_end(walk, STALL_HUNG, node->id);
		return;
	}
	walk->node = node_silent_input(walk, node, false);
	/*
	 * At a source, look for a cause in this pipeline before following the silence into the
	 * pipeline that feeds it.
	 */
	if (!walk->node || node_is_source(node))
		walk->span = node_stuck_elsewhere(walk, node);
	if (walk->node || walk->span)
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
static const struct stuck_span *pool_holder(const struct walk *walk, const struct node *node)
{
	for (size_t i = 0; i < walk->stuck_span_count; i++) {
		const struct stuck_span *span = walk->stuck_spans[i];
		const struct node *other =
			span->stage == NO_STAGE ? NULL : walk_node(walk, span->stage);

		if (other && other->rank > node->rank && same_pipeline(node, other) &&
		    span->reason != WAIT_POOL && !stuck_span_is_idle(walk, span))
			return span;
	}
	return NULL;
}

/*
 * Whether the silence is only a sink waiting out the pipeline's latency. That happens at the first
 * frame, and again when the latency is raised.
 */
static bool silence_is_latency(const struct walk *walk, const struct node *node)
{
	const struct node *buffer = pipeline_buffer(walk->facts->graph, node);
	const struct silence *silence = walk->silence;

	return silence->resumed && (!silence->has_period ||
				    (buffer && silence->to - silence->from <=
						       buffer->stage->facts.delay + SLICE_LENGTH));
}

/*
 * The likely holder of the lock that @waiter waits for: a thread that hangs in a stage without
 * waiting for another thread, and that already did so when @waiter came to the lock.
 */
static const struct stuck_span *lock_hung_holder(const struct walk *walk,
						 const struct stuck_span *waiter)
{
	for (size_t i = 0; i < walk->stuck_span_count; i++) {
		const struct stuck_span *span = walk->stuck_spans[i];

		if (span->stage != NO_STAGE && span->from <= waiter->from + SLICE_LENGTH &&
		    !stuck_span_is_for_thread(span) && !stuck_span_is_idle(walk, span))
			return span;
	}
	return NULL;
}

/*
 * The stuck span, inside a stage, of the thread that @span waits for, or NULL. The way there may
 * lead through threads outside any stage, such as the main one, that are stuck at a lock or in a
 * join.
 */
static const struct stuck_span *stuck_span_follow(struct walk *walk, const struct stuck_span *span)
{
	for (size_t hops = 0; span && hops < walk->stuck_span_count; hops++) {
		bool unsure = span->reason == WAIT_LOCK &&
			      (!span->waker || span->flags & EVENT_SUSPECTED);
		const struct stuck_span *next = unsure ? lock_hung_holder(walk, span) : NULL;

		if (next)
			return next;
		walk->trace->is_presumed |= unsure;
		next = thread_stuck_span(walk, span->waker);
		if (next)
			return next;
		span = thread_find_stuck_span(walk, span->waker, true);
		if (span && span->reason != WAIT_LOCK && span->reason != WAIT_EXIT)
			break;
	}
	return NULL;
}

/*
 * The stuck span of a thread that @span waits for and that computes outside any stage, or NULL.
 * That thread is the waker, such as an encoder's worker, or with no waker, the thread that gives
 * out the stage's frames.
 */
static const struct stuck_span *stuck_span_helper(const struct walk *walk,
						  const struct stuck_span *span)
{
	for (size_t i = 0; stuck_span_is_for_thread(span) && i < walk->stuck_span_count; i++) {
		const struct stuck_span *other = walk->stuck_spans[i];

		if (other->stage == NO_STAGE && other->reason == ACTIVITY_CPU &&
		    (span->waker ? other->thread == span->waker :
				   node_has_thread(walk_node(walk, span->stage), other->thread)))
			return other;
	}
	return NULL;
}

/* Why does the thread of @span not come back? */
static void walk_stuck(struct walk *walk, const struct stuck_span *span)
{
	const struct node *node = walk_node(walk, span->stage), *dead_end;
	const struct stuck_span *next = stuck_span_follow(walk, span);
	bool is_lock = span->reason == WAIT_LOCK || span->reason == WAIT_GIL;

	if (span->reason == WAIT_CLOCK && silence_is_latency(walk, node))
		return;
	if (next && (is_lock || !stuck_span_is_idle(walk, next)) && span->reason != WAIT_PREROLL) {
		walk->span = next;
	} else if (span->reason == WAIT_PREROLL) {
		walk->trace->via_preroll = true;
		walk->node = pipeline_dead_end(walk, node);
		if (!walk->node)
			walk_end(walk, STALL_NONE, node->id);
		return;
	} else if (stuck_span_is_for_thread(span) && !is_lock) {
		next = node_stuck_inside(walk, node);
		walk->span = next && !stuck_span_is_for_thread(next) ?
				     next :
				     node_stuck_elsewhere(walk, node);
		if (!walk->span && span->reason == WAIT_POOL)
			walk->span = pool_holder(walk, node);
		if (!walk->span && node->name->flags & STAGE_OWN_TIME)
			walk->node = node_silent_input(walk, node, true);
		if (!walk->span && !walk->node)
			walk->span = node_stuck_after(walk, node);
		/* An input that has never had a frame has no edge yet. */
		dead_end = walk->span || walk->node ? NULL : pipeline_dead_end(walk, node);
		if (dead_end && node_is_source(dead_end))
			walk->node = dead_end;
	}
	if (walk->span || walk->node || stuck_span_is_contention(walk, span))
		return;
	walk->trace->stuck_span = *((is_lock ? NULL : stuck_span_helper(walk, span)) ?: span);
	walk_end(walk, STALL_HUNG, node->id);
}

/*
 * The walk has come back to the stage at @start, which is a deadlock if a thread waits on the way.
 * Blame a stage of the circle that has taken frames and wants more, or else one where a thread is
 * stuck.
 */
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
		    !node_stuck_inside(walk, node))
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

	while ((walk->span || walk->node) && trace->length < TRACE_MAX_STAGES &&
	       walk->seen_count < TRACE_MAX_STAGES) {
		const struct stuck_span *span = walk->span;
		const struct node *node = span ? walk_node(walk, span->stage) : walk->node;

		walk->span = NULL;
		walk->node = NULL;
		for (size_t i = 0; i < walk->seen_count; i++) {
			if (walk->seen[i] == span && trace->stages[walk->seen_at[i]] == node->id) {
				walk_end_circle(walk, walk->seen_at[i]);
				return;
			}
		}
		if (!trace->length || trace->stages[trace->length - 1] != node->id)
			trace->stages[trace->length++] = node->id;
		walk->seen_at[walk->seen_count] = trace->length - 1;
		walk->seen[walk->seen_count++] = span;
		if (span)
			walk_stuck(walk, span);
		else
			walk_silent(walk, node);
	}
}

/*
 * The walk examines a moment late in the stall, when the queues have filled or drained. It is not
 * the very end, since the last waits may not have been reported yet.
 */
int stall_trace(struct stall_trace *trace, const struct stall_facts *facts,
		const struct silence *silence)
{
	int64_t length = silence->to - silence->from;
	struct walk walk = { .facts = facts,
			     .silence = silence,
			     .trace = trace,
			     .moment = silence->to - MIN(length / 2, 3 * SLICE_LENGTH),
			     .stuck_spans =
				     calloc(facts->stuck_span_count + 1, sizeof(*walk.stuck_spans)),
			     .node = &facts->graph->nodes[silence->stage] };

	if (!walk.stuck_spans)
		return -ENOMEM;
	*trace = (struct stall_trace){ .cause = STALL_NONE };
	for (const struct stuck_span *span = facts->stuck_spans;
	     span && span < facts->stuck_spans + facts->stuck_span_count; span++)
		if (span->from <= walk.moment && span->to >= walk.moment &&
		    4 * (span->to - span->from) >= MIN(length, 8 * SLICE_LENGTH))
			walk.stuck_spans[walk.stuck_span_count++] = span;
	walk_run(&walk);
	free(walk.stuck_spans);
	return 0;
}
