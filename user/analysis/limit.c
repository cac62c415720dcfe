// SPDX-License-Identifier: MIT
/*
 * Each slice of the activity log is judged by itself, from its graph of waits (see wait_graph.h,
 * which explains slack and knots). Consecutive slices with the same limit are joined into an
 * episode, and an episode that lasts long enough becomes a finding.
 */
#include "analysis/limit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/keeping_up.h"
#include "analysis/limit_text.h"
#include "analysis/saturation.h"
#include "base/array.h"

/* An episode with fewer frames than this is a brief disturbance, and not what sets the rate. */
#define FEWEST_FRAMES 5
/* A stage may be so slow that a short recording has only a few of its frames. */
#define LONG_EPISODE (2 * NS_PER_S)
#define FEWEST_LONG_FRAMES 3
/* An episode continues across one slice in which its limit is not seen. */
#define LONGEST_BREAK (SLICE_LENGTH * 3 / 2)

struct search {
	struct wait_graph waits;
	const struct graph *graph;
	struct episode *episodes;
	size_t count, capacity;
	double *watched; /* by stage, the time for which its threads' waits are known */
	uint32_t *culprits; /* of this slice's knots */
	/* For walks along the stages' edges. */
	const struct node **stack;
	size_t *marks, mark;
};

static bool stage_leads_to(struct search *search, uint32_t from, uint32_t to)
{
	size_t depth = 0;

	search->mark++;
	search->stack[depth++] = &search->graph->nodes[from];
	while (depth) {
		const struct node *node = search->stack[--depth];

		for (size_t i = 0; i < node->next_count; i++) {
			const struct node *next = node->next[i];

			if (next->rank <= node->rank || search->marks[next->id] == search->mark)
				continue;
			if (next->id == to)
				return true;
			search->marks[next->id] = search->mark;
			search->stack[depth++] = next;
		}
	}
	return false;
}

/*
 * Find or add the episode's entry for @stage. If the array is full, the new entry replaces the one
 * with the least time.
 */
static struct blame *episode_blame(struct episode *episode, uint32_t stage)
{
	struct blame *smallest = episode->blames;

	for (struct blame *blame = smallest; blame < episode->blames + episode->blame_count;
	     blame++) {
		if (blame->stage == stage)
			return blame;
		if (division_own(&blame->division) < division_own(&smallest->division))
			smallest = blame;
	}
	if (episode->blame_count < EPISODE_STAGES)
		smallest = &episode->blames[episode->blame_count++];
	*smallest = (struct blame){ .stage = stage };
	return smallest;
}

const struct blame *episode_culprit(const struct episode *episode)
{
	const struct blame *culprit = episode->blames;

	for (size_t i = 1; i < episode->blame_count; i++)
		if (division_own(&episode->blames[i].division) > division_own(&culprit->division))
			culprit = &episode->blames[i];
	return culprit;
}

static void episode_chain(struct episode *episode, uint32_t stage)
{
	for (size_t i = 0; i < episode->chain_length; i++)
		if (episode->chain[i] == stage)
			return;
	if (stage != NO_STAGE && episode->chain_length < FINDING_MAX_CHAIN)
		episode->chain[episode->chain_length++] = stage;
}

/*
 * Ranks chains when episodes are merged. The longest wins, among those that end at the culprit of
 * @whole. The chain of a shared limit may end anywhere.
 */
static size_t chain_merit(const struct episode *episode, const struct episode *whole)
{
	if (!episode->chain_length ||
	    (!episode->is_shared &&
	     episode->chain[episode->chain_length - 1] != episode_culprit(whole)->stage))
		return 0;
	return episode->chain_length;
}

