/* SPDX-License-Identifier: MIT */
/* Whether frames wait in front of a stage. The findings use this as evidence. */
#ifndef PROFILE_INFLOW_H
#define PROFILE_INFLOW_H

#include "base/util.h"
#include "model/event.h"

/* The sums are of disjoint times, so cannot overflow. */
struct inflow {
	int64_t last_begin, last_end;
	int64_t backlog; /* ns during which some frame was waiting to begin */
	int64_t refill; /* ns from ends to the begins that came next */
	uint64_t overlaps; /* frames that began before the one ahead had ended */
};

/*
 * A frame enters the stage at @begin. It has been waiting since @ready, which is INT64_MAX if
 * unknown. @counts says whether @begin is within the window.
 */
static inline void inflow_enter(struct inflow *inflow, int64_t ready, int64_t begin, bool counts)
{
	int64_t previous = inflow->last_begin;
	int64_t emptied = inflow->last_end > previous ? inflow->last_end : begin;

	inflow->last_begin = MAX(previous, begin);
	if (unlikely(!counts))
		return;
	inflow->refill += begin - MIN(emptied, begin);
	inflow->backlog += begin - MIN(MAX(ready, previous), begin);
}

/* @counts: @end is within the window. */
static inline void inflow_leave(struct inflow *inflow, int64_t begin, int64_t end, bool counts)
{
	if (likely(counts))
		inflow->overlaps += begin < inflow->last_end;
	inflow->last_end = end;
}

static inline void inflow_pause(struct inflow *inflow, int64_t length)
{
	inflow->last_begin = time_shift(inflow->last_begin, length);
	inflow->last_end = time_shift(inflow->last_end, length);
}

#endif
