// SPDX-License-Identifier: MIT
#include "lineage/history.h"

#include <errno.h>
#include <sys/mman.h>

#include "lineage/frame_search.h"
#include "lineage/settling_queue.h"
#include "lineage/predecessor.h"

#define HUGE_PAGE (2U << 20)
/* How many frames of a hash chain are prefetched. Few chains are longer. */
#define FETCHED_FRAMES 3

/* Pages take memory only once they are used, so a short trace costs little. */
int history_init(struct history *history, uint32_t length)
{
	size_t size =
		length * (sizeof(struct hop) + sizeof(uint32_t)) + sizeof(uint32_t[HISTORY_CHAINS]);
	char *start;

	if (!length)
		return 0;
	start = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (start == MAP_FAILED)
		return -ENOMEM;
	history->memory = start;
	history->size = size + HUGE_PAGE;
	start += -(uintptr_t)start % HUGE_PAGE;
	/* A file is read so fast that faults and TLB misses would take a tenth of the time. */
	if (length == HISTORY_WHOLE)
		madvise(start, size, MADV_HUGEPAGE);
	history->chains = (uint32_t *)start;
	history->unsettled = history->chains + HISTORY_CHAINS;
	history->hops = (struct hop *)(history->unsettled + length);
	history->length = length;
	history->mask = length - 1;
	return 0;
}

void history_release(struct history *history)
{
	if (history->memory)
		munmap(history->memory, history->size);
	table_release(&history->timed_overall);
}

void history_fetch(const struct lineage *lineage, const struct event *events, size_t count)
{
	const struct history *history = &lineage->history;
	const struct event *starts[HISTORY_FETCH_SIZE];
	uint32_t numbers[HISTORY_FETCH_SIZE];
	size_t found = 0, searched = 0;

	if (!history->sources)
		return;
	/*
	 * These loops have no branch on the data, since a mispredicted branch costs as much as a
	 * cache miss.
	 */
	for (const struct event *event = events; event < events + count; event++) {
		starts[found] = event;
		found += history->sources >> event->stage % 64 &
			 (event->kind == EVENT_BEGIN || event->kind == EVENT_SPAN);
	}
	for (size_t i = 0; i < found; i++) {
		const struct event *event = starts[i];
		uint8_t shard = lineage->graph.vertices[event->stage]->shard;

		numbers[searched] = *history_chain(history, shard, event->stream, event->key);
		searched += event->key <= lineage->streams[event->stream].highest_key;
	}
	for (int step = 0; step < FETCHED_FRAMES; step++) {
		found = searched;
		searched = 0;
		for (size_t i = 0; i < found; i++) {
			uint32_t number = numbers[i];

			__builtin_prefetch(hop_slot(history, number));
			numbers[searched] = number;
			searched += history->newest - number < history->length;
		}
		for (size_t i = 0; i < searched; i++)
			numbers[i] = hop_slot(history, numbers[i])->chain;
	}
}

static bool frame_has_been_in(const struct history *history, const struct hop *newest,
			      const struct site *site)
{
	const struct hop *hop = hop_at(history, newest->root);

	if (hop && hop->site == site)
		return true;
	for_each_hop(history, hop, newest)
		if (hop->site == site)
			return true;
	return false;
}

static bool frame_has_opening(const struct history *history, const struct hop *newest,
			      uint16_t opening)
{
	const struct hop *root = hop_at(history, newest->root);

	return newest->shape.opening == opening || (root && root->shape.opening == opening);
}

static bool are_tracked(const struct site *one, const struct site *other)
{
	return one->vertex->flags & other->vertex->flags & STAGE_TRACKED;
}

/* A frame that a visit may belong to. */
struct candidate {
	uint32_t *link; /* in the chain, to its newest hop */
	struct hop *newest; /* or NULL if there is none */
	bool again; /* it has been in this stage before */
};

/*
 * Find the frame that has the stream and key of @event. It may be of another opening of the stream,
 * for two reasons. Each process has its own opening, and frames pass from one process to the next.
 * A camera that reconnects also has a new opening, but its frames are new. So a frame of another
 * opening is accepted only if it has not been in this stage yet.
 */
static struct candidate candidate_find(const struct history *history, const struct site *site,
				       const struct event *event)
{
	uint32_t *link = history_chain(history, site->shard, site->stream, event->key);
	struct candidate foreign = { 0 };
	struct hop *hop;

	for (int steps = 0; steps < HOP_MAX_STEPS && (hop = hop_at(history, *link));
	     steps++, link = &hop->chain) {
		bool again;

		if (hop->key != event->key || hop->site->stream != site->stream ||
		    hop->site->vertex->pipeline != site->vertex->pipeline)
			continue;
		again = frame_has_been_in(history, hop, site);
		if (frame_has_opening(history, hop, event->opening))
			return again && foreign.newest ? foreign :
							 (struct candidate){ link, hop, again };
		if (!foreign.newest && !again && !are_tracked(hop->site, site))
			foreign = (struct candidate){ link, hop, false };
	}
	return foreign;
}