static void episode_merge(struct episode *into, const struct episode *from)
{
	for (const struct blame *blame = from->blames; blame < from->blames + from->blame_count;
	     blame++) {
		struct blame *sum = episode_blame(into, blame->stage);

		division_add(&sum->division, &blame->division, 1);
		sum->frames += blame->frames;
	}
	division_add(&into->helper, &from->helper, 1);
	into->from = MIN(into->from, from->from);
	into->to = MAX(into->to, from->to);
	into->time += from->time;
	into->drops += from->drops;
	into->spared += from->spared;
	into->demand += from->demand;
	into->workers = MAX(into->workers, from->workers);
	into->cameras = MAX(into->cameras, from->cameras);
	into->threads = from->threads;
	if (from->partner != NO_STAGE)
		into->partner = from->partner;
	if (from->is_shared > into->is_shared ||
	    (from->is_shared == into->is_shared &&
	     chain_merit(from, into) > chain_merit(into, into))) {
		into->is_shared = from->is_shared;
		into->chain_length = from->chain_length;
		memcpy(into->chain, from->chain, sizeof(into->chain));
	}
}

/*
 * Whether the slice @piece continues @episode. It does not if another stage on the same thread has
 * become the slow one, but a single long frame is not enough to show that.
 */
static bool episode_continues(struct episode *episode, struct episode *piece)
{
	const struct blame *old = episode_culprit(episode), *new = episode_culprit(piece);

	if (episode->kind != piece->kind || episode->key != piece->key ||
	    piece->from - episode->to > LONGEST_BREAK)
		return false;
	for (size_t i = 0;
	     old->frames >= FEWEST_FRAMES && new->frames > 1 && i < piece->blame_count; i++)
		if (piece->blames[i].stage == old->stage)
			return 2 * division_own(&piece->blames[i].division) >=
			       division_own(&new->division);
	return true;
}

static int search_add(struct search *search, struct episode *piece)
{
	for (size_t i = search->count; i--;) {
		if (episode_continues(&search->episodes[i], piece)) {
			episode_merge(&search->episodes[i], piece);
			return 0;
		}
	}
	if (array_reserve(search->episodes, search->capacity, search->count + 1))
		return -ENOMEM;
	search->episodes[search->count++] = *piece;
	return 0;
}

static struct episode piece_new(const struct wait_graph *waits, enum limit_kind kind, uint32_t key)
{
	return (struct episode){ .kind = kind,
				 .key = key,
				 .from = waits->slice->from,
				 .to = waits->slice->to,
				 .time = waits->length,
				 .partner = NO_STAGE };
}

static const struct place *thread_find_place(const struct thread_node *thread, uint32_t stage)
{
	for (size_t i = 0; i < thread->place_count; i++)
		if (thread->places[i].stage == stage)
			return &thread->places[i];
	return NULL;
}

/* The thread's longest wait of the kind @part in @stage, or in any stage with NO_STAGE. */
static const struct wait_edge *thread_find_edge(const struct thread_node *thread, uint32_t stage,
						enum part part)
{
	const struct wait_edge *longest = NULL;

	for (const struct wait_edge *edge = thread->edges;
	     edge < thread->edges + thread->edge_count; edge++)
		if (edge->part == part && (stage == NO_STAGE || edge->stage == stage) &&
		    (!longest || edge->time > longest->time))
			longest = edge;
	return longest;
}

/*
 * Whether the lock that @thread waits for in @place is held for another stage's work. After a
 * funnel, several threads run the same stages under one lock, and the holder is busy in a later
 * stage, which is the one to blame.
 */
static bool lock_is_for_later_stage(const struct thread_node *thread, const struct place *place)
{
	const struct wait_edge *edge = thread_find_edge(thread, place->stage, PART_LOCK);

	for (size_t i = 0; edge && edge->to && i < edge->to->place_count; i++) {
		const struct place *other = &edge->to->places[i];

		if (other->stage != place->stage && other->stage != NO_STAGE &&
		    thread_find_place(thread, other->stage) &&
		    2 * (division_own(&other->division) - other->division.parts[PART_LOCK]) >
			    division_own(&edge->to->total) - edge->to->total.parts[PART_LOCK])
			return true;
	}
	return false;
}

static void knot_blame(const struct wait_graph *waits, const struct thread_node *knot,
		       struct episode *piece)
{
	for (const struct thread_node *thread = waits->threads;
	     thread < waits->threads + waits->count; thread++) {
		for (size_t i = 0; thread->knot == knot && i < thread->place_count; i++) {
			const struct place *place = &thread->places[i];
			struct blame *blame = episode_blame(piece, place->stage);

			division_add(&blame->division, &place->division, 1);
			if (lock_is_for_later_stage(thread, place))
				blame->division.parts[PART_LOCK] -=
					place->division.parts[PART_LOCK];
			blame->frames = place->stage == NO_STAGE ? 0 : waits->frames[place->stage];
		}
		piece->threads += thread->knot == knot;
		piece->spared += thread->knot == knot ? thread->spared : 0;
	}
}

