/* SPDX-License-Identifier: MIT */
/* The backlog that no stage holds: what a live input has sent, and the program has yet to read. */
#ifndef ANALYSIS_BACKLOG_H
#define ANALYSIS_BACKLOG_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add it to the bottleneck that causes it. */
void backlog_explain(const struct graph *graph, struct summary *summary);

#endif
