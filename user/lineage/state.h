/* SPDX-License-Identifier: MIT */
/* The data structures that the files of lineage/ share. lineage.h has the overview. */
#ifndef LINEAGE_STATE_H
#define LINEAGE_STATE_H

#include "lineage/frames.h"
#include "lineage/graph.h"
#include "lineage/visit.h"

#define SETTLING_TIME NS_PER_S

#define LINEAGE_MAX_SITES 262144
/* How many hops are remembered: of a file, of a running recording, and of its last seconds. */
#define HISTORY_WHOLE (1U << 17)
#define HISTORY_LIVE (1U << 16)
#define HISTORY_RECENT (1U << 14)
/*
 * The number of hash chains, which is small enough to stay in the cache. Long chains cost little,
 * since a new frame with a rising key is added without a search.
 */
#define HISTORY_CHAIN_BITS 14
#define HISTORY_CHAINS (1U << HISTORY_CHAIN_BITS)

/* The cache is large enough for 61 stages with 67 streams each, without a collision. */
#define SITE_CACHE_SIZE 4096
#define SITE_CACHE_STRIDE 67

/* What a hop has in common with those of the other frames that came the same way. */
union hop_shape {
	struct {
		uint16_t opening;
		uint16_t flags; /* enum hop_flag */
		uint8_t depth; /* how many hops its frame has had, with this one, up to 255 */
		/* one of its frame's hops has ended; kept up to date in the newest */
		bool follows_end;
		uint16_t successors; /* the hops that came from it */
	};
	uint64_t all;
};

/* One stream in one stage. */
struct site {
	uint32_t stage, stream;
	struct vertex *vertex;
	struct frame_list open;

	/* How the latest frame came here. The next one nearly always does the same. */
	struct {
		struct site *from; /* or NULL */
		struct edge *edge;
		union hop_shape before, after;
		bool overlaps; /* it came while that hop, and all before it, were still open */
		bool from_queue; /* @from is in a queue */
	} usual;
	bool is_followed; /* its visits go into the history */
	bool is_watched; /* and its hops are looked at again when they have settled */
	bool is_passed; /* so many frames went on from here that it cannot be a sink */
	bool sends, receives; /* it has had an EVENT_SEND, an EVENT_RECEIVE */
	bool starts; /* some frame had its first hop here */
	bool repeats; /* some frame came here twice */
	uint8_t shard; /* its vertex's */

	uint64_t hops;
	uint64_t continued; /* the hops that came from one here */
	uint64_t unfed; /* the hops that came from nowhere */
	uint64_t called; /* those that another stage waited for */
	uint64_t linked; /* the hops here that other frames were made from */

	struct frame_list missing; /* inferred to be dropped, but an end may still come */
	struct site *next_of_stream, *next_of_stage;
	struct site *heir; /* only while it is being forgotten */
};

struct stream_lineage {
	struct site *sites;
	uint64_t shards; /* a bit for the shard of each site */
	int64_t highest_key; /* a key above it is a new frame */
	bool has_parents; /* stagetrace_link() has named some frame of it as a child */
	bool is_received; /* some frame of it has had an EVENT_RECEIVE */
};

struct route;

/* The owner of a lineage. All but @site_size may be zero. */
struct lineage_owner {
	void *context;
	/* The size of the owner's struct for a site, whose first member is a struct site. */
	size_t site_size;
	int (*add_site)(void *context, struct site *site);
	/*
	 * Count a fate that was inferred, and not given by the frame's own end or drop. @step is 1,
	 * or -1 to take an earlier count back, as when a frame that was taken for dropped turns up
	 * late.
	 */
	void (*count)(void *context, struct site *site, enum frame_fate fate, int64_t begin,
		      int64_t time, int step);
	/*
	 * Called with the route of a frame that went no further than its last stage. Returns 0 or
	 * -ENOMEM.
	 */
	int (*arrive)(void *context, const struct route *route);
};

/* Is told of each completed hop once it has settled, so that all that it came from is known. */
struct hop_observer {
	void (*see)(void *context, uint32_t hop);
	void *context;
};

struct lineage {
	const struct names *names;
	struct window window; /* of the counts that reach a report */
	struct lineage_owner owner;
	struct visit_observer observer;
	struct hop_observer hop_observer;
	int status; /* the first failure in a function that cannot return one */

	struct stage_graph graph;
	struct stream_lineage *streams;
	size_t stream_count, stream_capacity;
	struct table sites;
	struct site *forgotten; /* see site_sweep.h */

	struct frames frames;
	uint32_t open_count, missing_count, missing_limit;
	uint32_t eviction_hand;
	/* The earliest begin that bears on what has ended, since lineage_reach() was called. */
	int64_t reach;
	int64_t last_time;
	uint64_t cut_walks; /* frames at a sink that had too many inputs to follow them all */

	struct history {
		void *memory;
		size_t size;
		struct hop *hops; /* a ring */
		uint32_t *chains; /* by a hash of stream and key, the newest hop of a frame */
		uint32_t length; /* of the ring: zero or a power of two */
		uint32_t mask; /* one less */
		uint32_t newest;
		/* The hops that have yet to settle, in a ring of the same length. */
		uint32_t *unsettled;
		uint32_t first_unsettled, past_unsettled;
		uint32_t fetched; /* the hops up to this one have been fetched for settling */
		/* A bit for each stage, modulo 64, where a new frame has needed a search. */
		uint64_t sources;
		bool reuses_keys; /* some stage has STAGE_REUSED_KEYS */
		struct table
			timed_overall; /* the pipelines whose overall stage has ended a frame */
	} history;
	struct links *links; /* NULL until the first link */

	struct site *cached_sites[SITE_CACHE_SIZE];
	int64_t gap_until[UINT8_MAX + 1][DOMAIN_COUNT]; /* by origin */
};

#endif