static bool is_declared_source(const struct vertex *vertex)
{
	return vertex->declared_outputs && !vertex->declared_inputs;
}

/*
 * Whether the key now belongs to a new frame and not to @candidate. Keys repeat after a seek or a
 * loop, and when they are buffer indices.
 */
static bool starts_anew(const struct lineage *lineage, const struct candidate *candidate,
			const struct site *site)
{
	const struct hop *root = hop_at(&lineage->history, candidate->newest->root);
	const struct vertex *vertex = site->vertex;

	if (!root)
		return candidate->again;
	if (root->site == site)
		return true;
	/* The begin of its first stage may be among the events that were lost. */
	if (candidate->again &&
	    candidate->newest->begin <= lineage->gap_until[vertex->origin][vertex->domain])
		return true;
	/* The recording began while that frame was on its way, and missed its source. */
	if (is_declared_source(vertex) && root->site->vertex->declared_inputs)
		return true;
	if (!(vertex->flags & STAGE_REUSED_KEYS))
		return false;
	if (hop_is(candidate->newest, HOP_FINISHED) || is_declared_source(vertex))
		return true;
	/*
	 * A reused buffer passes through the same stages again and again. Unless an overall stage
	 * shows where a frame ends, a new frame is taken to start at the stage that was seen first
	 * in the trace.
	 */
	return !vertex->declared_inputs && vertex->rank < root->site->vertex->rank &&
	       !table_get(&lineage->history.timed_overall, vertex->pipeline);
}

/*
 * Whether the frame of @newest is probably still on its way through the pipeline. If a new frame
 * then starts with the same key, the later visits of the two cannot be told apart.
 */
static bool is_under_way(const struct hop *newest)
{
	const struct site *site = newest->site;

	if (hop_is(newest, HOP_FAILED | HOP_FINISHED) || site->vertex->flags & STAGE_REUSED_KEYS)
		return false;
	return newest->end == HOP_OPEN ||
	       (!(site->vertex->flags & STAGE_TRACKED) &&
		!hop_is(newest, HOP_CALLED | HOP_LINKED) && site->continued * 2 > site->hops);
}

static void hop_start(struct hop *hop, const struct candidate *candidate)
{
	const struct hop *before = candidate->newest;

	hop->shape.depth = 1;
	hop->site->is_watched |= !hop->site->starts;
	hop->site->starts = true;
	if (before && before->shape.opening == hop->shape.opening && is_under_way(before))
		hop->shape.flags |= HOP_DOUBTFUL;
}

static void hop_continue(const struct history *history, struct hop *hop,
			 const struct candidate *candidate)
{
	const struct hop *before = candidate->newest;

	hop->root = before->root;
	hop->earlier = hop_number(history, before);
	hop->shape.depth = MIN(before->shape.depth + 1, UINT8_MAX);
	hop->shape.flags |= before->shape.flags & HOP_INHERITED;
	if (candidate->again) {
		hop->shape.flags |= HOP_AGAIN | HOP_REPEATING;
		hop->site->repeats = true;
	}
	*candidate->link = before->chain;
}

/*
 * Remember how this frame reached the site, so that the next frame that comes the same way can take
 * the fast path in history_enter().
 */
static void site_learn(struct lineage *lineage, const struct hop *hop, const struct hop *from,
		       union hop_shape before)
{
	struct site *site = hop->site;
	bool overlaps = from->end == HOP_OPEN;
	/*
	 * A frame that has branched may have several hops to come from. The fast path is then right
	 * only if there is no choice: the stage has a single declared input, or none of the frame's
	 * earlier hops has ended.
	 */
	bool forced = overlaps ? !hop->shape.follows_end && !site->vertex->declared_inputs :
				 hop_is(hop, HOP_DECLARED) && site->vertex->declared_inputs == 1;
	struct edge *edge;

	if (hop->from != hop->earlier || before.successors || hop->shape.depth == UINT8_MAX ||
	    hop_is(hop, ~(HOP_BRANCHED | HOP_DECLARED | HOP_SUCCESSOR)) ||
	    (hop_is(hop, HOP_BRANCHED) && !forced))
		return;
	edge = edge_find(&lineage->graph, from->site->vertex, site->vertex);
	if (!edge)
		return;
	site->usual.from = from->site;
	site->usual.edge = edge;
	site->usual.overlaps = overlaps;
	site->usual.from_queue = from->site->vertex->is_queue;
	site->usual.before = before;
	site->usual.after = hop->shape;
}

