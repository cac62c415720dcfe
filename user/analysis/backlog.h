/* SPDX-License-Identifier: MIT */
/*
 * Findings about a backlog outside the pipeline: data that a live input has sent, but that the
 * program has not read yet.
 */
#ifndef ANALYSIS_BACKLOG_H
#define ANALYSIS_BACKLOG_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Add a sentence and advice about the backlog to each bottleneck that causes one. */
void backlog_explain(const struct graph *graph, struct summary *summary);

#endif
