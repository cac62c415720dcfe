/* SPDX-License-Identifier: MIT */
/* What the paths of a summary need from the query that made it: its filter, and its boards' clocks.
 */
#ifndef READER_PATH_SELECTION_H
#define READER_PATH_SELECTION_H

#include "reader/query.h"

/*
 * A path has the same figures with a filter as without. If the filter may have hidden part of the
 * way, because some frames were @linked, the trace is read once more without it.
 */
void path_selection_apply(struct query *query, struct summary *summary, bool linked);

#endif