/* The stages in which threads wait for @target, from the furthest to the nearest. */
static void knot_trace_chain(struct wait_graph *waits, struct thread_node *target,
			     struct episode *piece)
{
	uint32_t stages[FINDING_MAX_CHAIN - 1];
	size_t length = 0;

	for (waits->marks++; target && length < ARRAY_SIZE(stages);) {
		const struct wait_edge *best = NULL;
		struct thread_node *waiter = NULL;

		target->mark = waits->marks;
		for (struct thread_node *thread = waits->threads;
		     thread < waits->threads + waits->count; thread++) {
			const struct wait_edge *edge = thread_longest_edge(thread);

			if (edge && edge->to == target && edge->stage != NO_STAGE &&
			    thread->mark != waits->marks && (!best || edge->time > best->time)) {
				best = edge;
				waiter = thread;
			}
		}
		if (best)
			stages[length++] = best->stage;
		target = waiter;
	}
	while (length--)
		if (stages[length] != episode_culprit(piece)->stage)
			episode_chain(piece, stages[length]);
	episode_chain(piece, episode_culprit(piece)->stage);
}

static int by_rank(const void *left, const void *right)
{
	return COMPARE((*(const struct node *const *)left)->rank,
		       (*(const struct node *const *)right)->rank);
}

/* List the stages that wait for one helper, or for one another's locks. Gives how many. */
static size_t knot_list_sharers(const struct wait_graph *waits, const struct wait_edge *ours,
				struct episode *piece)
{
	const struct node *nodes[FINDING_MAX_CHAIN];

	for (const struct thread_node *thread = waits->threads;
	     thread < waits->threads + waits->count; thread++) {
		const struct wait_edge *edge = thread_find_edge(thread, NO_STAGE, ours->part);

		if (!edge || edge->time < NO_SLACK * waits->length)
			continue;
		if (ours->part == PART_HELPER ?
			    edge->waker == ours->waker :
			    edge->to && ours->to &&
				    ours->to->total.parts[PART_LOCK] >= NO_SLACK * waits->length &&
				    (thread->saturated || thread == ours->to) &&
				    edge->to->has_stages)
			episode_chain(piece, edge->stage);
	}
	for (size_t i = 0; i < piece->chain_length; i++)
		nodes[i] = &waits->stages->nodes[piece->chain[i]];
	qsort(nodes, piece->chain_length, sizeof(*nodes), by_rank);
	for (size_t i = 0; i < piece->chain_length; i++)
		piece->chain[i] = nodes[i]->id;
	return piece->chain_length;
}

/* The one stream for which @thread spends much of its time at a semaphore of @knot's, or -1. */
static int64_t thread_awaited_stream(const struct wait_graph *waits,
				     const struct thread_node *thread,
				     const struct thread_node *knot)
{
	const struct share *share = NULL;
	double time = 0;

	for (const struct wait_edge *edge = thread->edges;
	     edge < thread->edges + thread->edge_count; edge++) {
		if (edge->part != PART_STAGE || edge->reason != WAIT_SEMAPHORE || !edge->to ||
		    edge->to->knot != knot || edge->stage == NO_STAGE)
			continue;
		time += edge->time;
		share = table_get(&waits->profile->load.shares,
				  (uint64_t)thread->id << 32 | edge->stage);
	}
	return share && share->one_stream && time >= STARVED * waits->length ?
		       (int64_t)share->stream :
		       -1;
}

/*
 * Count the threads of different streams that wait for @knot. In Python, each camera's thread runs
 * the same stages, and waits on a lock, future or queue, all of which are semaphores.
 */
static uint32_t knot_count_cameras(const struct wait_graph *waits, const struct thread_node *knot)
{
	int64_t first = -1;
	uint32_t count = 0;

	for (size_t i = 0; i < waits->count; i++) {
		int64_t stream = thread_awaited_stream(waits, &waits->threads[i], knot);

		count += stream >= 0 && stream != first;
		first = first < 0 ? stream : first;
	}
	return count;
}

