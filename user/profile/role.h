/* SPDX-License-Identifier: MIT */
/* What each stage does and where it stands, so that stages of different names can be compared. */
#ifndef PROFILE_ROLE_H
#define PROFILE_ROLE_H

#include "profile/graph.h"

/* Fill in each node's role. Gives 0 or -ENOMEM. */
int roles_find(struct graph *graph, const struct names *names);

#endif
