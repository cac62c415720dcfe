/* SPDX-License-Identifier: MIT */
/* The pauses of a program's garbage collector, which are a stage with NAMES_COLLECTOR_PROCESS. */
#ifndef ANALYSIS_GC_PAUSES_H
#define ANALYSIS_GC_PAUSES_H

#include "analysis/finding.h"
#include "profile/graph.h"

/*
 * Describe the pauses in the findings about the collector's stage, and in those of a pipeline that
 * the pauses delay.
 */
void gc_pauses_explain(const struct graph *graph, struct summary *summary);

#endif