int64_t history_enter_slowly(struct lineage *lineage, struct site *site, const struct event *event,
			     int64_t begin)
{
	struct history *history = &lineage->history;
	struct stream_lineage *stream = &lineage->streams[site->stream];
	uint32_t *chain = history_chain(history, site->shard, site->stream, event->key);
	struct hop fresh = { .begin = begin,
			     .end = HOP_OPEN,
			     .key = event->key,
			     .shape.opening = event->opening,
			     .thread = event->thread,
			     .site = site };
	bool may_be_known = event->key <= stream->highest_key;
	struct candidate candidate = { 0 };
	union hop_shape before = { 0 };
	struct hop *hop, *from;
	uint32_t older;

	if (!site->vertex->rank)
		site->vertex->rank = ++lineage->graph.ranked;
	if (may_be_known)
		candidate = candidate_find(history, site, event);
	else
		stream->highest_key = event->key;
	if (!candidate.newest || starts_anew(lineage, &candidate, site)) {
		hop_start(&fresh, &candidate);
		history->sources |= (uint64_t)may_be_known << site->stage % 64;
		/*
		 * A carried frame's earlier stages are in an earlier slice, so its route is
		 * incomplete.
		 */
		fresh.shape.flags |= event->flags & EVENT_CARRIED ? HOP_DOUBTFUL : 0;
	} else {
		before = candidate.newest->shape;
		hop_continue(history, &fresh, &candidate);
	}
	older = *chain;
	hop = history_add(history, chain);
	*hop = fresh;
	hop->chain = older;
	site->hops++;
	site->unfed++;
	if (!hop->earlier) {
		hop->root = history->newest;
		return INT64_MAX;
	}
	from = predecessor_begin(lineage, hop);
	if (!from)
		return INT64_MAX;
	site_learn(lineage, hop, from, before);
	return hop_ready(from, from->site->vertex->is_queue);
}

void history_leave_slowly(struct lineage *lineage, struct hop *hop, const struct event *event,
			  bool timed)
{
	if (event->flags & EVENT_REPEATED)
		hop->shape.flags |= HOP_COPY;
	/* In such a stage, EVENT_UNTIMED is only about the work. The hop's times still hold. */
	timed |= event->flags & EVENT_UNTIMED && hop->site->vertex->flags & STAGE_NET_LATENCY &&
		 hop->from;
	if (!timed)
		hop->shape.flags |= HOP_UNTIMED;
	/* A source that waits for the outside has no latency: its frames start as they leave it. */
	if (!timed && !hop->from && event->flags & EVENT_UNTIMED)
		hop->begin = hop->end;
	else if (!timed)
		hop->shape.flags |= HOP_DOUBTFUL;
	if (hop_is(hop, HOP_OVERLAPPED))
		predecessor_end(lineage, hop, event->thread);
	if (hop->site->is_watched)
		settle_later(lineage, hop);
}

void history_fail(struct lineage *lineage, uint32_t number, int64_t time)
{
	struct hop *hop = hop_at(&lineage->history, number);

	if (!hop)
		return;
	hop->end = MAX(time, hop->begin);
	hop->shape.flags |= HOP_FAILED;
	/* A failed hop is still settled, since its links show edges of the graph. */
	if (site_may_have_parents(lineage, hop->site))
		settle_later(lineage, hop);
}

struct hop *history_find(const struct lineage *lineage, const struct vertex *overall,
			 const struct visit *visit)
{
	const struct history *history = &lineage->history;
	struct hop *newest, *foreign = NULL;
	struct frame_search search;

	for_each_frame(&search, newest, history, 1ULL << overall->shard, visit->stream,
		       visit->key) {
		const struct hop *root = hop_at(history, newest->root);

		if (newest->site->vertex->pipeline != overall->pipeline ||
		    (root && root->begin > visit->end))
			continue;
		if (frame_has_opening(history, newest, visit->opening))
			return newest;
		foreign = foreign ?: newest;
	}
	return foreign;
}

void history_finish(struct lineage *lineage, const struct vertex *overall,
		    const struct visit *visit)
{
	struct table *timed_overall = &lineage->history.timed_overall;
	struct hop *newest;

	if (overall->flags & (STAGE_LOAD | STAGE_NESTED))
		return;
	newest = history_find(lineage, overall, visit);
	if (!newest)
		return;
	newest->shape.flags |= HOP_FINISHED;
	if (!table_get(timed_overall, overall->pipeline) &&
	    table_put(timed_overall, overall->pipeline, lineage))
		lineage->status = -ENOMEM;
}
