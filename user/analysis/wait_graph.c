// SPDX-License-Identifier: MIT
#include "analysis/wait_graph.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/activity.h"

/* With more threads without slack than this in one slice, no knot is looked for. */
#define MAX_SATURATED 1024

/* The thread that has ended most of one thread's waits, in one stage and for one reason. */
struct usual_waker {
	uint32_t thread;
	double lead; /* in time, over all the others together */
};

static uint64_t wait_key(const struct activity *wait)
{
	/* The scheduler says who ended a wait, but not its reason. Assume the most common one. */
	uint8_t reason = wait->kind == WAIT_UNKNOWN ? WAIT_CONDITION : wait->kind;

	return hash_mix((uint64_t)wait->thread << 32 | wait->stage, reason);
}

/* This is Boyer and Moore's vote for a majority, with weights. */
static int usual_waker_vote(struct wait_graph *graph, const struct activity *wait)
{
	struct usual_waker *usual =
		table_get_or_add(&graph->usual_wakers, wait_key(wait), sizeof(*usual));

	if (!usual)
		return -ENOMEM;
	usual->lead += usual->thread == wait->waker ? wait->amount : -wait->amount;
	if (usual->lead < 0)
		*usual = (struct usual_waker){ wait->waker, -usual->lead };
	return 0;
}

static int workers_find(struct wait_graph *graph)
{
	const struct profile *profile = graph->profile;
	const struct share *share;
	const struct stream_row *stream_row;
	int err = 0;

	table_for_each(&profile->load.shares, share)
		err = err ?: table_put(&graph->workers, share->thread, graph);
	for (size_t i = 0; i < profile->stage_count; i++)
		table_for_each(&profile->stages[i]->stream_rows, stream_row)
			if (stream_row->flow_state.thread && stream_row->stage->is_step)
				err = err   ?:
					      table_put(&graph->workers,
							stream_row->flow_state.thread, graph);
	return err;
}

int wait_graph_open(struct wait_graph *graph, const struct profile *profile,
		    const struct graph *stages)
{
	const struct activity_log *log = &profile->activity;
	int err = 0;

	*graph = (struct wait_graph){ .profile = profile, .stages = stages };
	graph->frames = calloc(3 * stages->count + 1, sizeof(*graph->frames));
	if (!graph->frames)
		return -ENOMEM;
	graph->drops = graph->frames + stages->count;
	graph->shed = graph->drops + stages->count;
	for (const struct slice *slice = log->slices; slice < log->slices + log->count; slice++)
		for (const struct activity *item = slice->items;
		     item && item < slice->items + slice->count; item++)
			if (item->waker && item->kind != WAIT_LOCK && item->kind != WAIT_GIL)
				err = err ?: usual_waker_vote(graph, item);
	return err ?: log->count ? workers_find(graph) : 0;
}

static void graph_unload(struct wait_graph *graph)
{
	free(graph->threads);
	free(graph->places);
	free(graph->edges);
	free(graph->stack);
	graph->count = 0;
}

void wait_graph_close(struct wait_graph *graph)
{
	graph_unload(graph);
	free(graph->frames);
	table_release(&graph->workers);
	table_free_all(&graph->usual_wakers);
}

size_t wait_graph_slices(const struct wait_graph *graph)
{
	return MAX(graph->profile->activity.count, 1) - 1;
}

static int by_id(const void *id, const void *thread)
{
	return COMPARE(*(const uint32_t *)id, ((const struct thread_node *)thread)->id);
}

struct thread_node *wait_graph_thread(const struct wait_graph *graph, uint32_t id)
{
	return bsearch(&id, graph->threads, graph->count, sizeof(*graph->threads), by_id);
}

static bool is_for_thread(uint8_t reason)
{
	return reason == WAIT_CONDITION || reason == WAIT_SEMAPHORE;
}

/*
 * Whether a source's @wait is for input from outside. A source that does not say whether it is live
 * is taken to be if it blocks as a camera's reader does: on a socket, a device or a poll.
 */
static bool source_waits_for_input(const struct node *node, const struct activity *wait)
{
	if (node_is_live(node) || (is_for_thread(wait->kind) && node->name->flags & STAGE_OWN_TIME))
		return true;
	return !node->stage->facts.liveness && node->next_count && !(wait->flags & EVENT_OUTPUT) &&
	       (wait->kind == WAIT_SOCKET || wait->kind == WAIT_DEVICE || wait->kind == WAIT_POLL);
}

