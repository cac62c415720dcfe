/* SPDX-License-Identifier: MIT */
/*
 * The graph's edges, and the paths from each source to each final sink. docs/reference/figures.md
 * has the rules.
 */
#ifndef ANALYSIS_PATHS_H
#define ANALYSIS_PATHS_H

#include "profile/profile.h"

/* Fill in the edges and paths of @summary. Gives 0 or -ENOMEM. */
int paths_find(const struct profile *profile, struct summary *summary);

/* Fill in only the paths of an empty @summary. That costs far less than a whole summary. */
int paths_list(const struct profile *profile, struct summary *summary);

#endif
