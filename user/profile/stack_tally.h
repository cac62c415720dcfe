/* SPDX-License-Identifier: MIT */
/*
 * The samples of a profile, summed by stack: for each stage, for each stream in it, and for each
 * range of its frames' latencies. The last tells the slowest frames from the usual ones without
 * keeping any frame.
 */
#ifndef PROFILE_STACK_TALLY_H
#define PROFILE_STACK_TALLY_H

#include "model/names.h"
#include "profile/summary.h"

struct stack_tally;

/* NULL when out of memory. */
struct stack_tally *stack_tally_new(void);
void stack_tally_free(struct stack_tally *tally);

/* Take an EVENT_SAMPLE of the window. All of these give 0 or -ENOMEM. */
int stack_tally_take(struct stack_tally *tally, const struct event *sample);

/* The frame of @end has completed in the window, after all of its samples. */
int stack_tally_complete(struct stack_tally *tally, const struct event *end, int64_t latency);

/* Take an EVENT_FORGET. */
void stack_tally_forget(struct stack_tally *tally, const struct event *event);

/* Give the rows of @summary their trees. */
int stack_tally_summarize(const struct stack_tally *tally, const struct names *names,
			  struct summary *summary);

#endif