static enum part wait_part(const struct wait_graph *graph, const struct activity *wait,
			   uint32_t waker)
{
	const struct node *node =
		wait->stage == NO_STAGE ? NULL : &graph->stages->nodes[wait->stage];

	if (wait->kind == WAIT_LOCK || wait->kind == WAIT_GIL)
		return wait->kind == WAIT_LOCK ? PART_LOCK : PART_GIL;
	if (wait->kind == WAIT_CLOCK)
		return PART_CLOCK;
	if (wait->kind == WAIT_PREROLL)
		return PART_INPUT;
	if (waker && table_get(&graph->workers, waker))
		return PART_STAGE;
	if (wait->kind == WAIT_POOL)
		return PART_POOL;
	if (!node || node->stage->is_queue || wait->flags & EVENT_NO_WORK ||
	    (node_is_source(node) && !(waker && source_is_relay(graph->profile, node)) &&
	     source_waits_for_input(node, wait)))
		return PART_INPUT;
	if (waker)
		return PART_HELPER;
	/* Nobody has ended it yet, or its time ran out while it waited for another thread. */
	if (is_for_thread(wait->kind) && node->name->flags & STAGE_OWN_TIME)
		return PART_INPUT;
	return PART_BLOCKED;
}

static void place_take_wait(struct wait_graph *graph, struct thread_node *thread,
			    struct place *place, const struct activity *wait)
{
	/* A wait that has not ended has no waker yet, so assume the usual one. */
	const struct usual_waker *usual = !wait->waker && wait->flags & EVENT_UNFINISHED ?
						  table_get(&graph->usual_wakers, wait_key(wait)) :
						  NULL;
	uint32_t waker = usual ? usual->thread : wait->waker;
	enum part part = wait_part(graph, wait, waker);

	place->division.parts[part] += wait->amount;
	if (part == PART_BLOCKED)
		place->division.reasons[wait->kind] += wait->amount;
	if (waker)
		thread->edges[thread->edge_count++] = (struct wait_edge){ .stage = wait->stage,
									  .waker = waker,
									  .reason = wait->kind,
									  .part = part,
									  .time = wait->amount };
	thread->watched |= !(wait->flags & EVENT_UNFINISHED);
	/*
	 * Take the wait out of the stage's work, if the work includes it. The time between a begin
	 * and an end includes every wait. Work that a stage reports itself includes only the
	 * stage's own waits.
	 */
	if (wait->stage != NO_STAGE &&
	    (!(graph->stages->nodes[wait->stage].name->flags & STAGE_OWN_TIME) ||
	     (part < PART_OWN_COUNT && !(wait->flags & EVENT_NO_WORK))))
		place->work -= wait->amount;
}

/* Subtract up to @most from *@from, without going below zero. Returns the amount subtracted. */
static double take(double *from, double most)
{
	double taken = MAX(MIN(*from, most), 0);

	*from -= taken;
	return taken;
}

/*
 * A wait's length includes the thread's wait for a CPU once it is woken, which was @delay in all.
 * A stage is not blocked for that part of it.
 */
static void thread_deduct_wakeups(struct thread_node *thread, double delay, double waited)
{
	double share = waited > 0 ? MIN(delay / waited, 1) : 0;

	for (size_t i = 0; i < thread->place_count; i++) {
		struct division *division = &thread->places[i].division;

		division->parts[PART_CPU_WAIT] = share * division->parts[PART_BLOCKED];
		division->parts[PART_BLOCKED] *= 1 - share;
		for (int reason = 0; reason < WAIT_REASON_COUNT; reason++)
			division->reasons[reason] *= 1 - share;
	}
}

/*
 * The kernel gives CPU times only for a whole thread. Divide them among its stages, in proportion
 * to the work that each one's waits leave unexplained. @usage has the amounts of ACTIVITY_CPU to
 * ACTIVITY_SAMPLED. The last place is the one outside any stage.
 */
