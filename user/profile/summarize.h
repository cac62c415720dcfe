/* SPDX-License-Identifier: MIT */
/* Turning a profile into its summary. */
#ifndef PROFILE_SUMMARIZE_H
#define PROFILE_SUMMARIZE_H

#include "profile/graph.h"

/* The figures so far; more events may follow. They borrow strings from the names. */
int profile_summarize(const struct profile *profile, struct summary *summary);

/* Build the graph, and fill @summary from it. The caller releases both, also after a failure. */
int graph_summarize(struct graph *graph, const struct profile *profile, struct summary *summary);

#endif
