/* SPDX-License-Identifier: MIT */
/*
 * A stage may never run out of frames and yet limit nothing, as a screen does that shows one frame
 * in each refresh, or a stage that works off what piled up in a hiccup. Speeding it up would
 * shorten the queue in front of it, and not raise the rate.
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
