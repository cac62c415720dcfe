/* SPDX-License-Identifier: MIT */
/* The findings that hold at the moment, in a profile that is still running. */
#ifndef ANALYSIS_LIVE_FINDINGS_H
#define ANALYSIS_LIVE_FINDINGS_H

#include "analysis/finding.h"
#include "profile/profile.h"

#define CURRENT_MAX 64

/* A copy of what names a finding, which outlives its summary and its stream. */
struct current_finding {
	enum finding_kind kind;
	const char *cause;
	const char *pipeline, *module; /* the names' own, or NULL */
	char stream[NAMES_MAX_LENGTH + 1];
};

/* All zeroes is an empty list. */
struct current_findings {
	struct current_finding list[CURRENT_MAX]; /* root cause first, and no two alike */
	size_t count;
};

/* Whether it held in the last seconds that the profile has seen. */
bool finding_is_current(const struct finding *finding, const struct profile *profile);

/* Analyse @profile, which takes a few milliseconds. Gives 0 or -ENOMEM. */
int current_findings_update(struct current_findings *current, const struct profile *profile);

#endif
