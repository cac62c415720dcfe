/* SPDX-License-Identifier: MIT */
/* Finds the threads that hand a frame to another thread, and wait for it to get through. */
#ifndef WHAT_IF_LOCKSTEP_H
#define WHAT_IF_LOCKSTEP_H

#include "analysis/what_if/model.h"

/* Returns 0 or -ENOMEM. */
int model_find_lockstep(struct model *model);

#endif
