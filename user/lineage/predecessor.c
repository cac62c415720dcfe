// SPDX-License-Identifier: MIT
#include "lineage/predecessor.h"

#include "lineage/link.h"
#include "lineage/settling_queue.h"

/*
 * Whether the frame really moved on from @from to @hop. It did not if @from only called @hop, or if
 * @hop is a repeated visit along an edge that no frame has taken, as when crops take turns in the
 * stages.
 */
static bool is_successor(const struct lineage *lineage, const struct hop *from,
			 const struct hop *hop)
{
	const struct edge *edge;

	if (hop_is(hop, HOP_CALLED) && hop->end <= from->end && hop_is(from, HOP_CALLS))
		return false;
	if (!hop_is(hop, HOP_AGAIN) || hop_is(hop, HOP_DECLARED))
		return true;
	edge = edge_find(&lineage->graph, from->site->vertex, hop->site->vertex);
	return edge && edge->frames;
}

/* Add @hop to the counts of its edge and sites, or with a @step of -1 subtract it. */
static void hop_count(struct lineage *lineage, struct hop *hop, int step)
{
	struct hop *from = hop_at(&lineage->history, hop->from);

	if (!hop->from && !hop_parents(lineage, hop))
		hop->site->unfed += step;
	if (!from)
		return;
	/* The order in which a frame's crops pass through the stages makes no edge. */
	if (!hop_is(hop, HOP_AGAIN)) {
		struct edge *edge =
			edge_infer(&lineage->graph, from->site->vertex, hop->site->vertex);

		if (edge)
			edge->frames += step;
	}
	if (step > 0 ? !is_successor(lineage, from, hop) : !hop_is(hop, HOP_SUCCESSOR))
		return;
	hop->shape.flags ^= HOP_SUCCESSOR;
	from->shape.successors += step;
	from->site->continued += step;
}

void hop_follow(struct lineage *lineage, struct hop *hop, struct hop *from)
{
	hop_count(lineage, hop, -1);
	hop->from = hop_number(&lineage->history, from);
	hop->shape.flags &= ~HOP_DECLARED;
	if (edge_is_declared(&lineage->graph, from->site->vertex, hop->site->vertex))
		hop->shape.flags |= HOP_DECLARED;
	hop_count(lineage, hop, 1);
	if (hop->end != HOP_OPEN && hop->site->is_watched)
		settle_later(lineage, hop);
}

void hop_call(struct lineage *lineage, struct hop *hop, struct hop *caller)
{
	struct vertex *vertex = hop->site->vertex;

	caller->shape.flags |= HOP_CALLS;
	if (hop_is(hop, HOP_CALLED))
		return;
	hop_count(lineage, hop, -1);
	hop->shape.flags |= HOP_CALLED;
	hop_count(lineage, hop, 1);
	hop->site->called++;
	if ((hop->thread != caller->thread || !hop->thread) &&
	    window_holds(lineage->window, hop->end)) {
		vertex->caller = caller->site->vertex;
		vertex->awaited += (double)(hop->end - hop->begin);
	}
}

/* How well a hop explains where a later one came from. The last is the best. */
enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_OPEN,
	EVIDENCE_ENDED,
	EVIDENCE_DECLARED_OPEN,
	EVIDENCE_DECLARED,
	EVIDENCE_OWN_QUEUE,
};

static enum evidence evidence_for(const struct lineage *lineage, const struct hop *other,
				  const struct hop *hop)
{
	const struct vertex *from = other->site->vertex, *to = hop->site->vertex;
	bool ended = other->end <= hop->begin;

	if (other->begin > hop->begin || hop_is(other, HOP_FAILED))
		return EVIDENCE_NONE;
	/* A queue gives each frame to one stage, and that is its own module's if it has one. */
	if (from->is_queue && !to->is_queue && from->module == to->module && ended &&
	    !other->shape.successors)
		return EVIDENCE_OWN_QUEUE;
	if (edge_is_declared(&lineage->graph, from, to))
		return ended ? EVIDENCE_DECLARED : EVIDENCE_DECLARED_OPEN;
	/* A source that declares edges declares them all, so a stage in between went unseen. */
	if (from->flags & to->flags & STAGE_TRACKED && to->declared_inputs)
		return EVIDENCE_NONE;
	if (from->is_queue && !to->is_queue && from->module == to->module &&
	    !other->shape.successors)
		return hop_is(hop, HOP_AGAIN) ? EVIDENCE_OPEN : EVIDENCE_OWN_QUEUE;
	if (hop_is(other, HOP_CALLED) || (from->is_queue && other->shape.successors))
		return EVIDENCE_NONE;
	return ended ? EVIDENCE_ENDED : EVIDENCE_OPEN;
}

