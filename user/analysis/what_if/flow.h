/* SPDX-License-Identifier: MIT */
/* Finds what each stage does with its frames (batch, drop, copy or mix), and where they go next. */
#ifndef WHAT_IF_FLOW_H
#define WHAT_IF_FLOW_H

#include "analysis/what_if/model.h"

/* Returns 0 or -ENOMEM. */
int model_find_flow(struct model *model);

#endif