static void thread_share_out(const struct wait_graph *graph, struct thread_node *thread,
			     const double usage[4])
{
	struct place *outside = &thread->places[thread->place_count - 1];
	double cpu = usage[0], ready = usage[1], sampled = usage[3], work = 0, rest = graph->length;
	double throttled = 0, unseen, spans, waited;

	for (struct place *place = thread->places; place <= outside; place++) {
		work += MAX(place->work, 0);
		for (int part = 0; part < PART_COUNT; part++)
			rest -= place->division.parts[part];
	}
	waited = graph->length - rest;
	cpu = take(&rest, cpu);
	ready = take(&rest, ready);
	thread_deduct_wakeups(thread, usage[1] - ready, waited);
	/* Some kernels count throttled time as waiting for a CPU, and others as nothing. */
	if (usage[2] >= sampled / 2 && sampled > 0)
		throttled = take(&ready, usage[2]) + take(&rest, usage[2]);
	unseen = take(&rest, work - cpu - ready - throttled);
	/*
	 * Work is reported when a frame ends. In the middle of a long frame, only the samples say
	 * which stage the thread is in.
	 */
	if (work <= 0 && sampled > 0) {
		for (struct place *place = thread->places; place < outside; place++) {
			place->work = (cpu + ready + throttled) * place->seen / sampled;
			work += place->work;
		}
	}
	/*
	 * A span is reported only after it has ended, so the waits inside it were recorded as
	 * outside any stage. Move them back.
	 */
	spans = take(&outside->division.parts[PART_INPUT],
		     work - cpu - ready - throttled - unseen - NO_SLACK * graph->length);
	for (struct place *place = thread->places; place <= outside; place++) {
		double all = MAX(work, cpu + ready + throttled), *parts = place->division.parts;
		double share =
			all <= 0 ? 0 : (place == outside ? all - work : MAX(place->work, 0)) / all;

		parts[PART_CPU] = cpu * share;
		parts[PART_CPU_WAIT] += ready * share;
		parts[PART_THROTTLED] = throttled * share;
		parts[PART_BLOCKED] += spans * share;
		parts[sampled >= graph->length / 2 && thread->watched ? PART_BLOCKED :
									PART_UNKNOWN] +=
			unseen * share;
		division_add(&thread->total, &place->division, 1);
	}
}

static struct place *thread_place(struct thread_node *thread, uint32_t stage)
{
	if (!thread->place_count || thread->places[thread->place_count - 1].stage != stage)
		thread->places[thread->place_count++].stage = stage;
	return &thread->places[thread->place_count - 1];
}

/* Fill in @thread from the items that start at @item. Returns the first item of the next thread. */
static const struct activity *thread_load(struct wait_graph *graph, struct thread_node *thread,
					  const struct activity *item, const struct activity *end)
{
	double usage[4] = { 0 };

	thread->id = item->thread;
	thread->has_stages = table_get(&graph->workers, thread->id);
	for (; item < end && item->thread == thread->id; item++) {
		struct place *place = thread_place(thread, item->stage);

		if (item->kind < ACTIVITY_WORK) {
			place_take_wait(graph, thread, place, item);
		} else if (item->kind == ACTIVITY_WORK) {
			place->work += item->amount;
		} else if (item->kind <= ACTIVITY_SAMPLED) {
			usage[item->kind - ACTIVITY_CPU] += item->amount;
			place->seen += item->kind == ACTIVITY_SAMPLED ? item->amount : 0;
			thread->watched |= item->flags & EVENT_WATCHED;
		}
	}
	thread_place(thread, NO_STAGE);
	thread_share_out(graph, thread, usage);
	return item;
}

static double thread_idle(const struct thread_node *thread)
{
	return thread->total.parts[PART_CLOCK] + thread->total.parts[PART_INPUT] - thread->spared;
}

/* A stage that keeps up only because late frames are skipped before it has no slack. */
static void graph_count_shedding(struct wait_graph *graph)
{
	for (size_t i = 0; i < graph->stages->count; i++) {
		const struct node *node = graph->stages->order[i];
		double kept = 1 - graph->shed[node->id], frames = graph->frames[node->id];

		if (node->name->flags & STAGE_SHEDS && frames > 0)
			kept *= frames / (frames + MAX(graph->drops[node->id], 0));
		for (size_t j = 0; j < node->next_count; j++)
			if (graph->frames[node->next[j]->id] <= frames + 1)
				graph->shed[node->next[j]->id] = MIN(1 - kept, MAX_SHED);
	}
	for (struct thread_node *thread = graph->threads; thread < graph->threads + graph->count;
	     thread++)
		for (const struct place *place = thread->places; place->stage != NO_STAGE; place++)
			thread->spared += division_own(&place->division) *
					  graph->shed[place->stage] /
					  (1 - graph->shed[place->stage]);
}

/*
 * A wait for a pool's buffer normally counts as a wait for the stage that gives the buffer back.
 * But if that thread is itself waiting for input, the pool's size holds both up, so blame the pool.
 */
