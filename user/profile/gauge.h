/* SPDX-License-Identifier: MIT */
/* A value that changes over time. Each sample holds until the next. All zeroes has none. */
#ifndef PROFILE_GAUGE_H
#define PROFILE_GAUGE_H

#include "lineage/visit.h"
#include "profile/summary.h"

struct gauge {
	bool held; /* there has been a sample, perhaps before the window */
	int64_t time, value; /* the latest one's */

	/* Within the window. */
	bool seen;
	uint64_t samples;
	int64_t minimum, maximum, last;
	double area, length;
};

void gauge_add(struct gauge *gauge, struct window window, const struct event *sample);

/* Fills in all but the names. False if it had no value in the window. */
bool gauge_summarize(const struct gauge *gauge, struct gauge_summary *summary);

#endif
