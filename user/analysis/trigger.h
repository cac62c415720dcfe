/* SPDX-License-Identifier: MIT */
/* Watches a running profile for frames that break a rule. */
#ifndef ANALYSIS_TRIGGER_H
#define ANALYSIS_TRIGGER_H

#include "profile/profile.h"
#include "analysis/rule.h"

/* To initialize, set @names and @list and zero the rest. */
struct trigger {
	const struct names *names;
	const struct rule_list *list;

	/* The first breach since the owner last cleared @breached. */
	bool breached;
	int64_t breached_at;
	char reason[512];
	bool matched[RULES_MAX]; /* the rule has met a stage */

	struct trigger_stage *stages;
	size_t stage_count, stage_capacity;
	struct trigger_row **streams; /* each one's first row */
	size_t stream_capacity;
	struct table rows;
	bool watches[RULE_KIND_COUNT];
	bool vague; /* the breach found in this poll is a drop that names no module */
	int64_t now;
	int64_t blind_until[DOMAIN_COUNT];
	bool failed; /* it ran out of memory */
};

/*
 * Call trigger_write() with each batch of events before @profile takes it, and trigger_see() with
 * each visit that the profile then reports.
 */
void trigger_write(struct trigger *trigger, const struct profile *profile,
		   const struct event *events, size_t count);
void trigger_see(struct trigger *trigger, const struct visit *frame);

/* A route_observer.see. */
void trigger_see_route(void *trigger, const struct route *route);

/* Look for drops, and for stalls that are still going on. Every event up to @now has been shown. */
void trigger_poll(struct trigger *trigger, const struct profile *profile, int64_t now);

void trigger_release(struct trigger *trigger);

#endif
