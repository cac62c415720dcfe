// SPDX-License-Identifier: MIT
#include "lineage/links.h"

#include <errno.h>
#include <stdlib.h>

#include "lineage/frame_search.h"
#include "lineage/settling_queue.h"
#include "lineage/predecessor.h"

/* Bounds each search among the links of one hash or one hop. */
#define MAX_STEPS 1024

static struct links *links_new(uint32_t history_length)
{
	struct links *links = calloc(1, sizeof(*links));

	if (!links)
		return NULL;
	links->length = history_length / 2;
	links->ring = calloc(links->length, sizeof(*links->ring));
	links->chains = calloc(links->length, sizeof(*links->chains));
	links->of_hops = calloc(history_length, sizeof(*links->of_hops));
	if (links->ring && links->chains && links->of_hops)
		return links;
	links_free(links);
	return NULL;
}

void links_free(struct links *links)
{
	if (!links)
		return;
	free(links->ring);
	free(links->chains);
	free(links->of_hops);
	free(links);
}

/*
 * Parents and children have half of the chains each. A child leaves its chain once it is bound, so
 * most hops find theirs empty, and need not step over parents that have left the cache.
 */
static uint32_t *chain_of(const struct links *links, uint32_t hash, bool is_child)
{
	uint32_t half = links->length / 2;

	return &links->chains[is_child * half + (hash & (half - 1))];
}

static uint32_t *chain_of_parents(const struct links *links, const struct link *link)
{
	uint32_t thread = link->kind == LINK_STATED ? link->thread : 0;

	return chain_of(links, frame_hash(~thread, link->token), false);
}

static uint32_t *chain_of_children(const struct links *links, uint32_t stream, int64_t key)
{
	return chain_of(links, frame_hash(stream, key), true);
}

static void link_add(struct links *links, struct link link)
{
	uint32_t *chain = link.is_child ? chain_of_children(links, link.stream, link.key) :
					  chain_of_parents(links, &link);

	if (!++links->newest)
		links->newest++;
	link.chain = *chain;
	links->ring[links->newest & (links->length - 1)] = link;
	*chain = links->newest;
}

static bool ends_match(const struct link *parent, const struct link *child)
{
	if (parent->is_child || parent->token != child->token)
		return false;
	if (parent->kind == LINK_GLOBAL && child->kind == LINK_GLOBAL)
		return true;
	return parent->origin == child->origin &&
	       (parent->kind == child->kind || MAX(parent->kind, child->kind) == LINK_GLOBAL) &&
	       (child->kind != LINK_STATED || parent->thread == child->thread);
}

/* The newest parent's end that matches @child, from the end @number back; or zero. */
static uint32_t parent_search(const struct links *links, const struct link *child, uint32_t number)
{
	const struct link *parent;

	for (int steps = 0; steps < MAX_STEPS && (parent = link_at(links, number)); steps++) {
		if (ends_match(parent, child))
			return number;
		number = parent->chain;
	}
	return 0;
}

/* All the frames of a batch are named directly before their job. */
static void job_add(struct links *links, struct link job)
{
	uint32_t last = links->newest;
	const struct link *frame;

	for (uint32_t i = 0; i < MAX_STEPS && (frame = link_at(links, last - i)); i++) {
		if (frame->kind != LINK_JOB || !ends_match(frame, &job))
			break;
		job.other_end = last - i;
		link_add(links, job);
	}
}

/*
 * Start watching a stream when it, or one of its sites, gets its first child. That child's hops may
 * have ended before the link came, so they are queued to settle now.
 */
static void child_watch(struct lineage *lineage, const struct link *link)
{
	const struct history *history = &lineage->history;
	struct stream_lineage *stream = &lineage->streams[link->stream];
	bool *known = link->site ? &link->site->receives : &stream->has_parents;
	struct hop *newest, *hop;
	struct frame_search search;

	if (*known)
		return;
	*known = true;
	stream->is_received |= link->site != NULL;
	for (struct site *site = stream->sites; site; site = site->next_of_stream)
		site->is_watched = true;
	for_each_frame(&search, newest, history, stream->shards, link->stream, link->key)
		for_each_hop(history, hop, newest)
			if (hop->end != HOP_OPEN)
				settle_later(lineage, hop);
}

