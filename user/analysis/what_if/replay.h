/* SPDX-License-Identifier: MIT */
/* Runs a model: its threads take its recorded visits through its queues, on a clock of its own. */
#ifndef WHAT_IF_REPLAY_H
#define WHAT_IF_REPLAY_H

#include "analysis/what_if/model.h"

struct replay_result {
	struct outcome outcome;
	double length; /* of the time that it measured */
	double missed; /* frames that a source with a pace gave while nobody came for them */
	double overflows; /* frames that found a queue full, or made way for another */
	double late; /* frames that came too late to a sink which drops those */
	const struct model_stage *late_sink; /* the last such sink, or NULL */
	double clock_wait, pool_wait;
	double cpu_work, cpu_wait; /* as in struct model */
	const struct model_stage *clock; /* the stage that last waited for the clock, or NULL */
	const struct model_stage *pool; /* the stage that last waited for a buffer, or NULL */
};

/*
 * Run @model for @warm_up, and then for as long as the recording, or for about @steps if that is
 * sooner. Its rows, queues and groups are left with their loads. Returns 0 or -ENOMEM.
 */
int replay_run(struct model *model, double warm_up, size_t steps, struct replay_result *result);

#endif
