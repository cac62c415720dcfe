/* SPDX-License-Identifier: MIT */
/* What is added to findings of any kind: what the culprit is in or is made of, and what to record
 * next. */
#ifndef ANALYSIS_REMARKS_H
#define ANALYSIS_REMARKS_H

#include "analysis/finding.h"
#include "profile/graph.h"

/*
 * Add the remarks to each finding. One that has no advice yet lacks evidence, so it gets advice on
 * what to record next.
 */
void remarks_add(const struct profile *profile, const struct graph *graph, struct summary *summary);

#endif
