/* SPDX-License-Identifier: MIT */
/* The streams that fare worse than their peers, and where. docs/diagnosing.md has the rules. */
#ifndef ANALYSIS_OUTLIER_H
#define ANALYSIS_OUTLIER_H

#include "profile/summary.h"

/* Fill in each pipeline's outliers. Gives 0 or -ENOMEM. */
int outliers_find(struct summary *summary);

#endif