static enum link_kind kind_of(const struct event *event)
{
	if (event->kind == EVENT_PARENT || event->kind == EVENT_CHILD)
		return LINK_STATED;
	if (event->kind == EVENT_LINK_FROM || event->kind == EVENT_LINK_TO)
		return LINK_JOB;
	return event->flags & EVENT_GLOBAL ? LINK_GLOBAL : LINK_TOKEN;
}

int links_take(struct lineage *lineage, const struct event *event)
{
	struct link link = { .time = event->time,
			     .key = event->key,
			     .token = kind_of(event) == LINK_JOB ? event->time : event->token,
			     .stream = event->stream,
			     .thread = event->thread,
			     .opening = event->opening,
			     .origin = event->origin,
			     .kind = kind_of(event),
			     .is_child = event->kind == EVENT_RECEIVE ||
					 event->kind == EVENT_CHILD ||
					 event->kind == EVENT_LINK_TO };
	struct links *links = lineage->links ?: links_new(lineage->history.length);
	int err = link.kind == LINK_STATED ? 0 : site_find(lineage, event, &link.site);

	lineage->links = links;
	if (err || !links)
		return err ?: -ENOMEM;
	if (link.site) {
		link.origin = link.site->vertex->origin;
		link.site->sends |= event->kind == EVENT_SEND;
	}
	if (!link.is_child) {
		link_add(links, link);
		return 0;
	}
	child_watch(lineage, &link);
	if (link.kind == LINK_JOB) {
		job_add(links, link);
		return 0;
	}
	link.other_end = parent_search(links, &link, *chain_of_parents(links, &link));
	links->stated += link.kind == LINK_STATED && window_holds(lineage->window, link.time);
	if (link.other_end || link.kind == LINK_GLOBAL)
		link_add(links, link);
	return 0;
}

/*
 * Find a send that is stamped later than its @receive, as happens when the sender's board has a
 * clock that is ahead. Sends of the receiver's own pipeline are skipped: a pipeline that forwards a
 * packet unchanged also sends the token later, but is not its own parent.
 */
static uint32_t later_send(const struct links *links, const struct link *receive)
{
	uint32_t number = *chain_of_parents(links, receive), earliest = 0;

	for (int steps = 0; steps < HOP_MAX_STEPS; steps++) {
		const struct link *send;

		number = parent_search(links, receive, number);
		send = link_at(links, number);
		if (!send)
			break;
		if (send->site && receive->site &&
		    send->site->vertex->pipeline != receive->site->vertex->pipeline)
			earliest = number;
		number = send->chain;
	}
	return earliest;
}

static uint64_t end_shards(const struct lineage *lineage, const struct link *end)
{
	return end->site ? 1ULL << end->site->shard : lineage->streams[end->stream].shards;
}

static bool end_may_name(const struct link *end, const struct hop *newest)
{
	const struct vertex *vertex = newest->site->vertex;

	return end->site ? vertex->pipeline == end->site->vertex->pipeline :
			   vertex->origin == end->origin;
}

/*
 * The hop that the frame of @newest was in at @time. That is its hop in the stage that @end names,
 * or else the hop where it was last seen.
 */
static struct hop *frame_place(const struct history *history, struct hop *newest,
			       const struct link *end, int64_t time)
{
	struct hop *hop, *latest = NULL, *named = NULL;
	int64_t latest_time = INT64_MIN;

	for_each_hop(history, hop, newest) {
		int64_t seen = hop->end <= time ? hop->end : hop->begin;

		if (end->site && hop->site == end->site && (!named || named->begin > time))
			named = hop;
		if (hop->begin > time)
			continue;
		/* The stage that the thread is at work in is the one that makes the child. */
		if (hop->end > time && hop->thread == end->thread && !hop->site->vertex->is_queue)
			seen = INT64_MAX;
		if (seen > latest_time) {
			latest_time = seen;
			latest = hop;
		}
	}
	return latest && named ? named : latest;
}

/* Of several frames with the parent's key, the latest that had begun by @time. */
static struct hop *parent_find(const struct lineage *lineage, const struct link *end, int64_t time)
{
	const struct history *history = &lineage->history;
	struct hop *newest, *foreign = NULL, *not_begun = NULL;
	struct frame_search search;

	for_each_frame(&search, newest, history, end_shards(lineage, end), end->stream, end->key) {
		struct hop *place;

		if (!end_may_name(end, newest))
			continue;
		place = frame_place(history, newest, end, time);
		if (place && place->shape.opening == end->opening)
			return place;
		foreign = foreign ?: place;
		if (!place)
			not_begun = hop_at(history, newest->root);
	}
	return foreign ?: not_begun;
}