struct hop *predecessor_begin(struct lineage *lineage, struct hop *hop)
{
	const struct history *history = &lineage->history;
	struct hop *other, *from = NULL;
	enum evidence best = EVIDENCE_NONE;

	for_each_hop(history, other, hop_at(history, hop->earlier)) {
		enum evidence evidence = evidence_for(lineage, other, hop);

		if (other->begin > hop->begin)
			hop->shape.flags |= HOP_OVERLAPPED | HOP_BRANCHED;
		if (other->end > hop->begin)
			hop->shape.flags |= HOP_BRANCHED;
		if (other->end == HOP_OPEN)
			other->shape.flags |= HOP_OVERLAPPED;
		else
			hop->shape.follows_end = true;
		/*
		 * Among equally good hops that have ended, take the one that ended last, since the
		 * frame waited for it. Among open ones, take the innermost.
		 */
		if (evidence > best || (evidence && evidence == best && other->end <= hop->begin &&
					other->end > from->end)) {
			best = evidence;
			from = other;
		}
	}
	if (!from)
		return NULL;
	hop_follow(lineage, hop, from);
	if (hop->from != hop->earlier)
		hop->shape.flags |= HOP_BRANCHED;
	return from;
}

/* Whether @hop, which is not its caller, began after @outer had and ended before it. */
static bool lies_within(const struct hop *hop, const struct hop *outer)
{
	return hop && hop != outer && hop->begin >= outer->begin && hop->end <= outer->end;
}

/*
 * The hops from @first to @last lie within @outer in time. Either @outer called them and waited, or
 * they are a parallel branch that happened to be shorter. Timing tells the two apart: a branch
 * starts right after the stage before the fork ends, whereas a caller ends right after its callee
 * does.
 */
static bool is_call(const struct lineage *lineage, const struct hop *outer, bool on_one_thread,
		    const struct hop *first, const struct hop *last)
{
	const struct hop *from = hop_at(&lineage->history, first->from);

	if (outer->site->vertex->is_queue || last->site->vertex->is_queue)
		return false;
	if (edge_is_declared(&lineage->graph, outer->site->vertex, first->site->vertex))
		return !(first->site->vertex->flags & STAGE_TRACKED);
	if (hop_is(first, HOP_DECLARED))
		return false;
	if (!from || from->end > first->begin || (on_one_thread && last->thread == outer->thread))
		return true;
	/*
	 * A stage in another process that fills most of @outer's time is a service that @outer
	 * called.
	 */
	if (last->shape.opening != outer->shape.opening &&
	    last->end - first->begin > (outer->end - outer->begin) / 2)
		return true;
	return outer->end - last->end < first->begin - from->end;
}

static bool try_call(struct lineage *lineage, struct hop *outer, bool on_one_thread,
		     struct hop *last)
{
	const struct history *history = &lineage->history;
	struct hop *first = last, *hop;

	for (int steps = 0; steps < HOP_MAX_STEPS; steps++, first = hop) {
		hop = hop_at(history, first->from);
		if (!lies_within(hop, outer) || hop_number(history, hop) == outer->from)
			break;
	}
	if (!is_call(lineage, outer, on_one_thread, first, last))
		return false;
	hop_follow(lineage, first, outer);
	hop = last;
	for (int steps = 0; steps <= HOP_MAX_STEPS && hop && hop != outer; steps++) {
		hop_call(lineage, hop, outer);
		hop = hop_at(history, hop->from);
	}
	return true;
}

/*
 * Whether @hop came from @other rather than from its present predecessor, now that the end of
 * @other is known.
 */
