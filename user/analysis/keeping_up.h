/* SPDX-License-Identifier: MIT */
/*
 * Whether a stage that is always busy still keeps up with its live sources. Examples are a screen
 * that shows one frame in each refresh, and a stage that works off a backlog after a brief delay.
 * Such a stage is no bottleneck: speeding it up would shorten the queue in front of it, but not
 * raise the rate.
 */
#ifndef ANALYSIS_KEEPING_UP_H
#define ANALYSIS_KEEPING_UP_H

#include "profile/graph.h"

/*
 * Whether in @window, but for a hiccup, every source of @stage was live and gave the rate that it
 * declares, and at least as many frames came through @stage. Gives 0, 1 or -ENOMEM.
 */
int stage_keeps_up(const struct profile *profile, const struct graph *graph, uint32_t stage,
		   struct window window);

#endif
