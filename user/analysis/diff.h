/* SPDX-License-Identifier: MIT */
/* How each stage changed between two traces, and whether that is more than noise. */
#ifndef ANALYSIS_DIFF_H
#define ANALYSIS_DIFF_H

#include "analysis/hot_spots.h"
#include "profile/series.h"

/* One of the two. */
struct change_side {
	const struct summary *summary;
	const struct series *series;
};

enum change_fault {
	CHANGE_LATENCY = 1 << 0,
	CHANGE_RATE = 1 << 1,
	CHANGE_DROPS = 1 << 2,
	CHANGE_GONE = 1 << 3,
};

/* The strings and figures are borrowed from the summaries. */
struct change {
	const char *pipeline, *module, *process; /* @module is NULL for the whole pipeline */
	const struct figures *before, *after; /* either is NULL if the stage is only in the other */
	bool judged; /* both have enough frames to tell a change in latency from noise */
	bool slight; /* its latency rose, but by too little time to be a fault */
	unsigned int faults;
	struct spot_growth growth; /* the function that grew, if both traces have stacks */
};

struct changes {
	struct change *list; /* in the order of the earlier trace, then those that are new */
	size_t count;
};

/* Faults are changes for the worse of over @percent. Gives 0 or -ENOMEM. The caller frees the list.
 */
int changes_find(struct changes *changes, struct change_side before, struct change_side after,
		 double percent);

#endif
