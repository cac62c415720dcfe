/* SPDX-License-Identifier: MIT */
/* Builds a model, and checks that replaying it with no change reproduces the recording. */
#ifndef WHAT_IF_BASELINE_H
#define WHAT_IF_BASELINE_H

#include "analysis/what_if/prediction.h"
#include "analysis/what_if/replay.h"

/* What a model is to be made of. */
struct baseline_plan {
	const struct profile *profile;
	const struct graph *graph;
	const struct summary *summary;
	const bool *stages; /* by stage id: whether it is part of the model */
	struct window window;
	double warm_up; /* the longest warm-up of a replay, in lengths of the recording */
	size_t visits, steps; /* the most visits to collect, and the most steps in one replay */
};

struct baseline {
	struct model model;
	double warm_up;
	size_t steps;
	struct output_figures replayed; /* with no change */
	double delivered; /* the frames that it gave in as much time as the recording took */
};

/*
 * Fills in the recorded figures of @prediction, or its refusal if a replay does not reproduce them.
 * Returns 0 or -ENOMEM. baseline_release() follows in any case.
 */
int baseline_make(struct baseline *baseline, const struct baseline_plan *plan,
		  struct prediction *prediction);

/* Replay the model as it now is, and fill in the rest of @prediction. Returns 0 or -ENOMEM. */
int baseline_predict(struct baseline *baseline, struct prediction *prediction);

void baseline_release(struct baseline *baseline);

#endif
