// SPDX-License-Identifier: MIT
/*
 * A walk goes back from the sink, with a cursor that says up to when the time is accounted for.
 * Where a frame has several inputs it takes each in turn, the latest first, so that the first way
 * to reach a source's frame is its critical path.
 */
#include "lineage/route.h"

#include <stdlib.h>

#include "lineage/links.h"

/* These bound the work for one frame at a sink. */
#define MAX_STEPS 16384
#define MAX_PARENTS 256
#define MAX_INPUTS (MAX_PARENTS + 1) /* with the frame's own previous hop */
#define MAX_SOURCES 1024
#define MAX_CROSSINGS 16
#define MAX_NESTING 8

struct walk {
	struct lineage *lineage;
	const struct hop *sink;
	int steps;
	bool is_cut; /* a limit has kept it from one of the frame's sources */
	/* The hops at which the walk has left one frame for another, from the sink back. */
	const struct hop *crossings[MAX_CROSSINGS];
	size_t source_count;
	const struct hop *sources[MAX_SOURCES];
	struct leg legs[ROUTE_MAX_LEGS];
};

/* How far one branch of the walk has come. */
struct position {
	int64_t cursor;
	size_t legs, crossings;
	unsigned int flags; /* of all the hops so far */
	bool stated; /* it has taken a link of LINK_STATED */
};

struct input {
	struct hop *hop;
	uint8_t kind; /* enum link_kind */
};

static inline void leg_add(struct walk *walk, struct position *at, const struct hop *hop,
			   int64_t time, int64_t wait)
{
	struct leg *next = &walk->legs[at->legs];

	if (unlikely(at->legs && next[-1].site == hop->site && !at->crossings)) {
		next[-1].time += time;
		next[-1].wait += wait;
	} else if (likely(at->legs < ROUTE_MAX_LEGS)) {
		*next = (struct leg){ hop->site, time, wait, hop->key };
		at->legs++;
	} else {
		at->flags |= HOP_DOUBTFUL;
	}
}

static int by_end(const void *left, const void *right)
{
	const struct hop *a = ((const struct input *)left)->hop;
	const struct hop *b = ((const struct input *)right)->hop;

	return COMPARE(b->end, a->end)		   ?:
		       COMPARE(a->begin, b->begin) ?:
						     COMPARE(a->shape.depth, b->shape.depth);
}

static size_t callees_add(const struct history *history, struct hop *of_frame,
			  const struct hop *caller, struct input *callees, size_t count)
{
	struct hop *hop;

	for_each_hop(history, hop, of_frame ? frame_newest(history, of_frame) : NULL)
		if (count < MAX_INPUTS && hop != caller && hop_is(hop, HOP_CALLED) &&
		    hop->end <= caller->end && hop->end > caller->begin &&
		    (hop->root != caller->root || hop->begin > caller->begin ||
		     (hop->begin == caller->begin && caller->from != hop_number(history, hop))))
			callees[count++].hop = hop;
	return count;
}

/* Add the legs of what @caller waited for from @begin to @end. Gives their time. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_NESTING bounds it. */
static int64_t calls_add(struct walk *walk, struct position *at, struct hop *caller, int64_t begin,
			 int64_t end, int nesting)
{
	const struct history *history = &walk->lineage->history;
	struct input callees[MAX_INPUTS];
	size_t count = callees_add(history, caller, caller, callees, 0);
	const struct link *link;
	int64_t total = 0;

	for_each_child(walk->lineage, link, caller)
		if (link->is_call && count < MAX_INPUTS)
			count = callees_add(history, hop_at(history, link->child), caller, callees,
					    count);
	qsort(callees, count, sizeof(*callees), by_end);
	for (size_t i = 0; i < count && walk->steps-- > 0; i++) {
		struct hop *callee = callees[i].hop;
		int64_t from = MAX(callee->begin, begin), to = MIN(callee->end, end), inner = 0;

		if (from >= to)
			continue;
		if (hop_is(callee, HOP_CALLS) && nesting < MAX_NESTING)
			inner = calls_add(walk, at, callee, from, to, nesting + 1);
		leg_add(walk, at, callee, to - from - inner, 0);
		total += to - from;
		end = from;
	}
	return total;
}

/*
 * Account for @hop, up to the cursor, and move back to where the frame left @before, which may be
 * NULL. Where the two overlap, the time is the later one's: a sink may go on after it has sent.
 */