static void slice_measure_demand(const struct wait_graph *waits, struct episode *piece)
{
	for (size_t i = 0; i < waits->count; i++) {
		const double *parts = waits->threads[i].total.parts;
		double demand = parts[PART_CPU] + parts[PART_CPU_WAIT];

		piece->demand += demand;
		piece->workers +=
			!waits->threads[i].has_stages && demand >= STARVED * waits->length;
	}
}

static void knot_explain(struct wait_graph *waits, const struct thread_node *knot,
			 struct episode *piece)
{
	uint32_t stage = episode_culprit(piece)->stage;
	const struct place *most = NULL, *place;
	struct thread_node *leader = NULL;

	for (struct thread_node *thread = waits->threads; thread < waits->threads + waits->count;
	     thread++) {
		place = thread->knot == knot ? thread_find_place(thread, stage) : NULL;
		if (place &&
		    (!most || division_own(&place->division) > division_own(&most->division))) {
			most = place;
			leader = thread;
		}
	}
	for (int part = PART_HELPER; most && part <= PART_GIL; part++) {
		const struct wait_edge *edge = thread_find_edge(leader, stage, part);

		if (!edge || 4 * most->division.parts[part] < division_own(&most->division))
			continue;
		place = edge->to ? thread_busiest_place(edge->to) : NULL;
		piece->partner = place ? place->stage : NO_STAGE;
		if (part == PART_HELPER && edge->to)
			piece->helper = edge->to->total;
		if (part == PART_HELPER || part == PART_LOCK)
			piece->is_shared = knot_list_sharers(waits, edge, piece) > 1;
	}
	piece->cameras = knot_count_cameras(waits, knot);
	slice_measure_demand(waits, piece);
	if (!piece->is_shared) {
		piece->chain_length = 0;
		knot_trace_chain(waits, leader, piece);
	}
}

/*
 * Whether the knot only collects the results of an asynchronous device. Such a thread always waits
 * for the next result, even if the device keeps up. So it is a limit only if another thread in that
 * stage has no slack either.
 */
static bool knot_only_collects(const struct search *search, const struct thread_node *knot,
			       const struct blame *blame)
{
	const struct division *division = &blame->division;
	const struct wait_graph *waits = &search->waits;
	double collecting = division->parts[PART_BLOCKED] + division->parts[PART_HELPER] -
			    division->reasons[WAIT_SLEEP];

	if (blame->stage == NO_STAGE ||
	    !(search->graph->nodes[blame->stage].name->flags & STAGE_ASYNC) ||
	    2 * collecting < division_own(division))
		return false;
	for (const struct thread_node *thread = waits->threads;
	     thread < waits->threads + waits->count; thread++) {
		const struct place *place = thread_find_place(thread, blame->stage);

		if (place && thread->knot != knot && thread->saturated)
			return false;
	}
	return true;
}

/*
 * Whether @stage feeds the culprit of a knot, which is then the one to report. Until the queues
 * between them have filled, a stage before the slowest has no slack either.
 */
static bool leads_to_knot(struct search *search, uint32_t stage)
{
	for (size_t i = 0; stage != NO_STAGE && i < search->waits.count; i++)
		if (search->culprits[i] != NO_STAGE &&
		    stage_leads_to(search, stage, search->culprits[i]))
			return true;
	return false;
}

static int slice_find_knots(struct search *search)
{
	struct wait_graph *waits = &search->waits;
	int err = 0;

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < waits->count && !err; i++) {
			const struct thread_node *knot = &waits->threads[i];
			struct episode piece;

			if (!pass)
				search->culprits[i] = NO_STAGE;
			if (knot->knot != knot)
				continue;
			piece = piece_new(waits, LIMIT_KNOT, knot->id);
			knot_blame(waits, knot, &piece);
			if (knot_only_collects(search, knot, episode_culprit(&piece)))
				continue;
			search->culprits[i] = episode_culprit(&piece)->stage;
			if (!pass || leads_to_knot(search, search->culprits[i]))
				continue;
			knot_explain(waits, knot, &piece);
			err = search_add(search, &piece);
		}
	}
	return err;
}

