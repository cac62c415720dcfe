/* SPDX-License-Identifier: MIT */
/* Watches a running profile for frames that break a rule. */
#ifndef PROFILE_SENTRY_H
#define PROFILE_SENTRY_H

#include "profile/profile.h"
#include "profile/rule.h"

/* All zeroes but the first two is a new one. */
struct sentry {
	const struct names *names;
	const struct rule_list *list;

	/* The first breach since the owner last cleared @breached. */
	bool breached;
	int64_t breached_at;
	char reason[512];
	bool matched[RULES_MAX]; /* the rule has met a stage */

	struct sentry_stage *stages;
	size_t stage_count, stage_capacity;
	struct sentry_row **streams; /* each one's first row */
	size_t stream_capacity;
	struct table rows;
	bool watches[RULE_KIND_COUNT];
	bool vague; /* this patrol's breach is a drop that names no module */
	int64_t now, blind_until;
	bool failed; /* it ran out of memory */
};

/* Show it the events, then the fates that the profile gives their frames. */
void sentry_write(struct sentry *sentry, const struct event *events, size_t count);
void sentry_see(struct sentry *sentry, const struct frame_outcome *frame);

/* Look for drops, and for stalls that are still going on. Every event up to @now has been shown. */
void sentry_patrol(struct sentry *sentry, const struct profile *profile, int64_t now);

void sentry_release(struct sentry *sentry);

#endif
