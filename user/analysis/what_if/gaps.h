/* SPDX-License-Identifier: MIT */
/* Infers the queues' capacities, and work outside any stage, from the gaps between visits. */
#ifndef WHAT_IF_GAPS_H
#define WHAT_IF_GAPS_H

#include "analysis/what_if/model.h"

/*
 * Give each queue its capacity and policy, each row its @time_before, and each source's visit the
 * time that its thread had been idle. Returns 0 or -ENOMEM.
 */
int model_find_gaps(struct model *model);

#endif
