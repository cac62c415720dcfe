/* SPDX-License-Identifier: MIT */
/* Runs a model: its threads take its recorded visits through its queues, on a clock of its own. */
#ifndef WHAT_IF_REPLAY_H
#define WHAT_IF_REPLAY_H

#include "analysis/what_if/model.h"

/*
 * Run @model for @warm_up, and then for as long as the recording, or for about @steps if that is
 * sooner. Its rows, queues and groups are left with their loads. Returns 0 or -ENOMEM.
 */
int replay_run(struct model *model, double warm_up, size_t steps, struct replay_result *result);

#endif