static bool is_handed_on(const struct lineage *lineage, const struct hop *other,
			 const struct hop *hop)
{
	const struct hop *from = hop_at(&lineage->history, hop->from);
	enum evidence evidence = evidence_for(lineage, other, hop);

	if (!evidence || from == other)
		return false;
	if (!from)
		return true;
	if (evidence >= EVIDENCE_DECLARED_OPEN && !hop_is(hop, HOP_DECLARED))
		return from->site->vertex->module != hop->site->vertex->module;
	if (from->site->vertex->is_queue ||
	    (hop_is(hop, HOP_DECLARED) && evidence < EVIDENCE_DECLARED))
		return false;
	if (other->end <= hop->begin)
		return other->end > from->end || from->end > hop->begin;
	/* A program may pass a frame on a moment before it marks the end. */
	return from->end <= hop->begin && other->end - hop->begin < hop->begin - from->end;
}

/*
 * Whether the stage is known to hand frames on, so that it may be a better predecessor than the one
 * that a hop has.
 */
static inline bool vertex_hands_on(const struct vertex *vertex)
{
	return vertex->declared_outputs || vertex->is_queue;
}

/*
 * Whether the end of @outer changes nothing for @hop: @hop began before that end and is still open,
 * and its predecessor had not ended when it began either.
 */
static inline bool is_untouched(const struct history *history, const struct hop *outer,
				const struct hop *hop)
{
	return hop->end == HOP_OPEN && hop->begin < outer->end && hop->from &&
	       hop_slot(history, hop->from)->end > hop->begin;
}

/*
 * Now that @outer has ended, check whether it called @hop or handed the frame on to it. Both are of
 * one frame. Few hops get this far.
 */
static __attribute__((noinline)) void hop_review(struct lineage *lineage, struct hop *outer,
						 uint32_t thread, struct hop *hop)
{
	if (hop->begin < outer->begin || hop_is(hop, HOP_CALLED) ||
	    hop_number(&lineage->history, hop) == outer->from)
		return;
	/* Of two that began together, the one that was reported first is the earlier. */
	if (hop->begin == outer->begin && hop->shape.depth < outer->shape.depth &&
	    hop->end > outer->end)
		return;
	if (lies_within(hop, outer) &&
	    try_call(lineage, outer, thread && thread == outer->thread, hop))
		return;
	if (is_handed_on(lineage, outer, hop))
		hop_follow(lineage, hop, outer);
}

/*
 * Whether the hops after @outer, up to @newest, are all open and each came from the one before, and
 * none began together with it. The end of @outer then changes nothing for them.
 */
static inline bool all_go_on(const struct history *history, const struct hop *outer,
			     const struct hop *newest)
{
	const struct hop *before = hop_at(history, outer->earlier), *hop = newest;

	if (before && (before->begin >= outer->begin || before->shape.depth >= outer->shape.depth))
		return false;
	for (int steps = HOP_MAX_STEPS; hop != outer; hop = hop_slot(history, hop->earlier))
		if (!steps-- || hop->end != HOP_OPEN || hop->begin >= outer->end ||
		    hop->from != hop->earlier)
			return false;
	return true;
}

static __attribute__((noinline)) void frame_review(struct lineage *lineage, struct hop *outer,
						   uint32_t thread, struct hop *newest)
{
	/* No hop is added meanwhile, and a copy can stay in registers. */
	const struct history history = lineage->history;
	const bool hands_on = vertex_hands_on(outer->site->vertex);
	struct hop *hop;

	for_each_hop(&history, hop, newest) {
		if (hop->begin < outer->begin && hop->shape.depth < outer->shape.depth)
			break;
		if ((hands_on || !is_untouched(&history, outer, hop)) && hop->site != outer->site)
			hop_review(lineage, outer, thread, hop);
	}
}

void predecessor_end(struct lineage *lineage, struct hop *outer, uint32_t thread)
{
	struct hop *newest = frame_newest(&lineage->history, outer);

	newest->shape.follows_end = true;
	if (vertex_hands_on(outer->site->vertex) || !all_go_on(&lineage->history, outer, newest))
		frame_review(lineage, outer, thread, newest);
}