static void thread_blame_pools(const struct wait_graph *graph, struct thread_node *thread)
{
	for (struct wait_edge *edge = thread->edges; edge < thread->edges + thread->edge_count;
	     edge++) {
		struct place *place = thread->places;

		if (edge->reason != WAIT_POOL || edge->part != PART_STAGE ||
		    (edge->to && edge->to->total.parts[PART_INPUT] < NO_SLACK * graph->length))
			continue;
		while (place->stage != edge->stage)
			place++;
		edge->part = PART_POOL;
		place->division.parts[PART_STAGE] -= edge->time;
		place->division.parts[PART_POOL] += edge->time;
		thread->total.parts[PART_STAGE] -= edge->time;
		thread->total.parts[PART_POOL] += edge->time;
	}
}

static bool thread_may_be_saturated(const struct wait_graph *graph,
				    const struct thread_node *thread)
{
	const double *parts = thread->total.parts;

	if (!thread->has_stages || thread_idle(thread) >= NO_SLACK * graph->length)
		return false;
	/* Without its waits, only a thread that never sleeps is known to have no slack. */
	if (!thread->watched)
		return parts[PART_CPU] + parts[PART_CPU_WAIT] + parts[PART_THROTTLED] >=
		       (1 - NO_SLACK) * graph->length;
	return division_own(&thread->total) + parts[PART_STAGE] + thread->spared >=
	       (1 - UNACCOUNTED) * graph->length;
}

static bool thread_inherits_slack(const struct wait_graph *graph, const struct thread_node *thread)
{
	double slack = thread_idle(thread);

	for (size_t i = 0; i < thread->edge_count; i++) {
		const struct wait_edge *edge = &thread->edges[i];

		if (edge->part == PART_STAGE && (!edge->to || !edge->to->saturated))
			slack += edge->time;
	}
	return slack >= NO_SLACK * graph->length;
}

/*
 * Find the threads without slack. One that waits for a thread with slack has slack too, so repeat
 * until nothing changes. Returns their number.
 */
static size_t graph_spread_slack(struct wait_graph *graph)
{
	size_t saturated, before = SIZE_MAX;

	for (size_t i = 0; i < graph->count; i++)
		graph->threads[i].saturated = thread_may_be_saturated(graph, &graph->threads[i]);
	for (;; before = saturated) {
		saturated = 0;
		for (struct thread_node *thread = graph->threads;
		     thread < graph->threads + graph->count; thread++) {
			thread->saturated =
				thread->saturated && !thread_inherits_slack(graph, thread);
			saturated += thread->saturated;
		}
		if (saturated == before)
			return saturated;
	}
}

/*
 * Put @start in the stack, followed by the threads that it waits for, directly or through others.
 * Returns their number.
 */
static size_t graph_reach(struct wait_graph *graph, struct thread_node *start)
{
	size_t count = 1;

	graph->stack[0] = start;
	start->mark = ++graph->marks;
	for (size_t i = 0; i < count; i++) {
		const struct thread_node *thread = graph->stack[i];
		double waited = thread->total.parts[PART_STAGE];

		for (size_t j = 0; waited >= NO_SLACK * graph->length && j < thread->edge_count;
		     j++) {
			const struct wait_edge *edge = &thread->edges[j];

			/* The edges below the mean, as from a stray signal, may be left out. */
			if (edge->part != PART_STAGE || !edge->to || !edge->to->saturated ||
			    edge->to->mark == graph->marks ||
			    edge->time < MIN(waited / (double)(thread->edge_count + 1),
					     NO_SLACK * graph->length))
				continue;
			edge->to->mark = graph->marks;
			graph->stack[count++] = edge->to;
		}
	}
	return count;
}

/*
 * A thread is in a knot if each thread that it reaches through its waits reaches it too. That is so
 * exactly when all of them reach the same number of threads.
 */
static void graph_find_knots(struct wait_graph *graph)
{
	struct thread_node *end = graph->threads + graph->count;

	for (struct thread_node *thread = graph->threads; thread < end; thread++)
		thread->reach = thread->saturated ? graph_reach(graph, thread) : 0;
	for (struct thread_node *thread = graph->threads; thread < end; thread++) {
		size_t count = thread->saturated && !thread->knot ? graph_reach(graph, thread) : 0;
		bool closed = true;
		double own = 0;

		for (size_t i = 0; i < count; i++) {
			closed &= graph->stack[i]->reach == count;
			own += division_own(&graph->stack[i]->total) + graph->stack[i]->spared;
		}
		/* Threads that only wait for one another are stalled, and not busy. */
		for (size_t i = 0; closed && own >= BUSY_ENOUGH * graph->length && i < count; i++)
			graph->stack[i]->knot = thread;
	}
}

