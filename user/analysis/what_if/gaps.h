/* SPDX-License-Identifier: MIT */
/* What the times between a thread's visits show: how full a queue can get, and work in no stage. */
#ifndef WHAT_IF_GAPS_H
#define WHAT_IF_GAPS_H

#include "analysis/what_if/model.h"

/*
 * Give each queue its capacity and its policy, each lane its lead, and each source's visit the time
 * that its thread had been idle. Gives 0 or -ENOMEM.
 */
int model_find_gaps(struct model *model);

#endif
