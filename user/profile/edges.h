/* SPDX-License-Identifier: MIT */
/* Which stage feeds which: as the source said, or else as the frames showed. */
#ifndef PROFILE_EDGES_H
#define PROFILE_EDGES_H

#include "profile/profile.h"

struct edges {
	struct stage_edge *list; /* the caller frees it */
	size_t count, capacity;
};

/* @edges starts as all zeroes. Gives 0 or -ENOMEM. */
int edges_find(struct edges *edges, const struct profile *profile);

#endif
