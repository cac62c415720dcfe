/* SPDX-License-Identifier: MIT */
/* Finds what limited the rate in a replay, and which assumptions the result rests on. */
#ifndef WHAT_IF_LIMIT_H
#define WHAT_IF_LIMIT_H

#include "analysis/what_if/prediction.h"
#include "analysis/what_if/replay.h"

/* Fill in the bottleneck and the limit of @prediction, by the model's latest replay. */
void replay_find_limit(const struct model *model, const struct replay_result *result,
		       struct prediction *prediction);

/* A source whose pace is not known, and which gave more than in the recording; or NULL. */
const struct model_stage *replay_outruns_source(const struct model *model);

/*
 * Add a remark for each thing that the replay relied on and the recording did not show. Figures of
 * @prediction that would be mere guesses become NAN.
 */
void replay_note_assumptions(const struct model *model, const struct replay_result *result,
			     struct prediction *prediction);

#endif