static inline void step_back(struct walk *walk, struct position *at, struct hop *hop,
			     const struct hop *before, bool other_clock)
{
	int64_t begin = hop->begin, left = begin, calls = 0;

	if (before) {
		left = MAX(MIN(before->end, begin), before->begin);
		/* If @hop began before its input did, it was only waiting until then. */
		if (!other_clock)
			begin = MAX(begin, left);
	}
	if (unlikely(begin > at->cursor)) {
		at->flags |= HOP_DOUBTFUL;
		begin = at->cursor;
	}
	if (unlikely(hop_is(hop, HOP_CALLS)))
		calls = calls_add(walk, at, hop, begin, at->cursor, 1);
	leg_add(walk, at, hop, at->cursor - begin - calls, begin - left);
	at->cursor = left;
}

static int arrive(struct walk *walk, struct position *at, struct hop *source)
{
	struct lineage *lineage = walk->lineage;
	const struct site *sink = walk->sink->site;
	struct route route;

	for (size_t i = 0; i < walk->source_count; i++)
		if (walk->sources[i] == source)
			return 0;
	if (walk->source_count == MAX_SOURCES) {
		walk->is_cut = true;
		return 0;
	}
	walk->sources[walk->source_count++] = source;
	step_back(walk, at, source, NULL, false);
	lineage->reach = MIN(lineage->reach, at->cursor);
	route = (struct route){
		.source = source->site,
		.sink = sink,
		.first_hop = hop_number(&lineage->history, source),
		.begin = at->cursor,
		.end = walk->sink->end,
		.timed = !(at->flags & HOP_DOUBTFUL) && !source->from &&
			 at->cursor <= walk->sink->end,
		.is_copy = at->flags & HOP_COPY ||
			   (hop_is(walk->sink, HOP_AGAIN) && sink->vertex->flags & STAGE_TRACKED),
		.may_recur =
			at->stated || (sink->repeats && !(sink->vertex->flags & STAGE_TRACKED)),
		.count = at->legs,
		.legs = walk->legs,
	};
	return lineage->owner.arrive(lineage->owner.context, &route);
}

/*
 * How well @input matches a frame that the walk has passed through: 1 for the same stream, 2 for
 * the same stream and key, and otherwise 0.
 */
static int match_score(const struct walk *walk, const struct position *at, const struct hop *input)
{
	int best = 0;

	for (size_t i = 0; i < at->crossings; i++)
		if (walk->crossings[i]->site->stream == input->site->stream)
			best = MAX(best, 1 + (walk->crossings[i]->key == input->key));
	return best;
}

/*
 * Whether @hop is a packet other than the first. A frame that was put together from packets is
 * timed from its first.
 */
static bool is_later_piece(const struct input *inputs, size_t count, const struct hop *hop)
{
	for (size_t i = 0; hop->site->vertex->flags & STAGE_PIECES && i < count; i++)
		if (inputs[i].hop->site == hop->site && inputs[i].hop->begin < hop->begin)
			return true;
	return false;
}

/*
 * List the inputs of @hop to walk back through, the latest first. A batch has a parent from each
 * camera. Only the parents that best match the frame that the walk came from are kept, so that one
 * camera's route does not lead to another camera.
 */
static size_t inputs_find(struct walk *walk, const struct position *at, const struct hop *hop,
			  struct input inputs[MAX_INPUTS])
{
	const struct history *history = &walk->lineage->history;
	struct hop *from = hop_at(history, hop->from);
	const struct link *link;
	size_t count = 0, kept = 0;
	bool is_cut = false;
	int best = 0;

	for_each_parent(walk->lineage, link, hop) {
		struct hop *parent = hop_at(history, link->parent);
		int score = parent ? match_score(walk, at, parent) : -1;

		if (score < best)
			continue;
		if (score > best) {
			best = score;
			count = 0;
			is_cut = false;
		}
		if (count < MAX_PARENTS) {
			inputs[count++] = (struct input){ parent, link->kind };
		} else if (!(parent->site->vertex->flags & STAGE_PIECES)) {
			is_cut = true;
		} else if (inputs[count - 1].hop->site == parent->site &&
			   inputs[count - 1].hop->begin > parent->begin) {
			/* Of a large frame's packets, only the first is needed. */
			inputs[count - 1] = (struct input){ parent, link->kind };
		}
	}
	walk->is_cut |= is_cut;
	for (size_t i = 0; i < count; i++)
		if (!is_later_piece(inputs, count, inputs[i].hop))
			inputs[kept++] = inputs[i];
	if (from)
		inputs[kept++] = (struct input){ from, LINK_TOKEN };
	qsort(inputs, kept, sizeof(*inputs), by_end);
	return kept;
}

