/* SPDX-License-Identifier: MIT */
/* The pauses of a program's garbage collector, which are a stage with NAMES_COLLECTOR_PROCESS. */
#ifndef ANALYSIS_GC_PAUSES_H
#define ANALYSIS_GC_PAUSES_H

#include "analysis/finding.h"
#include "profile/graph.h"

/* Name it in the findings that are about it, and in those of a pipeline that it holds up. */
void collector_explain(const struct graph *graph, struct summary *summary);

#endif
