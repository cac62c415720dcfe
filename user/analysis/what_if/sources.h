/* SPDX-License-Identifier: MIT */
/* The pace of a model's sources. */
#ifndef WHAT_IF_SOURCES_H
#define WHAT_IF_SOURCES_H

#include "analysis/what_if/model.h"

/* Returns 0 or -ENOMEM. */
int model_find_sources(struct model *model);

#endif