static int walk_back(struct walk *walk, struct position *at, struct hop *hop);

/* NOLINTNEXTLINE(misc-no-recursion): MAX_CROSSINGS bounds it. */
static __attribute__((noinline)) int walk_inputs(struct walk *walk, struct position *at,
						 struct hop *hop)
{
	struct input inputs[MAX_INPUTS];
	size_t count = inputs_find(walk, at, hop, inputs);
	int err = 0;

	/*
	 * Stop at a cycle of links, as into a batch and back into the stage that waits for the
	 * batch.
	 */
	for (size_t i = 0; i < at->crossings; i++)
		if (walk->crossings[i] == hop)
			return 0;
	if (!count || at->crossings == MAX_CROSSINGS) {
		at->flags |= HOP_DOUBTFUL;
		return arrive(walk, at, hop);
	}
	walk->crossings[at->crossings++] = hop;
	for (size_t i = 0; i < count && !err; i++) {
		const struct hop *input = inputs[i].hop;
		struct position branch = *at;

		branch.stated |= inputs[i].kind == LINK_STATED;
		step_back(walk, &branch, hop, input,
			  inputs[i].kind == LINK_GLOBAL &&
				  (input->begin > at->cursor ||
				   input->site->vertex->origin != hop->site->vertex->origin));
		err = walk_back(walk, &branch, inputs[i].hop);
	}
	return err;
}

/*
 * The fast path of walk_back(), which gives the same legs. It goes on while hops have no links,
 * calls or other special flags, and each began after its predecessor did. Returns the first hop
 * that needs the slow path.
 */
static struct hop *walk_plainly(struct walk *walk, struct position *at, struct hop *hop)
{
	const unsigned int plain =
		HOP_BRANCHED | HOP_DECLARED | HOP_SUCCESSOR | HOP_UNSETTLED | HOP_OVERLAPPED;
	const struct history history = walk->lineage->history;
	struct leg *leg = walk->legs + at->legs;
	int64_t cursor = at->cursor;

	for (; leg < walk->legs + ROUTE_MAX_LEGS && !hop_is(hop, ~plain); leg++) {
		struct hop *from = hop_at(&history, hop->from);

		if (!from || from->begin > hop->begin || hop->begin > cursor ||
		    hop->site->receives || hop_is(from, HOP_LINKED))
			break;
		leg->site = hop->site;
		leg->key = hop->key;
		leg->time = cursor - hop->begin;
		cursor = MIN(from->end, hop->begin);
		leg->wait = hop->begin - cursor;
		hop = from;
	}
	walk->steps -= leg - walk->legs - at->legs;
	at->legs = leg - walk->legs;
	at->cursor = cursor;
	return hop;
}

/* NOLINTNEXTLINE(misc-no-recursion): see walk_inputs(). */
static int walk_back(struct walk *walk, struct position *at, struct hop *hop)
{
	struct lineage *lineage = walk->lineage;
	const bool has_links = lineage->links;

	while (walk->steps-- > 0) {
		struct hop *from;

		if (!lineage->streams[hop->site->stream].has_parents)
			hop = walk_plainly(walk, at, hop);
		if (has_links)
			links_bind(lineage, hop);
		at->flags |= hop->shape.flags;
		from = hop_at(&lineage->history, hop->from);
		if (has_links && (hop_parents(lineage, hop) || (from && from->root != hop->root)))
			return walk_inputs(walk, at, hop);
		if (!from)
			return arrive(walk, at, hop);
		step_back(walk, at, hop, from, false);
		hop = from;
	}
	walk->is_cut = true;
	return 0;
}

int routes_find(struct lineage *lineage, struct hop *sink)
{
	struct walk walk;
	int err;

	walk.lineage = lineage;
	walk.sink = sink;
	walk.steps = MAX_STEPS;
	walk.source_count = 0;
	walk.is_cut = false;
	err = walk_back(&walk, &(struct position){ .cursor = sink->end }, sink);
	lineage->cut_walks += walk.is_cut && window_holds(lineage->window, sink->end);
	return err;
}
