/* SPDX-License-Identifier: MIT */
/* What each stage of a model does with its frames, and where they go next. */
#ifndef WHAT_IF_FLOW_H
#define WHAT_IF_FLOW_H

#include "analysis/what_if/model.h"

/* Gives 0 or -ENOMEM. */
int model_find_flow(struct model *model);

#endif