/* The thread that gives a stage's frames out. */
static const struct thread_node *stage_thread(const struct wait_graph *waits,
					      const struct node *node)
{
	const struct stream_row *stream_row;
	const struct thread_node *thread = NULL;

	table_for_each(&node->stage->stream_rows, stream_row)
		thread = thread ?: wait_graph_thread(waits, stream_row->flow_state.thread);
	return thread;
}

static double place_time(const struct place *place)
{
	double time = 0;

	for (int part = PART_OWN_COUNT; place && part < PART_COUNT; part++)
		time += place->division.parts[part];
	return time;
}

/*
 * Look for a live source that gives less than its declared rate. It is to blame only if its thread
 * is waiting for input. Otherwise a later stage may be holding it up.
 */
static int slice_check_source(struct search *search, const struct node *node)
{
	const struct wait_graph *waits = &search->waits;
	double frames = waits->frames[node->id], declared = node->stage->facts.declared_fps;
	const struct thread_node *thread;
	const struct place *place;
	struct episode piece;

	if (!node_is_live(node) || node->name->flags & STAGE_PIECES || frames <= 0 ||
	    frames / (double)node->stage->stream_rows.count + 1 >=
		    FULL_RATE * declared * waits->length / NS_PER_S)
		return 0;
	thread = stage_thread(waits, node);
	place = thread ? thread_find_place(thread, node->id) : NULL;
	/* If it waits for another stage, it only hands on what that gives it. */
	if (!place || !thread->watched || leads_to_knot(search, node->id) ||
	    place_time(place) - place->division.parts[PART_STAGE] < (1 - FULL_RATE) * waits->length)
		return 0;
	for (size_t i = 0; i < thread->place_count; i++)
		if (thread->places[i].stage != node->id &&
		    place_time(&thread->places[i]) >= (1 - FULL_RATE) * waits->length)
			return 0;
	piece = piece_new(waits, LIMIT_SOURCE, node->id);
	episode_blame(&piece, node->id)->frames = frames;
	episode_chain(&piece, node->id);
	return search_add(search, &piece);
}

/* A queue overflows while its thread waits further on. Follow that wait to a source. */
static int slice_check_queue(struct search *search, const struct node *queue)
{
	const struct wait_graph *waits = &search->waits;
	const struct thread_node *thread =
		waits->drops[queue->id] > 0 ? stage_thread(waits, queue) : NULL;
	const struct wait_edge *edge = thread ? thread_longest_edge(thread) : NULL;
	struct episode piece;

	if (!edge || thread->saturated || edge->stage == queue->id ||
	    2 * edge->time < waits->length)
		return 0;
	piece = piece_new(waits, LIMIT_PARTNER, queue->id);
	for (int hops = 0; edge && hops < FINDING_MAX_CHAIN; hops++) {
		episode_chain(&piece, edge->stage);
		thread = edge->to;
		edge = thread_longest_edge(thread);
		if (edge &&
		    edge->time < thread->total.parts[PART_CLOCK] + thread->total.parts[PART_INPUT])
			edge = NULL;
	}
	for (const struct place *place = thread->places; !edge && place->stage != NO_STAGE;
	     place++) {
		if (!node_is_source(&search->graph->nodes[place->stage]) ||
		    2 * place_time(place) < waits->length ||
		    stage_leads_to(search, place->stage, queue->id))
			continue;
		episode_chain(&piece, place->stage);
		episode_blame(&piece, place->stage)->frames = waits->frames[place->stage];
		piece.partner = queue->id;
		piece.drops = waits->drops[queue->id];
		return search_add(search, &piece);
	}
	return 0;
}

static void slice_note_watched(struct search *search)
{
	const struct wait_graph *waits = &search->waits;

	search->mark++;
	for (const struct thread_node *thread = waits->threads;
	     thread < waits->threads + waits->count; thread++) {
		for (const struct place *place = thread->places;
		     thread->watched && place->stage != NO_STAGE; place++) {
			if (search->marks[place->stage] != search->mark &&
			    waits->frames[place->stage] > 0)
				search->watched[place->stage] += waits->length;
			search->marks[place->stage] = search->mark;
		}
	}
}