static void graph_fill(struct wait_graph *graph, const struct activity *item,
		       const struct activity *end)
{
	struct wait_edge *edges = graph->edges;
	struct place *places = graph->places;

	memset(graph->frames, 0, 3 * graph->stages->count * sizeof(*graph->frames));
	for (; item < end && !item->thread; item++)
		if (item->kind == ACTIVITY_FRAMES || item->kind == ACTIVITY_DROPS)
			(item->kind == ACTIVITY_FRAMES ? graph->frames :
							 graph->drops)[item->stage] = item->amount;
	while (item < end) {
		struct thread_node *thread = &graph->threads[graph->count++];

		thread->places = places;
		thread->edges = edges;
		item = thread_load(graph, thread, item, end);
		places += thread->place_count;
		edges += thread->edge_count;
	}
	for (struct wait_edge *edge = graph->edges; edge < edges; edge++)
		edge->to = wait_graph_thread(graph, edge->waker);
}

int wait_graph_load(struct wait_graph *graph, const struct slice *slice)
{
	size_t count = 0, threads = 1, places = 1;
	struct activity *items = slice_items(slice, &count);

	for (size_t i = 1; i < count; i++) {
		threads += items[i].thread != items[i - 1].thread;
		places += items[i].thread != items[i - 1].thread ||
			  items[i].stage != items[i - 1].stage;
	}
	graph_unload(graph);
	graph->slice = slice;
	graph->length = (double)(slice->to - slice->from);
	graph->threads = calloc(threads, sizeof(*graph->threads));
	graph->stack = calloc(threads, sizeof(*graph->stack));
	graph->places = calloc(places + threads, sizeof(*graph->places));
	graph->edges = calloc(count + 1, sizeof(*graph->edges));
	if (!items || !graph->threads || !graph->stack || !graph->places || !graph->edges) {
		free(items);
		return -ENOMEM;
	}
	graph_fill(graph, items, items + count);
	free(items);
	graph_count_shedding(graph);
	for (size_t i = 0; i < graph->count; i++)
		thread_blame_pools(graph, &graph->threads[i]);
	if (!slice->has_gap && graph_spread_slack(graph) <= MAX_SATURATED)
		graph_find_knots(graph);
	return 0;
}

const struct place *thread_busiest_place(const struct thread_node *thread)
{
	const struct place *busiest = NULL;

	for (const struct place *place = thread->places; place->stage != NO_STAGE; place++)
		if (!busiest || division_own(&place->division) > division_own(&busiest->division))
			busiest = place;
	return busiest;
}

const struct wait_edge *thread_longest_edge(const struct thread_node *thread)
{
	const struct wait_edge *longest = NULL;

	for (const struct wait_edge *edge = thread->edges;
	     edge < thread->edges + thread->edge_count; edge++)
		if (edge->part == PART_STAGE && edge->to &&
		    (!longest || edge->time > longest->time))
			longest = edge;
	return longest;
}

/* Whether @stream is a mixer's output. That is named after the mixer, and is no camera to blame. */
static bool stream_is_mix(const struct graph *graph, const struct node *node, const char *stream)
{
	for (const struct node *mixer = graph->nodes; mixer < graph->nodes + graph->count; mixer++)
		if (mixer->is_fed && mixer->stage->stream_rows.count > 1 &&
		    !strcmp(mixer->name->module ?: "", stream) &&
		    !strcmp(mixer->name->pipeline, node->name->pipeline))
			return true;
	return false;
}

const char *stream_to_blame(const struct profile *profile, const struct graph *graph,
			    const struct node *node, const struct stream_row *stream_row)
{
	size_t position = 0, streams = 0;

	if (!stream_row && node->stage->stream_rows.count == 1)
		stream_row = table_next(&node->stage->stream_rows, &position);
	for (const struct node *other = graph->nodes; other < graph->nodes + graph->count; other++)
		if (node_is_source(other) && !strcmp(other->name->pipeline, node->name->pipeline))
			streams += other->stage->stream_rows.count;
	if (!stream_row || streams < 2 || !*profile->names->streams[stream_row->stream] ||
	    stream_is_mix(graph, node, profile->names->streams[stream_row->stream]))
		return NULL;
	return profile->names->streams[stream_row->stream];
}
