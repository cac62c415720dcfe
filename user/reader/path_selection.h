/* SPDX-License-Identifier: MIT */
/* Applies a query's filter, and the clock errors of its boards, to the paths of a summary. */
#ifndef READER_PATH_SELECTION_H
#define READER_PATH_SELECTION_H

#include "profile/summary.h"
#include "store/trace_merge.h"

void paths_add_clock_errors(struct summary *summary, const struct trace *trace);

/* Move the paths that @filter selects from @whole to @summary, which has none. */
void paths_take_selected(struct summary *summary, struct summary *whole,
			 const struct filter *filter);

#endif