static int slice_judge(struct search *search, const struct slice *slice)
{
	int err = wait_graph_load(&search->waits, slice);

	free(search->culprits);
	search->culprits = calloc(search->waits.count + 1, sizeof(*search->culprits));
	if (err || !search->culprits)
		return -ENOMEM;
	slice_note_watched(search);
	err = slice_find_knots(search);
	for (size_t i = 0; i < search->graph->count && !err; i++) {
		const struct node *node = &search->graph->nodes[i];

		if (node_is_source(node))
			err = slice_check_source(search, node);
		else if (node->stage->is_queue)
			err = slice_check_queue(search, node);
	}
	return err;
}

/*
 * The stage that the episode is about: its culprit, or if most of the work is outside any stage,
 * the first stage that its threads work in.
 */
static const struct blame *episode_subject(const struct episode *episode)
{
	const struct blame *subject = episode_culprit(episode);

	for (size_t i = 0; subject->stage == NO_STAGE && i < episode->blame_count; i++)
		if (episode->blames[i].stage != NO_STAGE)
			subject = &episode->blames[i];
	return subject;
}

static bool episode_lists(const struct episode *episode, uint32_t stage)
{
	for (size_t i = 0; i < episode->chain_length; i++)
		if (episode->chain[i] == stage)
			return true;
	return false;
}

/*
 * Whether @stall is only a symptom of @episode: its stage was just slow, or it waited for what the
 * episode is short of, which is a turn at something shared, or a CPU.
 */
static bool stall_is_turn_in(const struct finding *stall, const struct episode *episode)
{
	const struct blame *subject = episode_subject(episode);
	const double *parts = subject->division.parts;

	if (stall->is_slowness && stall->place.stage == subject->stage)
		return true;
	if (!stall->awaits_turn)
		return false;
	if (episode->is_shared)
		return episode_lists(episode, stall->place.stage) && !strcmp(stall->cause, "hung");
	return stall->place.stage == subject->stage &&
	       2 * (parts[PART_CPU_WAIT] + parts[PART_THROTTLED]) >
		       division_own(&subject->division);
}

/*
 * Whether the episode deserves a finding. It must last, and must not be mostly a stall: a stage
 * that hangs looks busy too, and so does one that catches up afterwards.
 */
static bool episode_counts(const struct episode *episode, const struct graph *graph,
			   const struct summary *summary)
{
	const struct blame *subject = episode_subject(episode);
	const struct node *node = subject->stage == NO_STAGE ? NULL : &graph->nodes[subject->stage];
	int64_t stalled = 0;

	if (!node ||
	    subject->frames < (episode->time >= LONG_EPISODE ? FEWEST_LONG_FRAMES : FEWEST_FRAMES))
		return false;
	/* For a moment it went faster than on the whole, so it was working off a backlog. */
	if (episode->time < 2 * SHORTEST_EPISODE &&
	    4 * episode->time < (double)(node->times.last_end - node->times.first_begin) &&
	    subject->frames * NS_PER_S / episode->time >= node->figures.fps)
		return false;
	for (const struct finding *stall = summary->findings;
	     stall < summary->findings + summary->finding_count; stall++)
		if (stall->kind == FINDING_STALL && stall->place.stage == subject->stage &&
		    !stall_is_turn_in(stall, episode))
			stalled += MAX(
				MIN(stall->to, episode->to) - MAX(stall->from, episode->from), 0);
	if (stalled && episode->time - (double)stalled < MAX(SHORTEST_EPISODE, 2 * stalled))
		return false;
	return episode->time >= SHORTEST_EPISODE ||
	       (episode->time >= 2 * SLICE_LENGTH &&
		2 * episode->time >= (double)(node->times.last_end - node->times.first_begin));
}

static bool episodes_are_one(const struct episode *a, const struct episode *b)
{
	if (a->kind != b->kind || a->is_shared != b->is_shared)
		return false;
	return a->is_shared ? episode_lists(a, episode_culprit(b)->stage) :
			      episode_culprit(a)->stage == episode_culprit(b)->stage &&
				      episode_subject(a)->stage == episode_subject(b)->stage;
}