/*
 * The site at which a child starts. A stage that makes a new frame, as a mixer does, has no hop of
 * that frame. The frame's @first hop is then in the stage after the one that the link has @named.
 */
static const struct site *site_entered(const struct lineage *lineage, const struct site *named,
				       const struct hop *first)
{
	if (named && first &&
	    (!named->hops || edge_is_declared(&lineage->graph, named->vertex, first->site->vertex)))
		return first->site;
	return named;
}

/*
 * The child's hop that a link leads to: the first hop that has not ended when the link is made. But
 * a program may also report the link just after that hop. So a hop that has ended is chosen if it
 * is nearer in time, or if there is no other.
 */
static struct hop *child_find(const struct lineage *lineage, const struct link *end)
{
	const struct history *history = &lineage->history;
	struct hop *newest, *hop, *ahead = NULL, *behind = NULL;
	struct frame_search search;
	const struct link *other;

	for_each_frame(&search, newest, history, end_shards(lineage, end), end->stream, end->key) {
		const struct site *site;

		if (!end_may_name(end, newest))
			continue;
		site = site_entered(lineage, end->site, hop_at(history, newest->root));
		for_each_hop(history, hop, newest) {
			if (site && hop->site != site)
				continue;
			if (hop->end >= end->time && (!ahead || hop->begin <= ahead->begin))
				ahead = hop;
			if (hop->end < end->time && (!behind || hop->end > behind->end))
				behind = hop;
		}
		if (behind)
			break;
	}
	if (behind && end->kind == LINK_STATED)
		behind = hop_at(history, behind->root);
	/*
	 * If the hop that has ended got its parents before its end, this link is for the next frame
	 * with the same key.
	 */
	other = behind ? hop_parents(lineage, behind) : NULL;
	if (!behind || (other && other->time <= behind->end))
		return ahead;
	if (end->kind == LINK_STATED)
		return ahead ?: behind;
	if (end->kind == LINK_JOB || (ahead && ahead->begin - end->time < end->time - behind->end))
		return ahead;
	return behind;
}

static struct hop_links *hop_links(struct lineage *lineage, struct hop *hop)
{
	struct hop_links *of_hop = &lineage->links->of_hops[hop - lineage->history.hops];

	if (!hop_is(hop, HOP_LINKED))
		*of_hop = (struct hop_links){ 0 };
	hop->shape.flags |= HOP_LINKED;
	return of_hop;
}

/*
 * If the stage that submitted a job or made a crop ends only after the job or crop has, the stage
 * waited for it. Mark the child's hops as called by @parent then, and return true.
 */
static bool try_call(struct lineage *lineage, struct hop *parent, struct hop *child)
{
	const struct history *history = &lineage->history;
	struct hop *newest = frame_newest(history, child), *hop;

	if (parent->site->vertex->is_queue)
		return false;
	for_each_hop(history, hop, newest)
		if (hop->end == HOP_OPEN || hop->end > parent->end || hop->end < parent->begin)
			return false;
	for_each_hop(history, hop, newest)
		hop_call(lineage, hop, parent);
	return true;
}

static void link_join(struct lineage *lineage, uint32_t number, struct hop *parent,
		      struct hop *child)
{
	struct link *link = link_at(lineage->links, number), *sibling;
	struct vertex *from = parent->site->vertex, *to = child->site->vertex;
	struct edge *edge = from == to ? NULL : edge_infer(&lineage->graph, from, to);
	bool counted = false;

	link->parent = hop_number(&lineage->history, parent);
	link->child = hop_number(&lineage->history, child);
	link->is_call = link->kind >= LINK_JOB && try_call(lineage, parent, child);
	if (edge)
		edge->frames++;
	if (!child->from && !hop_parents(lineage, child))
		child->site->unfed--;
	for_each_child(lineage, sibling, parent)
		if ((counted = !sibling->is_call))
			break;
	parent->site->linked += !link->is_call && !counted;
	link->next_parent = hop_links(lineage, child)->parents;
	link->next_child = hop_links(lineage, parent)->children;
	hop_links(lineage, child)->parents = hop_links(lineage, parent)->children = number;
}

/*
 * Whether the frame of @other is a child of @hop. A link from @other back to @hop then says only
 * that a batch has returned, and binding it would make a cycle.
 */
