/* SPDX-License-Identifier: MIT */
/*
 * A close-up: finer curves of the time around a finding that is too short for those of the whole
 * trace to show, as a stall of a second is in an hour.
 */
#ifndef ANALYSIS_CLOSEUP_H
#define ANALYSIS_CLOSEUP_H

#include "analysis/excerpt.h"

struct closeup {
	const struct names *names;
	const struct excerpt *excerpt; /* of the same finding */
	struct curves curves; /* their window is the time that it covers */
};

/*
 * Returns false if the finding needs no close-up. Otherwise the caller feeds it the visits and
 * gauges of its window, and then finishes and releases its curves.
 */
bool closeup_init(struct closeup *closeup, const struct excerpt_source *source,
		  const struct excerpt *excerpt);

/* The finding's stages, the pipelines as wholes, and the gauges. */
bool closeup_has_stage(const struct closeup *closeup, uint32_t stage);

/* The two of a reread_observer. */
void closeup_see_visit(void *closeup, const struct visit *visit);
void closeup_see_gauge(void *closeup, const struct event *sample);

#endif
