/* SPDX-License-Identifier: MIT */
/*
 * A zoom: finer curves of the time around a finding that is too short to show in the curves of the
 * whole trace, such as a stall of one second in an hour.
 */
#ifndef ANALYSIS_ZOOM_H
#define ANALYSIS_ZOOM_H

#include "analysis/excerpt.h"

struct zoom {
	const struct names *names;
	const struct excerpt *excerpt; /* of the same finding */
	struct curves curves; /* their window is the time that it covers */
};

/*
 * Returns false if the finding needs no zoom. Otherwise the caller feeds it the visits and gauges
 * of its window, and then finishes and releases its curves.
 */
bool zoom_init(struct zoom *zoom, const struct excerpt_source *source,
	       const struct excerpt *excerpt);

/* Whether the zoom shows @stage: it has the finding's stages, the overall stages and the gauges. */
bool zoom_has_stage(const struct zoom *zoom, uint32_t stage);

/* The two callbacks of a reread_observer. */
void zoom_see_visit(void *zoom, const struct visit *visit);
void zoom_see_gauge(void *zoom, const struct event *sample);

#endif