static bool waits_for(const struct lineage *lineage, const struct hop *hop, const struct hop *other)
{
	const struct link *link;

	for_each_child(lineage, link, hop) {
		const struct hop *child = hop_at(&lineage->history, link->child);

		if (child && child->root == other->root)
			return true;
	}
	return false;
}

/*
 * Bind the link @number to @child. Returns false if the link is to be tried again later, because it
 * leads to another hop of the frame or needs more evidence.
 */
static bool link_bind(struct lineage *lineage, uint32_t number, struct hop *child)
{
	struct links *links = lineage->links;
	const struct link *link = link_at(links, number), *end;
	struct hop *parent;

	if (!child || child_find(lineage, link) != child)
		return false;
	end = link_at(links, link->other_end ?: later_send(links, link));
	/* With a clock that is off, the send may still come. */
	if (!end)
		return link->other_end;
	/*
	 * If the link was reported after its child's hop, the parent may have moved on by then. So
	 * look for where the parent was when the child began.
	 */
	parent = parent_find(lineage, end,
			     link->kind == LINK_STATED && child->end < end->time ? child->begin :
										   end->time);
	if (!parent || parent->root == child->root)
		return true;
	if (parent->begin > child->end && link->kind != LINK_GLOBAL)
		return false;
	if (!waits_for(lineage, child, parent))
		link_join(lineage, number, parent, child);
	links->joined += link->kind == LINK_STATED && window_holds(lineage->window, link->time);
	return true;
}

static void parents_bind(struct lineage *lineage, struct hop *hop)
{
	struct links *links = lineage->links;
	uint32_t *at = chain_of_children(links, hop->site->stream, hop->key);
	uint32_t *due[MAX_STEPS];
	struct link *link;
	size_t count = 0;

	/* A link that was made after this hop may be for one that has yet to begin. */
	for (int steps = 0; steps < MAX_STEPS && (link = link_at(links, *at));
	     steps++, at = &link->chain)
		if (link->is_child && link->key == hop->key && link->stream == hop->site->stream &&
		    (link->time <= hop->end || !hop_parents(lineage, hop)) &&
		    (!link->site || link->site == hop->site || !hop->earlier))
			due[count++] = at;
	/*
	 * Bind the oldest first. Removing a link from the chain then leaves the remaining pointers
	 * in @due valid.
	 */
	while (count--)
		if (link_bind(lineage, *due[count], hop))
			*due[count] = link_at(links, *due[count])->chain;
}

/* The last hop of a child that was over by the time that @hop began, if @hop can come from it. */
static struct hop *child_last(const struct lineage *lineage, const struct link *link,
			      const struct hop *hop)
{
	const struct history *history = &lineage->history;
	struct hop *child = hop_at(history, link->child), *other, *last = NULL;

	if (!child || link->is_call || link->kind < LINK_JOB)
		return NULL;
	for_each_hop(history, other, frame_newest(history, child)) {
		if (other->end > hop->begin || hop_is(other, HOP_FAILED | HOP_CALLED) ||
		    (last && other->end <= last->end))
			continue;
		if (!hop->site->vertex->declared_inputs ||
		    edge_is_declared(&lineage->graph, other->site->vertex, hop->site->vertex))
			last = other;
	}
	return last;
}

/*
 * After a batch, or after its crops, a frame goes on under its own key, and no link leads back to
 * it. Let @hop come from the child's hop that ended last, so that the route passes through the
 * batch.
 */
static void hop_rejoin(struct lineage *lineage, struct hop *hop)
{
	struct hop *from = hop_at(&lineage->history, hop->from), *latest = from;
	const struct link *link;
	int steps = 0;

	if (!from || !hop_is(from, HOP_LINKED) || hop_is(hop, HOP_REJOINED))
		return;
	hop->shape.flags |= HOP_REJOINED;
	for_each_child(lineage, link, from) {
		struct hop *last = child_last(lineage, link, hop);

		if (last && last->end > latest->end)
			latest = last;
		if (++steps == MAX_STEPS)
			break;
	}
	if (latest != from)
		hop_follow(lineage, hop, latest);
}

void links_bind(struct lineage *lineage, struct hop *hop)
{
	if (site_may_have_parents(lineage, hop->site))
		parents_bind(lineage, hop);
	hop_rejoin(lineage, hop);
}
