/* SPDX-License-Identifier: MIT */
/* The recorded visits that a model is made from. */
#ifndef WHAT_IF_VISITS_H
#define WHAT_IF_VISITS_H

#include "analysis/what_if/model.h"

/*
 * Take the latest @limit visits to the model's stages that begin in @window, and sort them into
 * rows. Returns 0 or -ENOMEM.
 */
int model_collect_visits(struct model *model, struct window window, size_t limit);

/* Once the model is whole: follow each frame to its end, and fill in what was recorded. */
void model_follow_frames(struct model *model);

#endif
