/* SPDX-License-Identifier: MIT */
/*
 * How frames pass from stage to stage: which stage follows which, and whether frames wait in front
 * of one. This decides the order of the rows and is evidence for the verdict. No figure depends on
 * it, so a frame that falls out of the cache does no harm.
 */
#ifndef PROFILE_FLOW_H
#define PROFILE_FLOW_H

#include <stdbool.h>

#include "model/event.h"

#define FLOW_CACHE_SIZE 8192
#define FLOW_PREDECESSORS 4

struct stage;

/* Where a frame was last seen. */
struct sighting {
	uint64_t frame; /* a hash of its stream and key */
	int64_t begin;
	int64_t ready; /* since when it has waited for the next stage, or INT64_MAX */
	struct stage *stage;
};

struct flow {
	struct sighting cache[FLOW_CACHE_SIZE];
};

/* What is known of the way into one stage. */
struct inflow {
	struct {
		struct stage *stage;
		uint64_t frames;
	} from[FLOW_PREDECESSORS];
	double backlog; /* ns during which some frame was waiting to begin */
	double refill; /* ns from ends to the begins that came next */
	uint64_t overlaps; /* frames that began before the one ahead had ended */
	int64_t last_begin, last_end;
};

/* @counts: the begin, or for flow_leave() the end, lies within the window. */
void flow_enter(struct flow *flow, struct stage *stage, const struct event *event, int64_t begin,
		bool counts);
void flow_leave(struct flow *flow, struct stage *stage, const struct event *event, int64_t begin,
		bool counts);

#endif
