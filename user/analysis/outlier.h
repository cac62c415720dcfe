/* SPDX-License-Identifier: MIT */
/* The streams that fare worse than their peers, and where. docs/late-camera.md has the rules. */
#ifndef ANALYSIS_OUTLIER_H
#define ANALYSIS_OUTLIER_H

#include "profile/summary.h"

struct outlier {
	const char *stream, *module; /* the summary's own strings */
	const char *symptom; /* slow, drops, hangs, pauses, absent, sparse or waits */
	char reason[128]; /* a sentence, which quotes no name */
};

struct outliers {
	struct outlier *list; /* by stream, and then as frames flow */
	size_t count, capacity;
};

/* Gives 0 or -ENOMEM. Either way the caller frees @outliers->list. */
int outliers_find(const struct pipeline_summary *pipeline, struct outliers *outliers);

#endif
