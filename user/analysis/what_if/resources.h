/* SPDX-License-Identifier: MIT */
/* What a model's stages compete for, by the recorded waits: CPUs, locks and buffer pools. */
#ifndef WHAT_IF_RESOURCES_H
#define WHAT_IF_RESOURCES_H

#include "analysis/what_if/model.h"

/* @millicores is as in struct trace_info. Returns 0 or -ENOMEM. */
int model_find_resources(struct model *model, uint32_t millicores);

#endif
