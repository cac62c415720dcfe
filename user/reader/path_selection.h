/* SPDX-License-Identifier: MIT */
/* What the paths of a summary need from a query: its filter, and its boards' clocks. */
#ifndef READER_PATH_SELECTION_H
#define READER_PATH_SELECTION_H

#include "profile/summary.h"
#include "store/trace_merge.h"

void paths_add_clock_errors(struct summary *summary, const struct trace *trace);

/* Move the paths that @filter selects from @whole to @summary, which has none. */
void paths_take_selected(struct summary *summary, struct summary *whole,
			 const struct filter *filter);

#endif
