/* SPDX-License-Identifier: MIT */
/*
 * The samples of a profile, summed by stack: for each stage, for each stream in it, and for each
 * range of its frames' latencies. The ranges tell the slowest frames from the usual ones without
 * keeping any frame. Each path from a source to a sink has such ranges too, for whole frames.
 */
#ifndef PROFILE_STACK_TALLY_H
#define PROFILE_STACK_TALLY_H

#include "lineage/route.h"
#include "model/names.h"
#include "profile/stack_periods.h"
#include "profile/summary.h"

struct stack_tally;

/* NULL when out of memory. */
struct stack_tally *stack_tally_new(void);
void stack_tally_free(struct stack_tally *tally);

/* Take an EVENT_SAMPLE of the window. All of these give 0 or -ENOMEM. */
int stack_tally_take(struct stack_tally *tally, const struct event *sample);

#define STACK_TALLY_NO_LATENCY (-1)

/*
 * The visit of @end is over, after all of its samples. It has no @latency if the frame was dropped,
 * or its begin is not known.
 */
int stack_tally_end_visit(struct stack_tally *tally, const struct event *end, int64_t latency);

/* A frame has gone along the timed @route, whose visits ended in the last seconds. */
int stack_tally_take_route(struct stack_tally *tally, const struct route *route);

/* Take an EVENT_FORGET. */
void stack_tally_forget(struct stack_tally *tally, const struct event *event);

/* Give the rows of @summary their trees. */
int stack_tally_summarize(const struct stack_tally *tally, const struct names *names,
			  struct summary *summary);

/* The same for its paths, once it has them. */
int stack_tally_summarize_paths(const struct stack_tally *tally, const struct names *names,
				struct summary *summary);

/* As stack_periods_excerpt(), for a @stage whose row has stacks. */
int stack_tally_excerpt(const struct stack_tally *tally, const struct names *names, uint32_t stage,
			struct window window, struct stack_excerpt *excerpt);

#endif
