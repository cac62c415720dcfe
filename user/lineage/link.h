/* SPDX-License-Identifier: MIT */
/*
 * A link says that a child frame was made from a parent frame, as a crop is from a picture. It is
 * first stored with the streams and keys that its events give. When the child's hop has settled,
 * the link is bound to the parent's hop and the child's.
 */
#ifndef LINEAGE_LINK_H
#define LINEAGE_LINK_H

#include "lineage/hop.h"

enum link_kind {
	LINK_TOKEN, /* EVENT_SEND and EVENT_RECEIVE */
	LINK_GLOBAL, /* likewise, and the two ends may be on different clocks */
	LINK_JOB, /* EVENT_LINK_FROM and EVENT_LINK_TO */
	LINK_STATED, /* EVENT_PARENT and EVENT_CHILD, from stagetrace_link() */
};

/*
 * One end of a link: the parent's or the child's. The members from @is_call on are used only in the
 * child's end. Like hops, the ends are referred to by number.
 */
struct link {
	int64_t time, key, token;
	struct site *site; /* NULL for LINK_STATED */
	uint32_t stream, thread;
	uint32_t chain; /* the next older with the same hash: of the token, or of a child's frame */
	uint16_t opening;
	uint8_t origin;
	uint8_t kind;
	bool is_child;
	bool is_call; /* the child's hops lie within the parent's */
	uint32_t other_end;
	/* Once it is bound: the hops, and the next link with the same child or the same parent. */
	uint32_t parent, child;
	uint32_t next_parent, next_child;
};

/* The heads of a hop's two lists of links. Valid only if the hop is HOP_LINKED. */
struct hop_links {
	uint32_t parents, children;
};

struct links {
	struct link *ring;
	uint32_t *chains;
	uint32_t length, newest;
	struct hop_links *of_hops; /* indexed like the history's ring */
	/* The links of LINK_STATED in the window, and those of them that joined two frames. */
	uint64_t stated, joined;
};

/* NULL if @number is zero, or if the link has been overwritten. */
static inline struct link *link_at(const struct links *links, uint32_t number)
{
	return number && links->newest - number < links->length ?
		       &links->ring[number & (links->length - 1)] :
		       NULL;
}

/* The first link to a parent of @hop, or NULL. */
static inline struct link *hop_parents(const struct lineage *lineage, const struct hop *hop)
{
	const struct links *links = lineage->links;

	return links && hop_is(hop, HOP_LINKED) ?
		       link_at(links, links->of_hops[hop - lineage->history.hops].parents) :
		       NULL;
}

static inline struct link *hop_children(const struct lineage *lineage, const struct hop *hop)
{
	const struct links *links = lineage->links;

	return links && hop_is(hop, HOP_LINKED) ?
		       link_at(links, links->of_hops[hop - lineage->history.hops].children) :
		       NULL;
}

#define for_each_parent(lineage, link, hop)              \
	for ((link) = hop_parents(lineage, hop); (link); \
	     (link) = link_at((lineage)->links, (link)->next_parent))

#define for_each_child(lineage, link, hop)                \
	for ((link) = hop_children(lineage, hop); (link); \
	     (link) = link_at((lineage)->links, (link)->next_child))

/* The calls of stagetrace_link() in the window that named a frame which no stage saw. */
static inline uint64_t links_broken(const struct links *links)
{
	return links ? links->stated - links->joined : 0;
}

#endif
