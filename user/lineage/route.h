/* SPDX-License-Identifier: MIT */
/* The route: one frame's critical path from a source to where it ended, through its links. */
#ifndef LINEAGE_ROUTE_H
#define LINEAGE_ROUTE_H

#include "lineage/hop.h"

/* A longer route is not timed. */
#define ROUTE_MAX_LEGS 512

/* The time on a route in one stage, without the stages that it waited for. */
struct leg {
	const struct site *site;
	int64_t time;
	/*
	 * The time in no stage, before this one. Negative if the previous board's clock is ahead.
	 */
	int64_t wait;
	int64_t key; /* the frame's, in that stage */
};

struct route {
	const struct site *source, *sink;
	uint32_t first_hop; /* tells the source's frames apart */
	int64_t begin, end;
	bool timed; /* if set, the legs add up to the time from @begin to @end */
	bool is_copy; /* a stage on the way made the frame as a copy of another */
	bool may_recur; /* the source's frame may come to the sink again, in another crop */
	size_t count;
	const struct leg *legs; /* from the sink back */
};

/*
 * Call the lineage's owner with each route that ends at the hop @sink. There is one route for each
 * source frame that went into the sink's frame.
 */
int routes_find(struct lineage *lineage, struct hop *sink);

struct route_observer {
	void (*see)(void *context, const struct route *route);
	void *context;
};

#endif