/*
 * Merge two episodes about the same stage. If they overlap in time, they come from different
 * threads of it. Each then has all of the stage's frames, which must be counted only once.
 */
static void episode_join(struct episode *into, struct episode *from)
{
	bool together = from->from < into->to && into->from < from->to;
	uint32_t threads = into->threads + from->threads;
	double time = MAX(into->time, from->time), demand = MAX(into->demand, from->demand);

	for (size_t i = 0; together && !from->is_shared && i < from->blame_count; i++)
		from->blames[i].frames = 0;
	if (into->key != from->key)
		into->key = 0;
	episode_merge(into, from);
	if (together) {
		into->time = time;
		into->demand = demand;
		into->threads = threads;
	}
}

static int by_time_taken(const void *left, const void *right)
{
	const struct episode *a = left, *b = right;

	return COMPARE(b->time, a->time) ?: COMPARE(a->key, b->key);
}

/*
 * Locks and mixers are not fair. Where a bottleneck leaves too few turns, one stream may get none,
 * though nothing hangs.
 */
static void episode_explain_stalls(struct search *search, const struct episode *episode,
				   struct summary *summary)
{
	for (struct finding *stall = summary->findings;
	     stall < summary->findings + summary->finding_count; stall++) {
		const struct node *node;

		if (stall->is_slowness && episode->kind == LIMIT_KNOT)
			stall->explained |= stall_is_turn_in(stall, episode);
		if (!stall->awaits_turn || episode->kind != LIMIT_KNOT ||
		    2 * (MIN(stall->to, episode->to) - MAX(stall->from, episode->from)) <
			    stall->to - stall->from)
			continue;
		node = &search->graph->nodes[stall->place.stage];
		stall->explained |=
			stall_is_turn_in(stall, episode) ||
			(node->name->flags & STAGE_OWN_TIME && node->stage->stream_rows.count > 1 &&
			 stage_leads_to(search, node->id, episode_subject(episode)->stage));
	}
}

static int search_report(struct search *search, struct summary *summary)
{
	struct episode *episodes = search->episodes;
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; i < search->count; i++) {
		size_t same = 0;
		int keeps_up = 0;

		if (!episode_counts(&episodes[i], search->graph, summary))
			continue;
		if (episodes[i].kind == LIMIT_KNOT)
			keeps_up =
				stage_keeps_up(search->waits.profile, search->graph,
					       episode_subject(&episodes[i])->stage,
					       (struct window){ episodes[i].from, episodes[i].to });
		if (keeps_up < 0)
			return keeps_up;
		if (keeps_up)
			continue;
		while (same < kept && !episodes_are_one(&episodes[same], &episodes[i]))
			same++;
		if (same < kept)
			episode_join(&episodes[same], &episodes[i]);
		else
			episodes[kept++] = episodes[i];
	}
	if (kept)
		qsort(episodes, kept, sizeof(*episodes), by_time_taken);
	for (size_t i = 0; i < kept && !err; i++) {
		episode_explain_stalls(search, &episodes[i], summary);
		err = episode_report(&episodes[i], search->waits.profile, search->graph, summary);
	}
	return err;
}

int limits_find(const struct profile *profile, const struct graph *graph, struct summary *summary)
{
	struct search search = { .graph = graph,
				 .watched = calloc(graph->count + 1, sizeof(*search.watched)),
				 .stack = calloc(graph->count + 1, sizeof(*search.stack)),
				 .marks = calloc(graph->count + 1, sizeof(*search.marks)) };
	int err = wait_graph_open(&search.waits, profile, graph);

	if (!search.watched || !search.stack || !search.marks)
		err = -ENOMEM;
	for (size_t i = 0; !err && i < wait_graph_slices(&search.waits); i++)
		if (!profile->activity.slices[i].has_gap)
			err = slice_judge(&search, &profile->activity.slices[i]);
	err = err ?: search_report(&search, summary);
	err = err ?: saturation_judge(profile, graph, search.watched, summary);
	wait_graph_close(&search.waits);
	free(search.episodes);
	free(search.watched);
	free(search.culprits);
	free(search.stack);
	free(search.marks);
	return err;
}
